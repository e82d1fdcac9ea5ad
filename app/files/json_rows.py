"""JSON: an object on each line, or an array of objects. Their keys are the columns."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from pyarrow import json as arrow_json

from app.errors import InvalidFile, TooLarge
from app.files.columns import Wanted
from app.files.names import MOVIES
from app.files.options import MAX_COLUMNS
from app.files.table import Chunk, Table, head_of, name_of, text_of
from app.files.text import TextFile, lines_of

MAX_DOCUMENT = 2**27  # characters; unlike JSON Lines, it is held in memory
STARTS_JSON = r'\A\s*(\[\s*([\[\]{"]|(null|true|[\d.-]+)\s*,)|\{\s*["}])|\n\{ ?"[^"\n]+" ?:'


def read_json(file: TextFile, wanted: Wanted) -> Table:
    is_lines = re.search(r"\A\s*[^\s[{]|\}\s*\n\s*\{", file.start())
    document, names = None if is_lines else _document(file, wanted), list[str]()

    def chunks(used: Collection[int]) -> Iterator[Chunk]:
        line, found = 1, dict[str, pa.Array]()
        is_complete = len(used) == len(wanted.kind.names) and wanted.kind is not MOVIES
        for text, progress in [("", 1.0)] if document else file.blocks():
            keys = [names[at] for at in used] if is_complete else names
            alike = _read_alike(text, {k: found[k].type for k in keys if k in found}, is_complete)
            values = [] if alike else document or list(map(_parsed, lines_of(text)))
            found = alike or dict(_columns([v if type(v) is dict else {} for v in values]))
            names[:] = list(dict.fromkeys([*names, *found]))[:MAX_COLUMNS]
            lines = np.arange(line, line := line + len(values or next(iter(alike.values()))))
            absent = pa.nulls(len(lines), pa.string())
            columns = {at: found.get(name, absent) for at, name in enumerate(names)}
            others = {int(n): v for n, v in zip(lines, values, strict=False) if type(v) is not dict}
            chunk = Chunk(columns, lines, ~np.isin(lines, list(others)), progress)
            broken = {n: text_of(value) or "null" for n, value in others.items() if value != ""}
            chunk.reject_lines(broken, "is not a JSON object")
            yield chunk

    if not (first := next(chunks(()))).columns:
        raise InvalidFile("The file starts like JSON, but it holds no whole objects.")
    return Table(names, head_of(first.columns.values()), chunks)


def _document(file: TextFile, wanted: Wanted) -> list[Any] | None:
    """The items of an array, which may be wrapped as in `{"reviews": [...]}`. Each is a "line"."""
    with file.open() as opened:
        if len(text := opened.read(MAX_DOCUMENT + 1)) > MAX_DOCUMENT:
            raise TooLarge(f"The JSON has over {MAX_DOCUMENT:,} characters. Save it as JSON Lines.")
    if isinstance(whole := _parsed(text), dict):
        inner = whole.values() if wanted.missing(wanted.by_name(list(whole))) else ()
        return max((value for value in inner if isinstance(value, list)), key=len, default=[whole])
    return whole if isinstance(whole, list) else None


def _read_alike(text: str, types: dict[str, pa.DataType], is_complete: bool) -> dict[str, pa.Array]:
    """By Arrow, which is faster, if each line is an object with the types of the block before."""
    data, others = text.encode(), "ignore" if is_complete else "error"
    whole = arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1)
    is_flat = types and "." not in "".join(types) and pa.large_string() not in types.values()
    if is_flat and text[0] == "{" and (ends := text.count("\n", 0, -1)) == text.count("\n{"):
        with suppress(pa.ArrowException):
            options = arrow_json.ParseOptions(pa.schema(types), unexpected_field_behavior=others)
            table = arrow_json.read_json(pa.BufferReader(data), whole, options)
            table.validate(full=True)
            return {key: table[key].combine_chunks() for key in types if len(table) == ends + 1}
    return {}


def _parsed(text: str) -> Any:
    """The text itself if it is not JSON. A data frame's missing value, NaN, passes as null."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        with suppress(ValueError, RecursionError):
            return orjson.loads(json.dumps(json.loads(text, parse_constant=lambda _: None)))
    return text.strip()


def _columns(rows: list[dict[str, Any]], path: str = "") -> Iterator[tuple[str, pa.Array]]:
    """Nested keys become columns such as `movie.title`."""
    for key in islice(dict.fromkeys(chain.from_iterable(rows)), MAX_COLUMNS):
        values = [row.get(key) for row in rows]
        if dict in set(map(type, values)) and len(path) < 200:
            yield from _columns([v if type(v) is dict else {} for v in values], f"{path}{key}.")
            if not any(values := [None if type(value) is dict else value for value in values]):
                continue
        yield path + key, _column(values)


def _column(values: list[Any]) -> pa.Array:
    """Values of mixed types are made text, of a type that no other column has."""
    if (types := set(map(type, values)) - {type(None)}) == {list}:
        return pa.array([value and list(map(name_of, value)) for value in values])
    if (len(types) < 2 and dict not in types) or types == {int, float}:
        with suppress(OverflowError, pa.ArrowInvalid):  # an integer that fits no common type
            return pa.array(values)
    return pa.array([None if v is None else text_of(v) for v in values], pa.large_string())
