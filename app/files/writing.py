"""Rows as a stream of CSV, JSON Lines or Parquet."""

import io
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Literal, TypeAlias, cast, get_args

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidRequest
from app.files.attributes import NO_ITEMS, OPENS_LIST
from app.files.cells import NEEDS_GUARD, guarded

Format: TypeAlias = Literal["csv", "jsonl", "parquet"]

RATINGS = pa.schema(
    {"user": pa.string(), "movie": pa.string(), "rating": pa.float64(), "timestamp": pa.int64()}
)
EVENTS = pa.schema(
    {
        "user": pa.string(),
        "movie": pa.string(),
        "type": pa.string(),
        "timestamp": pa.int64(),
        "count": pa.int64(),
    }
)
MOVIES = pa.schema(
    {
        "movie": pa.string(),
        "title": pa.string(),
        "genres": pa.list_(pa.string()),
        "year": pa.int64(),
        "hidden": pa.bool_(),
    }
)
RECOMMENDATIONS = pa.schema(
    {
        "user": pa.string(),
        "rank": pa.int64(),
        "movie": pa.string(),
        "title": pa.string(),
        "score": pa.float64(),
        "rating": pa.float64(),
    }
)

_ROWS = 2**17  # in a piece of text or a Parquet row group


def format_of(filename: str | PurePath) -> Format:
    """The format that a name's ending asks for. With no ending, as for `-`, it is CSV."""
    suffix = PurePath(filename).suffix.lower()
    format = {"": "csv", ".ndjson": "jsonl", ".pq": "parquet"}.get(suffix, suffix[1:])
    if format not in get_args(Format):
        raise InvalidRequest(f"Cannot write a {suffix} file. Use .csv, .jsonl or .parquet.")
    return cast(Format, format)


def write_table(
    batches: Iterable[pa.RecordBatch], schema: pa.Schema, format: Format
) -> Iterator[bytes]:
    """The bytes of a file. Batches have the schema's columns, in any type that casts to its own."""
    pieces = (
        batch.slice(start, _ROWS).select(schema.names).cast(schema)
        for batch in batches
        for start in range(0, len(batch), _ROWS)
    )
    if format == "parquet":
        yield from _parquet(pieces, schema)
    elif format == "jsonl":
        yield from map(_json_lines, pieces)
    else:
        yield ",".join(_in_quotes(guarded(pa.array(schema.names))).to_pylist()).encode() + b"\n"
        yield from map(_csv, pieces)
    pa.default_memory_pool().release_unused()


def _parquet(batches: Iterator[pa.RecordBatch], schema: pa.Schema) -> Iterator[bytes]:
    import pyarrow.parquet as pq  # it would stay in a server's memory for good

    sink = io.BytesIO()
    with pq.ParquetWriter(sink, schema, compression="zstd", write_page_checksum=True) as writer:
        for batch in batches:
            writer.write_batch(batch)
            yield sink.getvalue()
            sink.seek(0)  # the writer counts the bytes for itself
            sink.truncate()
    yield sink.getvalue()


def _csv(batch: pa.RecordBatch) -> bytes:
    parts = [part for column in batch.columns for part in (_csv_cells(column), ",")]
    return _lines([*parts[:-1], "\n"])


def _csv_cells(column: pa.Array) -> pa.Array:
    if pa.types.is_list(column.type) or (column.type == pa.string() and not _all_digits(column)):
        return _in_quotes(csv_text(column))
    return column.cast(pa.string()).fill_null("")


def csv_text(column: pa.Array) -> pa.Array:
    """What the cells of a column hold, inside any quotes."""
    if pa.types.is_list(column.type):
        return _list_cells(column)
    return guarded(column) if column.type == pa.string() else column.cast(pa.string())


def _in_quotes(column: pa.Array) -> pa.Array:
    # Semicolons and tabs too, lest a spreadsheet that splits at them find a formula after one.
    needs_quotes = pc.match_substring_regex(column, '[",;\t\r\n]')
    if pc.any(needs_quotes).as_py():
        in_quotes = _join(['"', pc.replace_substring(column, '"', '""'), '"'])
        column = pc.if_else(needs_quotes, in_quotes, column)
    return column.fill_null("")


def _list_cells(lists: pa.Array) -> pa.Array:
    """`A|B`, or a JSON list where that would not read back the same."""
    cells = pc.binary_join(lists, "|")
    misleading = rf"[|,;]|{OPENS_LIST}|{NEEDS_GUARD}|{NO_ITEMS}"
    awkward = pc.match_substring_regex(lists.flatten(), misleading)
    rows = pc.list_parent_indices(lists).filter(awkward).to_numpy()
    as_json = np.isin(np.arange(len(lists)), rows)
    return pc.replace_with_mask(cells, as_json, _each_as_json(lists.filter(as_json)))


def _json_lines(batch: pa.RecordBatch) -> bytes:
    parts: list[pa.Array | str] = []
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        key = ("," if parts else "{") + orjson.dumps(name).decode()
        parts += [f"{key}:", _json_values(column).fill_null("null")]
    return _lines([*parts, "}\n"])


def _json_values(column: pa.Array) -> pa.Array:
    if pa.types.is_list(column.type):
        return _each_as_json(column)
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_finite(column), column, None)
    if column.type != pa.string():
        return column.cast(pa.string())
    values = _join(['"', column, '"'])
    if _all_digits(column):
        return values
    escaped = pc.match_substring_regex(column, r'["\\\x00-\x1f]').fill_null(False)
    return pc.replace_with_mask(values, escaped, _each_as_json(column.filter(escaped)))


def _each_as_json(column: pa.Array) -> pa.Array:
    return pa.array([orjson.dumps(value) for value in column.to_pylist()], pa.string())


def _all_digits(texts: pa.Array) -> bool:
    return bool(pc.all(pc.ascii_is_decimal(texts)).as_py())


def _join(parts: list[pa.Array | str]) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _lines(parts: list[pa.Array | str]) -> bytes:
    lines = _join(parts)
    return bytes(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])
