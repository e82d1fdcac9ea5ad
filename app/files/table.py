"""What every format is read into, and what becomes of the rows that are wrong."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from app.errors import InvalidFile
from app.files.arrays import from_mask, is_empty
from app.files.columns import Positions, Wanted
from app.files.layout import Layout, Row
from app.files.reading import LISTED_ROWS, Reading, SkippedRow, quoted, shortened
from app.records import Ints, Mask
from app.wording import count

CHUNK_ROWS = 2**16


class Broken(NamedTuple):
    """A line that could not be cut into the table's columns."""

    line: int
    text: str
    cause: str


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows. Blank ones are left out, and cells of text are trimmed."""

    columns: dict[str, pa.Array]  # by role
    lines: Ints
    progress: float  # the share of the file that has been read
    broken: list[Broken] = field(default_factory=list)

    def without_blank_rows(self) -> "Chunk":
        blank = np.ones(len(self.lines), np.bool_)
        for column in self.columns.values():
            blank &= is_empty(column)
            if not blank.any():
                return self
        columns = {role: cells.filter(from_mask(~blank)) for role, cells in self.columns.items()}
        return Chunk(columns, self.lines[~blank], self.progress, self.broken)


# A file's rows. Each call starts again from the top.
Chunks: TypeAlias = Callable[[], Iterator[Chunk]]


class Fault(NamedTuple):
    """The rows of a chunk that are wrong in one way."""

    role: str
    rows: Mask
    cause: str | Callable[[int], str]  # what follows 'the rating "x"', or a whole cause by row


def record_columns(
    reading: Reading, wanted: Wanted, names: list[str], positions: Positions
) -> None:
    reading.columns = {role: shortened(names[at]) for role, at in positions.items()}
    for sentence in wanted.rivals(names, positions):
        reading.note(sentence)


def chunk_of_rows(rows: Iterable[Row | Broken], layout: Layout, progress: float) -> Chunk:
    """Rows of text as columns. Cells may be missing from the end of a row, but none be extra."""
    width = len(layout.names)
    whole, lines, broken = [], [], []
    for row in rows:
        if isinstance(row, Broken):
            broken.append(row)
            continue
        line, cells = row
        if len(cells) != width:
            if any(cells[width:]) or (len(cells) == 1 and cells[0]):
                cause = f"has {count(len(cells), 'cell')} where the table has {width}"
                hint = "; a value that holds the separator needs quotes" * (len(cells) > width)
                broken.append(Broken(line, ", ".join(cells), cause + hint))
                continue
            if not any(cells):
                continue
            cells = cells + [""] * (max(layout.positions.values()) + 1 - len(cells))
        whole.append(cells)
        lines.append(line)
    columns = {
        role: pa.array([cells[position] for cells in whole], pa.string())
        for role, position in layout.positions.items()
    }
    return Chunk(columns, np.array(lines, np.int64), progress, broken).without_blank_rows()


def invalid_rows(chunk: Chunk, faults: list[Fault]) -> Mask:
    invalid = np.zeros(len(chunk.lines), np.bool_)
    for fault in faults:
        invalid |= fault.rows
    return invalid


def valid_rows(chunk: Chunk, faults: list[Fault], reading: Reading, skip_invalid: bool) -> Mask:
    """The rows with no fault. The others are recorded as skipped, or the first refuses the file."""
    invalid = invalid_rows(chunk, faults)
    room = LISTED_ROWS - len(reading.skipped_rows)
    skipped = [_explain(chunk, faults, int(row)) for row in np.flatnonzero(invalid)[:room]]
    skipped += [
        SkippedRow(line=line, value=shortened(text), cause=f"the row {quoted(text)} {cause}")
        for line, text, cause in chunk.broken[:room]
    ]
    skipped.sort(key=lambda row: row.line)
    if skipped and not skip_invalid:
        raise InvalidFile(
            f"{reading.place(skipped[0].line)}: {skipped[0].cause}. "
            "To load the file without its invalid rows, use --skip-invalid."
        )
    reading.skipped += int(invalid.sum()) + len(chunk.broken)
    reading.skipped_rows += skipped[:room]
    return ~invalid


def _explain(chunk: Chunk, faults: list[Fault], row: int) -> SkippedRow:
    role, _, cause = next(fault for fault in faults if fault.rows[row])
    cell = chunk.columns[role].slice(row, 1)
    value = shortened((cell if pa.types.is_nested(cell.type) else cell.cast("string"))[0].as_py())
    if callable(cause):
        cause = cause(row)
    else:
        cause = f'the {role} "{value}" {cause}' if value else f"the {role} is missing"
    return SkippedRow(line=int(chunk.lines[row]), value=value, cause=cause)
