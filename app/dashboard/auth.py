"""Signing in with the admin key, which sets a session cookie, and signing out."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from pydantic import BaseModel, field_validator

from app.api.auth import Keys, Role
from app.dashboard.context import Page, PageDep
from app.dashboard.page_route import PageRoute
from app.dashboard.sessions import SESSION_SECONDS
from app.errors import Unauthorized

router = APIRouter(route_class=PageRoute)


class Destination(BaseModel):
    next: str = "/"

    @field_validator("next")
    @classmethod
    def _stays_on_the_dashboard(cls, path: str) -> str:
        return path if path.startswith("/ui/") else "/"


class SignIn(Destination):
    key: str = ""


async def signed_in(page: PageDep) -> None:
    """The dependency that guards every page but the way in."""
    if not page.is_admin:
        raise Unauthorized


@router.get("/ui/sign-in")
def ask_for_key(page: PageDep, query: Annotated[Destination, Query()]) -> Response:
    if page.is_admin:
        return page.redirect(query.next)
    return page.render("sign_in", next=query.next, refused=False)


@router.post("/ui/sign-in")
def sign_in(page: PageDep, form: Annotated[SignIn, Form()]) -> Response:
    key = form.key.strip()
    if Keys(page.settings).role_of(key.encode()) is not Role.ADMIN:
        return page.render("sign_in", 403, next=form.next, refused=True)
    return _with_cookie(page, form.next, page.sessions.begin(key), SESSION_SECONDS)


@router.post("/ui/sign-out")
def sign_out(page: PageDep) -> Response:
    return _with_cookie(page, "/ui/sign-in", "", 0)


def _with_cookie(page: Page, path: str, token: str, seconds: int) -> Response:
    response = page.redirect(path)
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
