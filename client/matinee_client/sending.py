"""Turning a call's arguments into a request, for the calls in `calls/` to build on."""

import json
from collections.abc import AsyncIterator, Iterator, Mapping
from datetime import date
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union
from urllib.parse import quote

import httpx

from matinee_client import frames
from matinee_client.retries import with_retries
from matinee_client.stamps import Stamps
from matinee_client.steps import Page, Send, Steps

if TYPE_CHECKING:
    from pandas import DataFrame

FilePath: TypeAlias = str | PathLike[str]
Table: TypeAlias = Union[FilePath, bytes, "DataFrame"]
Options: TypeAlias = Mapping[str, Any]

PAGE_SIZE = 1_000
_CHUNK_BYTES = 2**20


class Sender:
    def __init__(
        self, http: httpx.Client | httpx.AsyncClient, retries: int, id_types: Options
    ) -> None:
        self._build, self._retries, self._stamps = http.build_request, retries, Stamps()
        self.id_types = dict(id_types)

    def _send(
        self,
        method: str,
        path: str,
        query: Options | None = None,
        body: object = None,
        *,
        is_repeatable: bool = True,
    ) -> Steps[Any]:
        content = None if body is None else json.dumps(body, default=_plain).encode()
        headers = {"Content-Type": "application/json"} if content else {}
        request = self._build(method, path, params=_given(query), content=content, headers=headers)
        response = yield from with_retries(Send(request), self._retries, is_repeatable)
        is_json = response.headers.get("content-type", "").startswith("application/json")
        return response.json() if is_json else response.text or None

    def _list(self, path: str, options: Options) -> Steps[Any]:
        """Options that are sequences go in a body, since a URL has no room for long ones."""
        given = _given(options)
        if any(isinstance(value, list) for value in given.values()):
            return self._send("POST", path, body=given)
        return self._send("GET", path, given)

    def _page(self, path: str, query: Options) -> Steps[Page[Any]]:
        page = yield from self._send("GET", path, {"limit": PAGE_SIZE, **query})
        cursor = page["next"]
        return Page(
            page["items"], self._page(path, {**query, "cursor": cursor}) if cursor else None
        )

    def _import(self, path: str, table: Table, query: Options) -> Steps[Any]:
        frame = None
        if not isinstance(table, str | PathLike | bytes):
            frame = frames.with_named_index(table)
            table = frames.as_json_lines(frame)
        content = table if isinstance(table, bytes) else None
        request = self._build("POST", path, params=_given(query), content=content)
        if not isinstance(table, bytes):
            request.stream = _FileStream(Path(table))
            request.headers["Content-Length"] = str(Path(table).stat().st_size)
        request.extensions["timeout"]["read"] = None  # the answer comes once all of it is stored
        summary = (yield from with_retries(Send(request), self._retries, True)).json()
        if frame is not None and not query.get("dry_run"):
            self.id_types |= frames.id_types_of(frame, summary["reading"]["columns"])
        return summary

    def _export(self, path: str, target: FilePath, query: Options) -> Steps[Path]:
        """The file appears whole or not at all."""
        target = Path(target)
        partial = target.with_name(f"{target.name}.partial")
        named = {"format": target.suffix[1:]} if target.suffix in (".jsonl", ".parquet") else {}
        request = self._build("GET", path, params=named | _given(query))
        try:
            yield from with_retries(Send(request, partial), self._retries, True)
            return partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def segment(id_: object) -> str:
    """An id as a part of a path. Dots are escaped too, or the id ".." would be resolved away."""
    return quote(str(id_), safe="").replace(".", "%2E")


class _FileStream(httpx.SyncByteStream, httpx.AsyncByteStream):
    """A file of any size, which is opened afresh for each attempt."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __iter__(self) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in self:
            yield chunk


def _given(options: Options | None) -> dict[str, Any]:
    """Without those that are None, and with sequences and NumPy's values as JSON has them."""
    given = {name: value for name, value in (options or {}).items() if value is not None}
    plain: dict[str, Any] = json.loads(json.dumps(given, default=_plain))
    return plain


def _plain(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays, and pandas' series
        return value.tolist()
    return dict(value) if isinstance(value, Mapping) else list(value)
