"""How a page is declared and run: check its origin and session, parse, call, and add headers.

A page takes a `Visit`, and may take `query` or `form`, each a Pydantic model. As in the API, an
`async` page must not wait on the database; any other runs in a thread.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.routing import Route

from app.api import parsing
from app.api.problems import status_of
from app.dashboard.site import Site
from app.dashboard.visit import Visit
from app.errors import Forbidden, MatineeError
from app.logs import log

Page = TypeVar("Page", bound=Callable[..., Any])

MAX_FORM_BYTES = 2**17
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Pages:
    def __init__(self) -> None:
        self._declared: list[tuple[str, Callable[..., Any], bool]] = []

    def add(self, call: str, public: bool = False) -> Callable[[Page], Page]:
        """Declare `call`, such as "GET /ui/models". Only a public page needs no sign-in."""

        def declare(page: Page) -> Page:
            self._declared.append((call, page, public))
            return page

        return declare

    def routes(self, site: Site) -> list[Route]:
        return [_route(site, *declared) for declared in self._declared]


def _route(site: Site, call: str, page: Callable[..., Any], public: bool) -> Route:
    method, path = call.split()
    _, *parameters = inspect.signature(page).parameters.values()
    parsers = {parameter.name: _parser(parameter) for parameter in parameters}

    async def answer(visit: Visit) -> Any:
        request = visit.request
        if method == "POST":
            _refuse_other_origins(request)
        if not (public or visit.is_admin):
            wanted = f"{path}?{request.url.query}" if method == "GET" and "{" not in path else "/"
            return visit.redirect("/ui/sign-in", next=wanted.removesuffix("?"))
        arguments = {name: await parse(request) for name, parse in parsers.items()}
        if inspect.iscoroutinefunction(page):
            return await page(visit, **arguments)
        return await run_in_threadpool(page, visit, **arguments)

    async def handle(request: Request) -> Response:
        request.scope["route"] = route  # for the metrics and the log
        visit = Visit(site, request)
        try:
            response: Response = await answer(visit)
        except MatineeError as error:
            response = visit.page("error", status_of(error), code=error.code, detail=str(error))
        except ClientDisconnect:
            raise
        except Exception:
            log.exception("The page %s broke.", call)
            response = visit.page("error", 500, code="error", detail="The log has the cause.")
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    route = Route(path, handle, methods=[method], include_in_schema=False)
    return route


def _parser(parameter: inspect.Parameter) -> parsing.Parser:
    parse_query = parsing.query_parser(parameter.annotation)

    async def parse_form(request: Request) -> Any:
        """A form's body is written just as a query is."""
        body = await parsing.whole_body(request, MAX_FORM_BYTES)
        return await parse_query(Request({**request.scope, "query_string": body}))

    return {"query": parse_query, "form": parse_form}[parameter.name]


def _refuse_other_origins(request: Request) -> None:
    """SameSite alone would let in a sibling port or subdomain. No page can forge these headers."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        is_own = site == "same-origin"
    else:  # browsers send it only over HTTPS and to localhost
        hosts = headers.get("host"), headers.get("x-forwarded-host", "").partition(",")[0] or None
        is_own = headers.get("origin", "").partition("://")[2] in hosts
    if not is_own:
        raise Forbidden(
            "This form was not sent from the dashboard's own pages, so nothing was changed."
            " If a proxy stands in between, have it pass on Host or X-Forwarded-Host."
        )
