"""How much each movie has been liked, ever or since some time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.data.delta import Layer
from app.engine.data.interactions import WHOLE_LIKE, liking
from app.engine.data.matrix import FeedbackMatrix
from app.engine.jit import kernel
from app.records import Floats, Ints


@dataclass(frozen=True)
class LikeTimes:
    """When the movies of a matrix were liked, as CSR rows of ascending times.

    Each movie has a row for each worth of a like, from one quarter to four.
    """

    STORED_AS = ("starts", "times")

    starts: Ints  # int64 (movies × 4 + 1,)
    times: Ints  # uint32

    @classmethod
    def of(cls, interactions: FeedbackMatrix, threshold: float) -> Self:
        quarters = likings(interactions.kinds, interactions.values, threshold)
        liked = quarters > 0
        keyed = interactions.movie_rows[liked].astype(np.int64)
        keyed *= WHOLE_LIKE
        keyed += quarters[liked] - 1
        keyed <<= 32
        keyed |= interactions.times[liked]
        keyed.sort()
        starts = np.searchsorted(keyed, np.arange(interactions.movies * WHOLE_LIKE + 1) << 32)
        return cls(starts, keyed.astype(np.uint32))

    def quarters_since(self, time: int) -> Ints:
        """By movie row."""
        return _count_since(self.starts, self.times, time)


@kernel
def likings(kinds: Ints, values: Floats, threshold: float) -> Ints:
    quarters = np.empty(len(kinds), np.uint8)
    for at in range(len(kinds)):
        quarters[at] = liking(kinds[at], values[at], threshold)
    return quarters


@kernel
def add_likes(changes: Layer, threshold: float, since: int, quarters: Ints) -> None:
    """Bring `quarters`, by movie key, up to date with some changes to interactions."""
    for one in changes:
        new = liking(one["kind"], one["value"], threshold) * (one["time"] >= since)
        old = liking(one["old_kind"], one["old_value"], threshold) * (one["old_time"] >= since)
        quarters[one["partner"]] += new - old


@kernel
def _count_since(starts: Ints, times: Ints, since: int) -> Ints:
    quarters = np.zeros((len(starts) - 1) // WHOLE_LIKE, np.int32)
    for row in range(len(starts) - 1):
        start, stop = starts[row], starts[row + 1]
        while start < stop:
            middle = (start + stop) >> 1
            start, stop = (middle + 1, stop) if times[middle] < since else (start, middle)
        quarters[row // WHOLE_LIKE] += (starts[row + 1] - start) * (row % WHOLE_LIKE + 1)
    return quarters
