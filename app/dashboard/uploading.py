"""Uploading files.

The browser sends a file once to have it checked and again to have it stored. Nothing is kept in
between, so the two requests may reach different processes.
"""

from typing import Literal

from fastapi import Response

from app.api.routes import files
from app.dashboard.routing import Pages
from app.dashboard.visit import Visit
from app.errors import MatineeError
from app.files.options import MAX_FILE_BYTES, ReadOptions

pages = Pages()


class Upload(files.ImportQuery, frozen=True):
    kind: Literal["ratings", "movies"]
    name: str = "FILE"


@pages.add("GET /ui/import")
def offer_upload(visit: Visit) -> Response:
    return visit.page("import", limit=MAX_FILE_BYTES, fields=ReadOptions.model_json_schema())


@pages.add("POST /ui/import")
async def upload(visit: Visit, query: Upload) -> Response:
    """How the file was understood, or why it was refused, as a part of the page."""
    load = files.import_ratings if query.kind == "ratings" else files.import_movies
    try:
        summary = await load(query, visit.runtime, visit.request)
    except MatineeError as error:
        return visit.page("refusal", code=error.code, detail=str(error))
    options = query.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True)
    call = visit.curl(f"POST /import/{query.kind}", file=query.name, **options)
    return visit.page("reading", kind=query.kind, summary=summary, call=call)
