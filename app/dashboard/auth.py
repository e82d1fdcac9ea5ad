"""Signing in with the admin key, which sets a session cookie, and signing out."""

from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import AfterValidator

from app.api.auth import Keys, Role
from app.dashboard.context import Page, PageDep
from app.dashboard.page_route import PageRoute
from app.dashboard.sessions import SESSION_SECONDS, end_session
from app.errors import Unauthorized, Unavailable

router = APIRouter(route_class=PageRoute)


# Where to go after signing in. It cannot lead away from the dashboard.
Destination = Annotated[str, AfterValidator(lambda path: path if path.startswith("/ui/") else "/")]


async def signed_in(page: PageDep) -> None:
    """The dependency that guards every page but the way in."""
    if not page.is_admin:
        raise Unauthorized


@router.get("/ui/sign-in")
def ask_for_key(page: PageDep, next: Destination = "/") -> Response:
    if page.is_admin:
        return page.redirect(next)
    return page.render("sign_in", next=next, refused=False)


@router.post("/ui/sign-in")
def sign_in(
    page: PageDep, key: Annotated[str, Form()] = "", next: Annotated[Destination, Form()] = "/"
) -> Response:
    key = key.strip()
    if Keys(page.settings).role_of(key.encode()) is not Role.ADMIN:
        return page.render("sign_in", 403, next=next, refused=True)
    return _with_cookie(page, page.redirect(next), page.sessions.begin(key), SESSION_SECONDS)


@router.post("/ui/sign-out")
def sign_out(page: PageDep) -> Response:
    response = page.redirect("/ui/sign-in")
    if page.has_session:
        try:
            end_session(page.runtime.replica, page.token)
        except Unavailable as error:
            response = page.render("error", 503, code="half_signed_out", detail=str(error))
    return _with_cookie(page, response, "", 0)


def _with_cookie(page: Page, response: Response, token: str, seconds: int) -> Response:
    response.set_cookie(
        page.sessions.cookie,
        token,
        max_age=seconds,
        path=page.settings.root_path or "/",
        # The browser knows its scheme even where a proxy has ended the TLS.
        secure=page.request.headers.get("origin", "").startswith("https:"),
        httponly=True,
        samesite="lax",
    )
    return response
