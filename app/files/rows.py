"""The one way into a file: read its table, say what the columns mean, and reshape the rows."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from app.errors import InvalidFile
from app.files.cells import NO_VALUE, as_text, matches
from app.files.columns import OTHER, Wanted
from app.files.formats import read_table
from app.files.names import MOVIES, ONE_PERSON, FileKind
from app.files.options import ReadOptions
from app.files.reading import LISTED_ROWS
from app.files.table import Chunk, Table, texts_of
from app.files.titles import own_id, year_in_cell

_PLAIN_TYPES = "null|string|u?int|float|double|timestamp"


class Source(NamedTuple):
    """A file, and what the caller brings to reading it."""

    path: Path
    on_progress: Callable[[float], None] = lambda done: None
    identify: Callable[[str, str, int | None], str] = own_id  # one person's id, title and year


File = Source | Path


class Rows:
    """A file's rows, with columns by role."""

    def __init__(self, source: Source, table: Table, wanted: Wanted) -> None:
        self.options, self.reading = wanted.options, wanted.reading
        self._source, self._table, self._wanted = source, table, wanted
        self._positions = wanted.settle(table) if table.names else {}

    def chunks(self) -> Iterator[Chunk]:
        """Each call starts again from the top."""
        for chunk in self._table.chunks(set(self._positions.values())):
            if len(self._table.names) > len(self.reading.preview):
                self._positions = self._wanted.settle(self._table)
            chunk.columns = {role: chunk.columns[at] for role, at in self._positions.items()}
            for role, column in chunk.columns.items():
                if role[0] != OTHER and not re.match(_PLAIN_TYPES, str(column.type)):
                    chunk.columns[role] = pa.array(texts_of(column), pa.string())
                    chunk.mended |= role in ("user", "movie")
            if self._wanted.is_wide:
                self._melt(chunk)
            elif self.options.user:
                self._add_ids(chunk)
            yield chunk

    def checked(self) -> Iterator[Chunk]:
        """The rows that the caller rejects in each chunk refuse the file, or are listed."""
        reading, rows, kept = self.reading, 0, 0
        for chunk in self.chunks():
            rows += int(chunk.kept.sum()) + chunk.invalid
            yield chunk
            kept, reading.skipped = kept + int(chunk.kept.sum()), reading.skipped + chunk.invalid
            reading.skipped_rows += sorted(chunk.skipped, key=lambda row: row.line)
            del reading.skipped_rows[LISTED_ROWS:]
            self._source.on_progress(chunk.progress)
            if reading.skipped and not self.options.skip_invalid:
                break
        if left_out := rows - kept - reading.skipped:
            reading.note(f"Rows left out, as asked: {left_out:,}.")
        # When most rows are bad the reading is at fault, and the others are not to be trusted.
        if (bad := reading.skipped) > (rows / 2 if self.options.skip_invalid else 0):
            first = reading.skipped_rows[0]
            advice = "To load the file without its invalid rows, use `--skip-invalid`"
            if bad > max(min(1, rows / 2), rows / 10):
                advice = f"{bad:,} of {rows:,} rows are invalid, so the file may be misunderstood"
                advice += f": it takes the {reading.taken()}"
            raise InvalidFile(f"{reading.place(first.line)}: {first.cause}. {advice}.")

    def _melt(self, chunk: Chunk) -> None:
        """Make a row of each filled cell of a wide table."""
        keys = [key for key in chunk.columns if key[0] == OTHER]
        cells = pa.concat_arrays([as_text(chunk.columns.pop(key)) for key in keys])
        rows, across = np.nonzero((~matches(cells, NO_VALUE).reshape(len(keys), -1) & chunk.kept).T)
        # A form asks "How good was it? [Paper Harbour]".
        names = pa.array(re.sub(r"(?s)^.* \[(.+)\]$", r"\1", key[1:]) for key in keys)
        columns = {role: column.take(rows) for role, column in chunk.columns.items()}
        columns["movie" if "user" in columns else "user"] = names.take(across)
        columns["rating"] = columns["count"] = cells.take(across * len(chunk.lines) + rows)
        chunk.columns, chunk.lines, chunk.kept = columns, chunk.lines[rows], chunk.kept[rows]

    def _add_ids(self, chunk: Chunk) -> None:
        """One person's file has no user, and may name its movies only by title and year."""
        blank = pa.nulls(len(chunk.lines), pa.string())
        ids, titles, years = (texts_of(chunk.columns.get(role, blank)) for role in ONE_PERSON)
        movies = map(self._source.identify, ids, titles, map(year_in_cell, years))
        chunk.columns["movie"] = pa.array(movies, pa.string())
        chunk.columns["user"] = pa.repeat(self.options.user, len(ids))


@contextmanager
def open_rows(file: File, kind: FileKind, options: ReadOptions) -> Iterator[Rows]:
    if (options.wide != "no") + bool(options.user) > (kind is not MOVIES):
        raise InvalidFile("Ratings and events take `--user` or `--wide`; a catalogue, neither.")
    if (role := options.wide.removesuffix("s")) != "no":
        kind = FileKind({r: kind.names[r] for r in (role, "timestamp")}, (role,), kind.file_names)
    elif options.user:
        names = {role: usual for role, usual in kind.names.items() if role != "user"}
        kind = FileKind(names | ONE_PERSON, kind.required[1:], kind.file_names)
    source, wanted = Source(file) if isinstance(file, Path) else file, Wanted(kind, options)
    try:
        with ExitStack() as stack:
            yield Rows(source, read_table(source.path, wanted, stack), wanted)
    except InvalidFile as refusal:
        refusal.reading = wanted.reading  # so that a page can show the file's columns beside it
        raise
