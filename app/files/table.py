"""What every format is read into."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa

from app.files.cells import as_text, is_blank, is_number
from app.files.reading import LISTED_ROWS, SkippedRow, quoted, shortened
from app.records import Ints, Mask

HEAD_ROWS = 100


@dataclass
class Chunk:
    """Consecutive rows. A reader gives columns by position; later steps have them by role."""

    columns: dict[Any, pa.Array]
    lines: Ints
    kept: Mask  # the rows that are neither invalid nor left out
    progress: float  # the share of the file that has been read
    mended: bool = False  # whether stray quotes, or ids of other types, had to be made text
    invalid: int = 0
    skipped: list[SkippedRow] = field(default_factory=list)  # the first for each cause

    def reject(self, role: str, rows: Mask, cause: str | Callable[[int], str]) -> None:
        """`cause` is what follows 'the rating "x"', or gives the whole cause for a row."""
        rows = rows & self.kept
        for row in np.flatnonzero(rows)[:LISTED_ROWS].tolist():
            value = shortened(texts_of(self.columns[role][row : row + 1])[0])
            usual = f'the {role} "{value}" {cause}' if value else f"the {role} is missing"
            why = cause(row) if callable(cause) else usual
            self.skipped.append(SkippedRow(line=int(self.lines[row]), value=value, cause=why))
        self.kept, self.invalid = self.kept & ~rows, self.invalid + int(rows.sum())

    def reject_lines(self, texts: dict[int, str], cause: str) -> None:
        """Lines that could not be cut into the table's columns."""
        for line, text in sorted(texts.items())[:LISTED_ROWS]:
            why = f"the row {quoted(text.strip())} {cause}"
            self.skipped.append(SkippedRow(line=line, value=shortened(text.strip()), cause=why))
        self.kept = self.kept & ~np.isin(self.lines, list(texts))
        self.invalid += len(texts)


Chunks = Callable[[], Iterator[Chunk]]  # each call starts again from the top


class Table(NamedTuple):
    """A file, before anything is known of what its columns mean."""

    names: list[str]  # JSON adds to these when a key first turns up late
    head: list[list[str]]  # the first rows of data, as text
    chunks: Callable[[Collection[int]], Iterator[Chunk]]  # with at least the columns asked for

    def values(self, position: int) -> list[str]:
        """The first cells of a column that are not blank."""
        return [c for row in self.head for c in row[position : position + 1] if not is_blank(c)]

    def has_numbers(self, position: int) -> bool:
        """Whether those are numbers, but for a few mistakes."""
        return sum(map(is_number, values := self.values(position))) > 0.7 * len(values)


def head_of(columns: Collection[pa.Array]) -> list[list[str]]:
    return [list(row) for row in zip(*(texts_of(c[:HEAD_ROWS]) for c in columns), strict=True)]


def texts_of(column: pa.Array) -> list[str]:
    try:
        return list(as_text(column).to_pylist())
    except pa.ArrowException:
        return list(map(text_of, column.to_pylist()))


def text_of(value: Any) -> str:
    """A value of any type as text, in which 8, 8.0 and "8" are the same. A list is JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    try:
        return orjson.dumps(value, default=str).decode().removesuffix(".0")
    except orjson.JSONEncodeError:  # nested too deep to write
        return "[[...]]"


def name_of(item: Any) -> str:
    """An item of a list. The Movie Database lists objects: [{"id": 18, "name": "Drama"}]."""
    return text_of(item.get("name", item) if isinstance(item, dict) else item)
