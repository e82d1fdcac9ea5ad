"""Whole files, in and out. Arrow is imported on first use, since most processes never need it."""

import asyncio
import re
from collections.abc import AsyncIterator, Generator
from contextlib import ExitStack, asynccontextmanager, closing
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from app.api.dependencies import RuntimeDep
from app.api.examples import BABE, NEW_MOVIE, NEW_USER
from app.api.problems import documented
from app.api.strict_route import StrictRoute, limited_body
from app.errors import InvalidFile, InvalidRequest, Overloaded, TimedOut, TooLarge, Unavailable
from app.files.options import MAX_FILE_BYTES, EventOptions, ReadOptions
from app.files.scratch import scratch_folder
from app.services.runtime import Runtime
from app.services.summaries import EventsSummary, MoviesSummary, RatingsSummary
from app.wording import respelled

router = APIRouter(tags=["Files"], route_class=StrictRoute)

Summary = RatingsSummary | EventsSummary | MoviesSummary

_BYTES_PER_WRITE = 2**21
_HOW_TO_SEND = "Send the file itself as the body: curl --data-binary @FILE"
_NO_LINES = f"The body has no line breaks; curl -d removes them. {_HOW_TO_SEND}"
_MEDIA_TYPES = {
    "csv": "text/csv",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
}


class ImportQuery(ReadOptions, frozen=True):
    dry_run: bool = Field(False, description="Show how the file is understood, and store nothing.")


class EventsImportQuery(ImportQuery, EventOptions, frozen=True):
    pass


class ExportQuery(BaseModel, extra="forbid"):
    format: Literal["csv", "jsonl", "parquet"] = "csv"


def _taking_file(example: str) -> dict[str, Any]:
    content = {
        "text/csv": {"schema": {}, "example": example},
        "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
    }
    return {
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
        "responses": documented(InvalidFile, Overloaded, TimedOut, Unavailable),
    }


_GIVING_FILE: dict[str, Any] = {
    "response_class": Response,
    "responses": documented(Overloaded, Unavailable)
    | {200: {"content": {kind: {} for kind in _MEDIA_TYPES.values()}}},
}


@router.post("/import/ratings", **_taking_file(f"user,movie,rating\n{NEW_USER},{BABE},4.5\n"))
async def import_ratings(
    query: Annotated[ImportQuery, Query()], runtime: RuntimeDep, request: Request
) -> RatingsSummary:
    """Load a file of ratings, sent as the body.

    The whole file is checked first; a refused one stores nothing.
    """
    return cast(RatingsSummary, await _import("ratings", query, runtime, request))


@router.post("/import/events", **_taking_file(f"user,movie,type\n{NEW_USER},{BABE},view\n"))
async def import_events(
    query: Annotated[EventsImportQuery, Query()], runtime: RuntimeDep, request: Request
) -> EventsSummary:
    """Load a file of events, sent as the body.

    The whole file is checked first; a refused one stores nothing, and so does a second import.
    """
    return cast(EventsSummary, await _import("events", query, runtime, request))


@router.post(
    "/import/movies",
    **_taking_file(f"movie,title,genres\n{NEW_MOVIE},Dune (2021),Adventure|Sci-Fi\n"),
)
async def import_movies(
    query: Annotated[ImportQuery, Query()], runtime: RuntimeDep, request: Request
) -> MoviesSummary:
    """Load a catalogue, sent as the body.

    Only the columns that the file has are changed. Those beyond a movie's own become attributes.
    """
    return cast(MoviesSummary, await _import("movies", query, runtime, request))


@router.get("/export/ratings", **_GIVING_FILE)
def export_ratings(query: Annotated[ExportQuery, Query()], runtime: RuntimeDep) -> Response:
    """Download every rating, as of one moment."""
    from app.services import exports

    chunks = exports.export_ratings(runtime.store, query.format)
    return _Download(runtime, chunks, "ratings", query.format)


@router.get("/export/events", **_GIVING_FILE)
def export_events(query: Annotated[ExportQuery, Query()], runtime: RuntimeDep) -> Response:
    """Download every event, as of one moment."""
    from app.services import exports

    chunks = exports.export_events(runtime.store, query.format)
    return _Download(runtime, chunks, "events", query.format)


@router.get("/export/movies", **_GIVING_FILE)
def export_movies(query: Annotated[ExportQuery, Query()], runtime: RuntimeDep) -> Response:
    """Download the catalogue."""
    from app.services import exports

    chunks = exports.export_movies(runtime.store, query.format)
    return _Download(runtime, chunks, "movies", query.format)


async def _import(kind: str, query: ImportQuery, runtime: Runtime, request: Request) -> Summary:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InvalidRequest(_HOW_TO_SEND)
    async with received(runtime, request) as path:
        if not path.stat().st_size:
            raise InvalidRequest(f"The body is empty. {_HOW_TO_SEND}")
        try:
            summary = await load(kind, path, query, runtime)
        except (InvalidFile, TooLarge) as refusal:
            advice = f" {_NO_LINES}" if _is_one_line(path) else ""
            raise type(refusal)(respelled(str(refusal), _as_parameter) + advice) from None
        if not summary.rows and _is_one_line(path):
            raise InvalidFile(f"The file has no rows. {_NO_LINES}")
    summary.reading.respell(_as_parameter)
    return summary


@asynccontextmanager
async def received(runtime: Runtime, request: Request) -> AsyncIterator[Path]:
    """A request's body as a temporary file, within the limits on transfers."""
    with runtime.transfer(), scratch_folder() as folder:
        await _receive(request, folder / "upload", runtime.store.settings.stall_seconds)
        yield folder / "upload"


async def load(kind: str, path: Path, query: ImportQuery, runtime: Runtime) -> Summary:
    from app.services import imports

    run = getattr(imports, f"import_{kind}")
    summary: Summary = await run_in_threadpool(run, runtime.store, path, query, query.dry_run)
    await run_in_threadpool(runtime.replica.refresh)
    return summary


async def _receive(request: Request, path: Path, stall_seconds: float) -> None:
    body, waiting = limited_body(request, MAX_FILE_BYTES), bytearray()
    with path.open("wb") as file:
        while True:
            try:
                async with asyncio.timeout(stall_seconds):
                    waiting += await anext(body)
            except StopAsyncIteration:
                break
            except TimeoutError:
                raise TimedOut(f"No more of the body came for {stall_seconds:g} s.") from None
            if len(waiting) >= _BYTES_PER_WRITE:
                await run_in_threadpool(file.write, waiting)
                waiting.clear()
        file.write(waiting)


def _is_one_line(path: Path) -> bool:
    """Whether the file is text with no line break, other than JSON. Text has no zero byte."""
    with path.open("rb") as file:
        return not re.search(rb"[\r\n\0]|^\[", file.read(2**21))


def _as_parameter(name: str, value: str) -> str:
    value = "true" if name == "skip_invalid" else value
    return f"`{name}={value}`" if value else f"`{name}`"


class _Download(StreamingResponse):
    """A stream that ends its transaction and its turn even if the client stalls or leaves."""

    def __init__(
        self, runtime: Runtime, chunks: Generator[bytes, None, None], name: str, format: str
    ) -> None:
        with ExitStack() as held:
            held.enter_context(runtime.transfer())
            held.enter_context(closing(chunks))
            first = next(chunks, b"")  # so that a failure to begin still gets its own status
            self._held = held.pop_all()
        self._stall_seconds = runtime.store.settings.stall_seconds
        headers = {"Content-Disposition": f'attachment; filename="{name}.{format}"'}
        super().__init__(chain([first], chunks), 200, headers, _MEDIA_TYPES[format])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_unless_stalled(message: Message) -> None:
            try:
                async with asyncio.timeout(self._stall_seconds):
                    await send(message)
            except TimeoutError:
                raise ClientDisconnect from None

        with self._held:
            await super().__call__(scope, receive, send_unless_stalled)
