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
from app.files.options import MAX_FILE_BYTES, ReadOptions

router = APIRouter(route_class=PageRoute)


class Upload(files.ImportQuery, frozen=True):
    kind: Literal["ratings", "movies"]
    name: str = "FILE"


@router.get("/ui/import")
def offer_upload(page: PageDep) -> Response:
    return page.render("import", limit=MAX_FILE_BYTES, fields=ReadOptions.model_json_schema())


@router.post("/ui/import")
async def upload(page: PageDep, query: Annotated[Upload, Query()]) -> Response:
    """How the file was understood, or why it was refused, as a part of the page."""
    load = files.import_ratings if query.kind == "ratings" else files.import_movies
    try:
        summary = await load(query, page.runtime, page.request)
    except MatineeError as error:
        return page.render("refusal", code=error.code, detail=str(error))
    options = query.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True)
    call = page.curl(f"POST /import/{query.kind}", file=query.name, **options)
    return page.render("reading", kind=query.kind, summary=summary, call=call)
