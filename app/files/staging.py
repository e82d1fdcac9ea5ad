"""A file of ratings or events, checked from end to end before any of it is handed on.

Its rows wait on disk, with codes for their ids, so that memory does not grow with the file.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.files.cells import only
from app.files.ids import read_ids
from app.files.names import FileKind
from app.files.options import ReadOptions
from app.files.reading import SAMPLE_ROWS, Reading
from app.files.rows import File, Rows, open_rows
from app.files.scratch import scratch_folder
from app.files.table import Chunk
from app.files.times import TimeReader
from app.records import TYPE_OF_KIND, Feedback, Floats, Ints, Kind
from app.rules import NO_TIMESTAMP, canonical_movie_id

ROW = np.dtype([("user", "i4"), ("movie", "i4"), ("value", "f8"), ("time", "i8"), ("kind", "u1")])
ROWS_IN_MEMORY = 2**20

Part = tuple[pa.Array, pa.Array, NDArray[Any]]  # users, movies, and the rest of their rows
ReadValues = Callable[[Chunk, Reading], tuple[Floats, Ints]]  # ratings or counts, and kinds


class StagedFeedback:
    """A file's valid rows. Their keys are codes: positions in `user_ids` and `movie_ids`.

    With no ratings, `lowest` and `highest` are infinite, as the ends of an empty range.
    """

    def __init__(self, folder: Path, reading: Reading) -> None:
        self.reading, self.rows, self.lowest, self.highest = reading, 0, np.inf, -np.inf
        self.kinds = np.zeros(len(Kind), np.int64)  # how many rows there are of each
        self.user_ids: list[str] = []
        self.movie_ids: list[str] = []
        self._path, self._code_of_spelling = folder / "rows", np.empty(0, np.int32)

    def fill(self, parts: Iterator[Part]) -> None:
        """Codes go by first appearance."""
        known = [pa.nulls(0, pa.large_string())] * 2
        with self._path.open("wb") as file:
            # Encoding hashes all known ids again. Waiting for more rows keeps the work linear.
            while waiting := _at_least(parts, max(ROWS_IN_MEMORY // 4, 2 * sum(map(len, known)))):
                rows = np.concatenate([part[2].view(np.uint8) for part in waiting]).view(ROW)
                for at, role in enumerate(("user", "movie")):
                    ids = [known[at], *(pc.cast(part[at], pa.large_string()) for part in waiting)]
                    encoded = pa.chunked_array(ids).dictionary_encode().combine_chunks()
                    rows[role] = np.from_dlpack(encoded.indices)[len(known[at]) :]
                    known[at] = encoded.dictionary
                file.write(rows.data)
                ratings = rows["value"][rows["kind"] == Kind.RATING]
                self.lowest = float(ratings.min(initial=self.lowest))
                self.highest = float(ratings.max(initial=self.highest))
                self.kinds += np.bincount(rows["kind"], minlength=len(Kind))
        self.rows, self.user_ids = int(self.kinds.sum()), known[0].to_pylist()
        spellings, first = known[1].to_pylist(), dict[str, tuple[int, str]]()
        codes = [first.setdefault(canonical_movie_id(s), (len(first), s))[0] for s in spellings]
        self._code_of_spelling = np.array(codes, np.int32)
        self.movie_ids = [spelling for _, spelling in first.values()]

    def pieces(self) -> Iterator[Feedback]:
        """All rows, in the file's order."""
        return map(self._feedback, _read(self._path))

    def in_file_order(self) -> Feedback:
        return Feedback.join([*self.pieces()] or [self._feedback(np.empty(0, ROW))])

    def batches(self, size: int) -> Iterator[Feedback]:
        """Up to `size` rows at a time, by ascending user code; each user's rows keep their order.

        A user is split between batches only when theirs alone are too many.
        """
        for rows in (rows for path in self._dealt() for rows in _read(path)):
            # Sorting keys that end in the position is several times faster than a stable argsort.
            order = np.sort(rows["user"].astype(np.int64) << 32 | np.arange(len(rows))) & 0xFFFFFFFF
            piece = self._feedback(rows.take(order))
            while len(users := piece.user_keys):
                end = int(users.searchsorted(users[size])) or size if size < len(users) else size
                yield piece[:end]
                piece = piece[end:]

    def _dealt(self) -> list[Path]:
        """A file of rows for each range of users, which fits in memory or is one user."""
        if self.rows <= ROWS_IN_MEMORY:
            return [self._path]
        users, half = len(self.user_ids), ROWS_IN_MEMORY // 2
        counts = sum(np.bincount(rows["user"], minlength=users) for rows in _read(self._path))
        starts = np.cumsum(counts) - counts
        opens_range = (np.diff(starts // half, prepend=-1) > 0) | (counts > half)
        range_of_user = (opens_range.cumsum() - 1).astype(np.uint16)  # which NumPy sorts by radix
        paths = [self._path.with_name(str(number)) for number in range(opens_range.sum())]
        for rows in _read(self._path):
            ranges = range_of_user[rows["user"]]
            ends = np.bincount(ranges, minlength=len(paths)).cumsum()
            shares = np.split(rows.take(ranges.argsort(kind="stable")), ends[:-1])
            for path, share in zip(paths, shares, strict=True):
                with path.open("ab") as file:
                    file.write(share.data)
        return paths

    def _feedback(self, rows: NDArray[Any]) -> Feedback:
        users, *others = (rows[name].copy() for name in ("user", "value", "time", "kind"))
        return Feedback(users, self._code_of_spelling[rows["movie"]], *others)


@contextmanager
def stage(
    file: File, kind: FileKind, options: ReadOptions, read_values: ReadValues
) -> Iterator[StagedFeedback]:
    """Check a whole file, and keep its rows for as long as the context lasts."""
    with open_rows(file, kind, options) as rows, scratch_folder() as folder:
        (staged := StagedFeedback(folder, rows.reading)).fill(_parts(rows, read_values))
        pa.default_memory_pool().release_unused()  # or a server would keep it for good
        yield staged


def _parts(rows: Rows, read_values: ReadValues) -> Iterator[Part]:
    reading, times = rows.reading, TimeReader(rows.chunks, rows.options, rows.reading)
    for chunk in rows.checked():
        part = np.empty(len(chunk.lines), ROW)
        part["value"], part["kind"] = read_values(chunk, reading)
        users, movies = read_ids(chunk, "user", reading), read_ids(chunk, "movie", reading)
        part["time"] = times.read(chunk)
        for at in np.flatnonzero(kept := chunk.kept)[: SAMPLE_ROWS - len(reading.sample)]:
            reading.sample.append(_sample(users[at].as_py(), movies[at].as_py(), part[at]))
        yield only(users, kept), only(movies, kept), part if kept.all() else part[kept]


def _at_least(parts: Iterator[Part], rows: int) -> list[Part]:
    taken = []
    while rows > 0 and (part := next(parts, None)):
        taken.append(part)
        rows -= len(part[0])
    return taken


def _read(path: Path) -> Iterator[NDArray[Any]]:
    with path.open("rb") as file:
        while data := file.read(ROWS_IN_MEMORY * ROW.itemsize):
            yield np.frombuffer(data, ROW)


def _sample(user: str, movie: str, row: Any) -> dict[str, Any]:
    _, _, value, time, kind = row.item()
    when = None if time == NO_TIMESTAMP else f"{np.datetime64(time, 's')}Z"
    what = {"type": TYPE_OF_KIND[Kind(kind)], "count": int(value)} if kind else {"rating": value}
    return {"user": user, "movie": movie, **what, "time": when}
