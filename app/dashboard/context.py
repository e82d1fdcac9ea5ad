"""One request for a page, and the links, `curl` calls and responses that are made from it."""

import json
import shlex
from collections.abc import Callable
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, urlencode

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from app.api.auth import Role
from app.dashboard.sessions import Sessions
from app.errors import Unavailable
from app.services.health.notices import Notice
from app.services.runtime import Runtime

Part = TypeVar("Part")


class Page:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.runtime: Runtime = request.state.runtime
        self.store, self.settings = self.runtime.store, self.runtime.store.settings
        self.snapshot = self.runtime.replica.snapshot
        self.sessions = Sessions(self.settings, self.snapshot.state)
        self.token = request.cookies.get(self.sessions.cookie, "")
        self.has_session = self.sessions.holds(self.token)
        self.is_admin = self.has_session or request.state.role is Role.ADMIN
        self.notices: list[Notice] = []  # to show above a page that has no place for them

    def catch_up(self) -> None:
        """See at once what another process has just imported, trained or rolled back."""
        self.runtime.replica.try_sync()
        self.snapshot = self.runtime.replica.snapshot

    def url(self, path: str, /, **query: object) -> str:
        """A link. Ids go in its query, since a browser would resolve one such as `..` in a path."""
        given = {
            name: "true" if value is True else value
            for name, value in query.items()
            if value not in (None, "")
        }
        address = self.settings.root_path + path
        return f"{address}?{urlencode(given, doseq=True, quote_via=quote)}" if given else address

    def here(self, **changes: object) -> str:
        """A link to this page as it is, but for these changes to its query."""
        path = self.request.scope["path"].removeprefix(self.settings.root_path)
        query = self.request.query_params
        return self.url(path, **{name: query.getlist(name) for name in query} | changes)

    def curl(self, call: str, body: object = None, file: str = "", **query: object) -> str:
        """The shell command for a call such as "GET /predict". The key itself is never shown."""
        method, path = call.split()
        headers = self.request.headers
        scheme = headers.get("x-forwarded-proto", self.request.url.scheme)
        host = headers.get("x-forwarded-host") or headers.get("host", "localhost")
        origin = "://".join(part.partition(",")[0] for part in (scheme, host))
        words = ["curl", *(["-X", method] if method != "GET" else [])]
        lines = [shlex.join([*words, origin + self.url(path, **query)])]
        if self.settings.api_key:
            lines.append('-H "Authorization: Bearer $MATINEE_API_KEY"')
        if body is not None:
            lines.append(shlex.join(["-d", json.dumps(body)]))
        if file:
            lines.append(shlex.join(["--data-binary", f"@{file}"]))
        return " \\\n  ".join(lines)

    def render(self, template: str, status: int = 200, **values: Any) -> Response:
        shared = {"page": self, "snapshot": self.snapshot, "url": self.url, "curl": self.curl}
        html = self.request.app.state.templates.get_template(f"{template}.html").render(
            shared | values
        )
        return HTMLResponse(html.encode(errors="backslashreplace"), status)

    def redirect(self, path: str, **query: object) -> Response:
        return RedirectResponse(self.url(path, **query), 303)


PageDep = Annotated[Page, Depends()]


def if_available(read: Callable[..., Part], *arguments: Any, **options: Any) -> Part | None:
    """A part of a page that needs the database, and is left out while that is down."""
    try:
        return read(*arguments, **options)
    except Unavailable:
        return None
