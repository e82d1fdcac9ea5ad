"""JSON Lines: an object on each line, whose keys are the columns."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import orjson
import pyarrow as pa
from pyarrow import json as arrow_json

from app.errors import InvalidFile
from app.files.columns import Wanted
from app.files.layout import MAX_COLUMNS
from app.files.reading import Reading, quoted, shortened
from app.files.table import Broken, Chunk, Chunks, record_columns
from app.files.text import UNDECODED, open_lines, split_lines, undecoded_cause

Objects: TypeAlias = dict[int, dict[str, Any]]  # by line

_OWN_TYPES = {"genres": list, "hidden": bool}


def read_json_lines(path: Path, encoding: str, wanted: Wanted, reading: Reading) -> Chunks:
    return lambda: _chunks(path, encoding, wanted, reading)


def _chunks(path: Path, encoding: str, wanted: Wanted, reading: Reading) -> Iterator[Chunk]:
    """The first lines are read one by one. Arrow reads each later block that is like them."""
    names: list[str] = []
    keys: dict[str, str] = {}  # by role
    chunk = None
    with open_lines(path, encoding) as lines:
        while block := lines.block():
            alike = chunk and _read_alike(block, keys, chunk, len(keys) == len(wanted.kind.names))
            if chunk and alike:
                numbers = lines.number + np.arange(len(alike["movie"]))
                yield Chunk(alike, numbers, lines.share_read())
                lines.number += len(numbers)
                continue
            texts = split_lines(block)
            objects, broken = _parse(texts, lines.number, encoding)
            lines.number += len(texts)
            if objects:
                # An optional key may first turn up late in the file.
                names = list(dict.fromkeys(chain(names, *objects.values())))[:MAX_COLUMNS]
                keys = {role: names[at] for role, at in wanted.settle(names).items()} | keys
                record_columns(reading, wanted, names, {r: names.index(k) for r, k in keys.items()})
            if keys:
                yield (chunk := _chunk(objects, broken, keys, lines.share_read()))
            elif broken:
                raise InvalidFile(
                    f"Line {broken[0].line}: {quoted(broken[0].text)} {broken[0].cause}. "
                    "JSON Lines has one whole object on each line."
                )


def _read_alike(
    block: str, keys: dict[str, str], earlier: Chunk, has_all_roles: bool
) -> dict[str, pa.Array] | None:
    """The columns, if each line is an object whose values have the types of an earlier chunk."""
    line_ends = block.count("\n", 0, -1)
    if not block.startswith("{") or block.count("\n{") != line_ends:
        return None
    options = arrow_json.ParseOptions(
        explicit_schema=pa.schema({keys[role]: c.type for role, c in earlier.columns.items()}),
        unexpected_field_behavior="ignore" if has_all_roles else "error",
    )
    try:
        data = block.encode()
        whole = arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1)
        table = arrow_json.read_json(pa.BufferReader(data), whole, options)
        table.validate(full=True)
    except (UnicodeEncodeError, pa.ArrowException):
        return None
    columns = {role: pa.concat_arrays(table[key].chunks) for role, key in keys.items()}
    return columns if len(table) == line_ends + 1 else None


def _parse(texts: list[str], first_line: int, encoding: str) -> tuple[Objects, list[Broken]]:
    objects, broken = {}, []
    for line, text in enumerate(texts, first_line):
        try:
            value = orjson.loads(text)
        except orjson.JSONDecodeError:
            value = _with_nan(text)
        if isinstance(value, dict):
            objects[line] = value
        elif text.strip():
            undecoded = re.search(UNDECODED, text)
            cause = undecoded_cause(encoding) if undecoded else "is not a JSON object"
            broken.append(Broken(line, text.strip(), cause))
    return objects, broken


def _with_nan(text: str) -> Any:
    """Python's `json` writes a data frame's missing value as NaN, which is not JSON."""
    try:
        return orjson.loads(json.dumps(json.loads(text, parse_constant=lambda _: None)))
    except (ValueError, RecursionError):
        return None


def _chunk(objects: Objects, broken: list[Broken], keys: dict[str, str], progress: float) -> Chunk:
    values = {role: [row.get(key) for row in objects.values()] for role, key in keys.items()}
    unfit = {
        line: Broken(line, f"{keys[role]}: {shortened(_text(value))}", cause)
        for role, column in values.items()
        if not set(map(type, column)) <= {str, int}
        for line, value in zip(objects, column, strict=True)
        if (cause := _unfit(role, value))
    }
    if unfit:
        others = {line: row for line, row in objects.items() if line not in unfit}
        return _chunk(others, sorted([*broken, *unfit.values()]), keys, progress)
    columns = {role: _column(column) for role, column in values.items()}
    return Chunk(columns, np.fromiter(objects, np.int64), progress, broken)


def _unfit(role: str, value: Any) -> str | None:
    """What would no longer show once the value is text, in a column of mixed types."""
    if isinstance(value, float):
        inexact = role in ("user", "movie") and not _is_whole(value)
        return (
            f"has a {role} that is not a whole number, or may have lost digits" if inexact else None
        )
    if isinstance(value, list | dict | bool) and type(value) is not _OWN_TYPES.get(role):
        return f"has the wrong type for the {role}"
    return None


def _column(values: list[Any]) -> pa.Array:
    types = set(map(type, values)) - {type(None)}
    if (len(types) <= 1 and list not in types) or types == {int, float}:
        with suppress(OverflowError, pa.ArrowInvalid):  # an integer that fits no common type
            return pa.array(values)
    return pa.array([_text(value) for value in values], pa.string())


def _text(value: Any) -> str | None:
    """A value in a column of mixed types, in which 8, 8.0 and "8" are the same."""
    if value is None or isinstance(value, str):
        return value
    try:
        return orjson.dumps(int(value) if _is_whole(value) else value).decode()
    except orjson.JSONEncodeError:  # nested too deep to write
        return "[[...]]"


def _is_whole(value: Any) -> bool:
    return isinstance(value, float) and value.is_integer() and abs(value) < 2**53
