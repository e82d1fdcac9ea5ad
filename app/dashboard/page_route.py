"""The dashboard's route class: it checks a form's origin, and answers errors with a page."""

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.api.origins import fetch_site
from app.api.problems import invalid_request, status_of
from app.api.strict_route import Handler, StrictRoute
from app.dashboard.context import Page
from app.errors import Forbidden, InvalidRequest, MatineeError, Unauthorized
from app.logs import log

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


class PageRoute(StrictRoute):
    max_body_bytes = 2**17
    refuses_unknown_parameters = False

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def handle_page(request: Request) -> Response:
            try:
                _refuse_other_origins(request)
                response = await handle(request)
            except ClientDisconnect:
                raise
            except Exception as error:
                response = self._error_page(Page(request), error)
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return handle_page

    def _error_page(self, page: Page, error: Exception) -> Response:
        match error:
            case Unauthorized():
                can_return = "GET" in (self.methods or ()) and not self.param_convertors
                wanted = f"{self.path}?{page.request.url.query}" if can_return else "/"
                return page.redirect("/ui/sign-in", next=wanted.removesuffix("?"))
            case RequestValidationError():
                return self._error_page(page, invalid_request(error.errors()))
            case HTTPException():  # a form that Starlette could not read
                return self._error_page(page, InvalidRequest(error.detail))
            case MatineeError():
                return page.render("error", status_of(error), code=error.code, detail=str(error))
        log.error("The page %s broke.", self.path, exc_info=error)
        return page.render("error", 500, code="error", detail="The log has the cause.")


def _refuse_other_origins(request: Request) -> None:
    """The cookie's SameSite alone would let in a form from a sibling port or subdomain."""
    is_own = fetch_site(dict(request.headers.raw), trust_proxy=True) == b"same-origin"
    if not (is_own or request.method in ("GET", "HEAD")):
        raise Forbidden(
            "This form was not sent from the dashboard's own pages, so nothing was changed."
            " If a proxy stands in between, have it pass on Host or X-Forwarded-Host."
        )
