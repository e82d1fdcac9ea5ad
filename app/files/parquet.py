"""Parquet, a batch at a time and only the columns that are needed."""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from app.errors import InvalidFile
from app.files.options import check_size
from app.files.reading import shortened
from app.files.table import HEAD_ROWS, Chunk, Table, head_of

Columns = dict[str, pa.Array]
_STREAMING = {"buffer_size": 2**20, "pre_buffer": False}
_LEAST_ROW_BYTES = 16  # repeats compress to nothing, so rows count for about their size as text


def read_parquet(path: Path) -> Table:
    def chunks(used: Collection[int]) -> Iterator[Chunk]:
        done = 0
        for columns, rows in _batches(path, 2**16, [names[at] for at in used]):
            lines = np.arange(done, done := done + len(columns[names[min(used)]])) + 1
            by_position = {at: columns[names[at]] for at in used}
            yield Chunk(by_position, lines, lines > 0, done / max(rows, done, 1))

    first, _ = next(_batches(path, HEAD_ROWS, None))
    return Table(names := list(first), head_of(first.values()), chunks)


def _batches(path: Path, size: int, names: list[str] | None) -> Iterator[tuple[Columns, int]]:
    """At least one, each with the number of rows in the file. Nested fields are `movie.title`."""
    try:
        with pq.ParquetFile(path, **_STREAMING, page_checksum_verification=True) as file:
            about, rows = file.metadata, file.metadata.num_rows
            unpacked = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
            check_size(max(unpacked, rows * _LEAST_ROW_BYTES), "The unpacked Parquet file")
            batches = file.iter_batches(size, columns=names, use_threads=False)
            for table in map(pa.table, batches) if rows else [file.schema_arrow.empty_table()]:
                table.validate(full=True)
                while any(map(pa.types.is_struct, table.schema.types)):
                    table = table.flatten()
                yield {n: _plain(table[n].combine_chunks()) for n in table.column_names}, rows
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise InvalidFile(f"The Parquet file is damaged: {shortened(error)}") from error


def _plain(column: pa.Array) -> pa.Array:
    """Decimals and UUIDs as people write them, and times as the same instants in UTC."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if isinstance(column.type, pa.UuidType):
        return pa.array([value and str(value) for value in column.to_pylist()], pa.string())
    if pa.types.is_decimal(column.type):
        zeros = r"(\.\d*[1-9])0+$|\.0+$|^(0)E-\d+$"
        return pc.replace_substring_regex(column.cast(pa.string()), zeros, r"\1\2")
    is_time = pa.types.is_timestamp(column.type)
    return column.cast(pa.timestamp(column.type.unit)) if is_time else column
