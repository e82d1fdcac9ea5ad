"""Checked rows on disk, with codes for ids, so that memory does not grow with the file."""

from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.files.codes import Codes
from app.records import Floats, Ints, Kind

ROW = np.dtype([("user", "i4"), ("movie", "i4"), ("value", "f8"), ("time", "i8"), ("kind", "u1")])
ROWS_IN_MEMORY = 2**20


class Spool:
    """Rows in a temporary file. Call `flush` after the last `add`."""

    def __init__(self, file: IO[bytes]) -> None:
        self.users, self.movies = Codes(), Codes()
        self.rows = 0
        self.kinds = np.zeros(len(Kind), np.int64)  # how many rows there are of each
        self._file = file
        self._waiting: list[tuple[pa.Array, pa.Array, Floats, Ints, Ints]] = []
        self._written = 0

    def add(
        self, users: pa.Array, movies: pa.Array, values: Floats, times: Ints, kinds: Ints
    ) -> None:
        if len(values):
            self._waiting.append((users, movies, values, times, kinds))
            self.rows += len(values)
            self.kinds += np.bincount(kinds, minlength=len(Kind))
        # Encoding hashes all known ids again. Waiting for as many new rows keeps the work linear.
        known = len(self.users.ids) + len(self.movies.ids)
        if self.rows - self._written >= max(ROWS_IN_MEMORY, known):
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            users, movies, values, times, kinds = map(list, zip(*self._waiting, strict=True))
            rows = np.empty(self.rows - self._written, ROW)
            rows["user"], rows["movie"] = self.users.encode(users), self.movies.encode(movies)
            rows["value"], rows["time"] = np.concatenate(values), np.concatenate(times)
            rows["kind"] = np.concatenate(kinds)
            _write(self._file, self._written, rows)
            self._waiting, self._written = [], self.rows

    def in_file_order(self) -> Iterator[NDArray[Any]]:
        return _read(self._file, 0, self.rows, ROWS_IN_MEMORY)

    def by_user(self) -> Iterator[NDArray[Any]]:
        """All rows, stably sorted by user code. Only a huge user is spread over several pieces.

        This is a distribution sort: one pass deals the rows into ranges of users that each fit in
        memory, and each range is then sorted alone.
        """
        if self.rows <= ROWS_IN_MEMORY:
            yield from map(_sorted_by_user, self.in_file_order())
            return
        range_of_user, bounds = self._ranges()
        ends = bounds[:-1].copy()
        with TemporaryFile(prefix="matinee-") as dealt:
            for rows in self.in_file_order():
                ranges = range_of_user[rows["user"]]
                sizes = np.bincount(ranges, minlength=len(ends))
                shares = np.split(rows.take(np.argsort(ranges, kind="stable")), sizes.cumsum()[:-1])
                for end, share in zip(ends, shares, strict=True):
                    _write(dealt, end, share)
                ends += sizes
            for start, stop in zip(bounds[:-1], ends, strict=True):
                yield from map(_sorted_by_user, _read(dealt, start, stop, ROWS_IN_MEMORY))

    def _ranges(self) -> tuple[Ints, Ints]:
        """Each user's range, and the row at which each range starts, then the number of rows."""
        counts = np.zeros(len(self.users.ids), np.int64)
        for rows in self.in_file_order():
            np.add.at(counts, rows["user"], 1)
        starts, half = counts.cumsum() - counts, ROWS_IN_MEMORY // 2
        opens_range = (np.diff(starts // half, prepend=-1) > 0) | (counts > half)
        ranges = opens_range.cumsum() - 1
        # NumPy sorts small integer types by radix.
        small = ranges.astype(np.min_scalar_type(ranges[-1]))
        return small, np.append(starts[opens_range], self.rows)


def _sorted_by_user(rows: NDArray[Any]) -> NDArray[Any]:
    # Sorting keys that end in the position is several times faster than a stable argsort.
    keys = rows["user"].astype(np.int64) << 32 | np.arange(len(rows))
    keys.sort()
    return rows.take(keys & 0xFFFFFFFF)


def _write(file: IO[bytes], start: int, rows: NDArray[Any]) -> None:
    file.seek(start * ROW.itemsize)
    file.write(rows.data)


def _read(file: IO[bytes], start: int, stop: int, size: int) -> Iterator[NDArray[Any]]:
    for first in range(start, stop, size):
        file.seek(first * ROW.itemsize)
        yield np.frombuffer(file.read(min(size, stop - first) * ROW.itemsize), ROW)
