"""Adding the dashboard to the API's application."""

import hashlib
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, Response
from fastapi.responses import FileResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from app.api.auth import ANYONE
from app.dashboard import auth, widgets
from app.dashboard.page_route import PageRoute
from app.dashboard.pages import browse, models, overview, results, try_it, upload
from app.errors import NotFound
from app.reports import formatting

_STATIC = Path(__file__).with_name("static")
_MEDIA_TYPES = {
    "style.css": "text/css",
    "script.js": "text/javascript",
    "import.js": "text/javascript",
    "try_it.js": "text/javascript",
    "icon.svg": "image/svg+xml",
}

router = APIRouter(route_class=PageRoute)


@router.get("/ui/static/{name}")
async def static_file(name: str) -> Response:
    if name not in _MEDIA_TYPES:
        raise NotFound("The dashboard has no such file.")
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return FileResponse(_STATIC / name, headers=headers, media_type=_MEDIA_TYPES[name])


@router.get("/ui/{rest:path}", dependencies=[Depends(auth.signed_in)])
async def no_such_page() -> Response:
    raise NotFound("The dashboard has no page at this address.")


def add_dashboard(app: FastAPI) -> FastAPI:
    """A browser sends no key, so the pages are open to any role and ask for a session instead."""
    dashboard = APIRouter(dependencies=[ANYONE], include_in_schema=False)
    for module in overview, try_it, browse, results, models, upload:
        dashboard.include_router(module.router, dependencies=[Depends(auth.signed_in)])
    dashboard.include_router(auth.router)
    dashboard.include_router(router)
    app.include_router(dashboard)
    app.state.templates = _templates()
    return app


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("app.dashboard"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= formatting.FILTERS
    # The version is in the address of each static file, so that a browser may keep it for good.
    static = b"".join((_STATIC / name).read_bytes() for name in _MEDIA_TYPES)
    version = hashlib.sha256(static).hexdigest()[:12]
    templates.globals |= {"widgets": widgets, "static_version": version}
    return templates
