"""One request for a page, and the links, `curl` calls and responses that are made from it."""

import json
import shlex
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from app.dashboard.sessions import Sessions
from app.dashboard.site import Site
from app.services.access import Role
from app.services.runtime import Runtime


class Visit:
    def __init__(self, site: Site, request: Request) -> None:
        self.site, self.request = site, request
        self.runtime: Runtime = request.scope["state"]["runtime"]
        self.store = self.runtime.store
        self.snapshot = self.runtime.replica.snapshot
        self.sessions = Sessions(site.settings, self.snapshot.state.store_id)
        self.has_session = self.sessions.holds(request.cookies.get(self.sessions.cookie, ""))
        self.is_admin = self.has_session or request.scope["state"]["role"] is Role.ADMIN

    def catch_up(self) -> None:
        """See at once what another process has just imported, trained or rolled back."""
        self.runtime.replica.try_sync()
        self.snapshot = self.runtime.replica.snapshot

    def url(self, path: str, **query: object) -> str:
        """Ids go in the query, since a browser would resolve one such as `..` in a path."""
        given = {
            name: "true" if value is True else value
            for name, value in query.items()
            if value not in (None, "")
        }
        address = self.site.settings.root_path + path
        return f"{address}?{urlencode(given, quote_via=quote)}" if given else address

    def curl(self, call: str, body: object = None, file: str = "", **query: object) -> str:
        """The shell command for a call such as "GET /predict". It names the key's variable."""
        method, path = call.split()
        headers = self.request.headers
        scheme = headers.get("x-forwarded-proto", self.request.url.scheme)
        host = headers.get("x-forwarded-host") or headers.get("host", "localhost")
        origin = "://".join(part.partition(",")[0] for part in (scheme, host))
        words = ["curl", *(["-X", method] if method != "GET" else [])]
        lines = [shlex.join([*words, origin + self.url(path, **query)])]
        if self.site.settings.api_key:
            lines.append('-H "Authorization: Bearer $MATINEE_API_KEY"')
        if body is not None:
            lines.append(shlex.join(["-d", json.dumps(body)]))
        if file:
            lines.append(shlex.join(["--data-binary", f"@{file}"]))
        return " \\\n  ".join(lines)

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        shared = {"visit": self, "snapshot": self.snapshot, "url": self.url, "curl": self.curl}
        html = self.site.templates.get_template(f"{template}.html").render(shared | values)
        return HTMLResponse(html.encode(errors="backslashreplace"), status)

    def redirect(self, path: str, **query: object) -> Response:
        return RedirectResponse(self.url(path, **query), 303)
