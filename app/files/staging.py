"""A file of ratings or events, checked from end to end before any of it is handed on."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from app.files import columns
from app.files.arrays import from_mask
from app.files.formats import open_table
from app.files.ids import read_ids
from app.files.options import ReadOptions
from app.files.prefetch import prefetched
from app.files.reading import SAMPLE_ROWS, Reading
from app.files.scratch import full_folder_explained
from app.files.spool import ROW, Spool
from app.files.table import Chunk, Fault, valid_rows
from app.files.times import TimeReader
from app.records import TYPE_OF_KIND, Feedback, Floats, Ints, Kind
from app.rules import NO_TIMESTAMP, canonical_movie_id

LEFT_OUT = -1


class Values(NamedTuple):
    """What the rows of a chunk say, beside who, what and when."""

    values: Floats
    kinds: Ints  # int8: a `Kind`, or LEFT_OUT for a row that the caller does not want
    faults: list[Fault]


class StagedFeedback:
    """A file's valid rows. Their keys are codes: positions in `user_ids` and `movie_ids`.

    With no rows, `lowest` and `highest` are infinite, as the ends of an empty range.
    """

    def __init__(self, spool: Spool, lowest: float, highest: float, reading: Reading) -> None:
        self.rows, self.lowest, self.highest, self.reading = spool.rows, lowest, highest, reading
        self.kinds: list[int] = spool.kinds.tolist()  # how many rows there are of each
        self.user_ids: list[str] = spool.users.ids.to_pylist()
        self.movie_ids: list[str] = []
        self._spool = spool
        code_of: dict[str, int] = {}
        codes = []
        for spelling in spool.movies.ids.to_pylist():
            codes.append(code_of.setdefault(canonical_movie_id(spelling), len(code_of)))
            if len(code_of) > len(self.movie_ids):
                self.movie_ids.append(spelling)
        self._code_of_spelling = np.array(codes, np.int32)

    def in_file_order(self) -> Feedback:
        """All rows at once."""
        pieces = [self._feedback(rows) for rows in self._spool.in_file_order()]
        return Feedback.join(pieces or [self._feedback(np.empty(0, ROW))])

    def batches(self, rows: int) -> Iterator[Feedback]:
        """Up to `rows` at a time, by ascending user code; each user's rows keep their order.

        A user is split between batches only when theirs alone are too many.
        """
        for piece in map(self._feedback, self._spool.by_user()):
            while len(piece):
                users = piece.user_keys
                end = int(users.searchsorted(users[rows])) or rows if rows < len(users) else rows
                yield piece[:end]
                piece = piece[end:]

    def _feedback(self, rows: NDArray[Any]) -> Feedback:
        movies = self._code_of_spelling[rows["movie"]]
        users, *others = (rows[name].copy() for name in ("user", "value", "time", "kind"))
        return Feedback(users, movies, *others)


@contextmanager
def stage(
    path: Path,
    table: columns.Kind,
    options: ReadOptions,
    read_values: Callable[[Chunk, Reading], Values],
    on_progress: Callable[[float], None] | None,
) -> Iterator[StagedFeedback]:
    """Check and spool a whole file.

    `on_progress` is told the share of the file that has been read, from 0 to 1.
    """
    with full_folder_explained(), TemporaryFile(prefix="matinee-") as file:
        spool, lowest, highest, left_out = Spool(file), np.inf, -np.inf, 0
        with open_table(path, table, options) as (chunks, reading), ExitStack() as stack:
            time_reader = TimeReader(chunks, options, reading)
            for chunk in stack.enter_context(prefetched(chunks())):
                users, user_faults = read_ids(chunk.columns["user"], "user", reading)
                movies, movie_faults = read_ids(chunk.columns["movie"], "movie", reading)
                values, kinds, value_faults = read_values(chunk, reading)
                times, time_faults = time_reader.read(chunk)
                wanted = kinds != LEFT_OUT
                faults = user_faults + movie_faults + value_faults + time_faults
                faults = [fault._replace(rows=fault.rows & wanted) for fault in faults]
                valid = valid_rows(chunk, faults, reading, options.skip_invalid) & wanted
                left_out += int((~wanted).sum())
                if not valid.all():
                    users, movies = users.filter(from_mask(valid)), movies.filter(from_mask(valid))
                    values, times, kinds = values[valid], times[valid], kinds[valid]
                for row in range(min(len(values), SAMPLE_ROWS - len(reading.sample))):
                    ids = users[row].as_py(), movies[row].as_py()
                    rest = values[row].item(), times[row].item(), kinds[row].item()
                    reading.sample.append(_sample(*ids, *rest))
                spool.add(users, movies, values, times, kinds)
                lowest, highest = values.min(initial=lowest), values.max(initial=highest)
                if on_progress:
                    on_progress(chunk.progress)
        spool.flush()
        if left_out:
            reading.note(f"Rows that --types leaves out: {left_out:,}.")
        pa.default_memory_pool().release_unused()  # or a server would keep it for good
        yield StagedFeedback(spool, float(lowest), float(highest), reading)


def _sample(user: str, movie: str, value: float, time: int, kind: int) -> dict[str, Any]:
    when = (
        None if time == NO_TIMESTAMP else f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ}"
    )
    what = {"type": TYPE_OF_KIND[Kind(kind)], "count": int(value)} if kind else {"rating": value}
    return {"user": user, "movie": movie, **what, "time": when}
