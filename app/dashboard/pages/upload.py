"""Uploading files.

The browser sends a file once to have it checked and again to have it stored. Nothing is kept in
between, so the two requests may reach different processes.
"""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from app.api.routes import files
from app.dashboard.context import PageDep
from app.dashboard.page_route import PageRoute
from app.errors import MatineeError
from app.files.options import MAX_FILE_BYTES, EventOptions, ReadOptions

router = APIRouter(route_class=PageRoute)

_LOADERS = {
    "ratings": files.import_ratings,
    "events": files.import_events,
    "movies": files.import_movies,
}
# The options that each kind of file takes.
_OPTIONS = {
    "ratings": list(ReadOptions.model_fields),
    "events": list(EventOptions.model_fields),
    "movies": [
        name for name in ReadOptions.model_fields if name not in ("date_order", "time_unit")
    ],
}


class Upload(files.EventsImportQuery, frozen=True):
    kind: Literal["ratings", "events", "movies"]
    name: str = "FILE"


@router.get("/ui/import")
def offer_upload(page: PageDep) -> Response:
    fields = EventOptions.model_json_schema()["properties"]
    return page.render("import", limit=MAX_FILE_BYTES, fields=fields, options=_OPTIONS)


@router.post("/ui/import")
async def upload(page: PageDep, query: Annotated[Upload, Query()]) -> Response:
    """How the file was understood, or why it was refused, as a part of the page."""
    try:
        summary = await _LOADERS[query.kind](query, page.runtime, page.request)
    except MatineeError as error:
        return page.render("refusal", code=error.code, detail=str(error))
    options = query.model_dump(include=set(_OPTIONS[query.kind]), exclude_defaults=True)
    call = page.curl(f"POST /import/{query.kind}", file=query.name, **options)
    return page.render("reading", kind=query.kind, summary=summary, call=call)
