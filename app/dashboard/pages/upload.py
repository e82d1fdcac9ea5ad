"""Uploading files.

The browser sends a file once to have it checked and again to have it stored. Nothing is kept in
between, so the two requests may reach different processes.
"""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from app.api.routes import files
from app.dashboard.context import PageDep
from app.dashboard.page_route import PageRoute
from app.errors import InvalidRequest, MatineeError
from app.files.options import MAX_FILE_BYTES, EventOptions
from app.files.reading import Column, Reading
from app.wording import options_in, respelled

router = APIRouter(route_class=PageRoute)

_ROLES = {
    "ratings": ["user", "movie", "rating", "timestamp"],
    "events": ["user", "movie", "type", "timestamp", "count"],
    "movies": ["movie", "title", "genres", "year", "hidden"],
}
_FORMAT = ["separator", "encoding", "part", "skip_invalid"]
_FEEDBACK = ["user", "wide", "date_order", "time_unit", *_FORMAT]
# The fields that each kind of file shows under its columns, and those that are folded away.
_FIELDS = {
    "ratings": (["scale", "unrated"], ["unrated_as", *_FEEDBACK]),
    "events": (["type"], ["types", *_FEEDBACK]),
    "movies": ([], _FORMAT),
}


class Upload(files.EventsImportQuery, frozen=True):
    kind: Literal["ratings", "events", "movies"]
    name: str = "FILE"


@router.get("/ui/import")
def offer_upload(page: PageDep) -> Response:
    fields = EventOptions.model_json_schema()["properties"]
    return page.render("import", limit=MAX_FILE_BYTES, fields=fields, options=_FIELDS)


@router.post("/ui/import")
async def upload(page: PageDep, query: Annotated[Upload, Query()]) -> Response:
    """How the file was understood, or why it was refused, as a part of the page."""
    try:
        async with files.received(page.runtime, page.request) as path:
            if not path.stat().st_size:
                raise InvalidRequest("The file is empty.")
            summary = await files.load(query.kind, path, query, page.runtime)
    except MatineeError as error:
        reading = getattr(error, "reading", None) or Reading()
        return page.render(
            "refusal",
            code=error.code,
            detail=respelled(str(error), as_field),
            asks=options_in(str(error)),
            **_columns(query, reading),
        )
    summary.reading.respell(as_field)
    shown, folded = _FIELDS[query.kind]
    options = query.model_dump(include={"columns", *shown, *folded}, exclude_defaults=True)
    call = page.curl(f"POST /import/{query.kind}", file=query.name, **options)
    return page.render("reading", summary=summary, call=call, **_columns(query, summary.reading))


def as_field(name: str, value: str) -> str:
    """An option as the page shows it."""
    role, equals, column = value.partition("=")
    if name != "columns":
        label = name.replace("_", " ").capitalize()
        return f"“{label}: {value}”" if value and "NAME" not in value else f"the field “{label}”"
    if not equals or "NAME" in column:
        return "the menus above the columns"
    if not column:
        return "“Not used” in that column’s menu"
    return f"“{role.capitalize()}” in the menu of {'column ' * column.isdigit()}{column}"


def _columns(query: Upload, reading: Reading) -> dict[str, Any]:
    """Each of the file's first columns, with its menu."""
    menus = [(c, _menu(query, reading, c, n)) for n, c in enumerate(reading.preview[:100], 1)]
    return {"kind": query.kind, "menus": menus}


def _menu(
    query: Upload, reading: Reading, column: Column, number: int
) -> dict[str, tuple[str, str]]:
    """For each meaning that a column can have, its label and its entry in the `columns` option."""
    roles, other = _ROLES[query.kind], "Attribute" * (query.kind == "movies")
    if query.wide != "no":
        roles = [query.wide.removesuffix("s"), "timestamp"]
        other = "A movie" if query.wide == "users" else "A user"
    elif query.user:
        roles = [*roles[1:], "title", "year"]
    menu = {"?": ("Choose…", "")} if column.meaning == "?" else {}
    menu |= {role: (role.capitalize(), f"{role}={number}") for role in roles}
    if other:  # which a column with a name is by default, unless a role takes it
        freed = f"{column.meaning}=" if column.meaning in roles else ""
        menu["other"] = other, freed if reading.header else f"column {number}={number}"
    return menu | {"": ("Not used", f"skip={number}")}
