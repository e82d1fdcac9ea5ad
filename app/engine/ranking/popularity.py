"""How many people liked each movie, ever or since some time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.delta import Layers
from app.engine.data.matrix import RatingMatrix
from app.engine.jit import kernel
from app.records import Ints


def liked_threshold(low: float, high: float) -> float:
    """80% of the way from 0, or from a negative lowest rating, to the highest: 4 of 5, 8 of 10."""
    floor = min(low, 0.0)
    return float(np.float32(floor + 0.8 * (high - floor)))


@dataclass(frozen=True)
class Likes:
    """Movie row `m` was liked at `times[starts[m]:starts[m + 1]]`, in ascending order."""

    STORED_AS = ("threshold", "starts", "times")

    threshold: float
    starts: Ints  # int64 (movies + 1,)
    times: Ints  # uint32 (likes,)

    @classmethod
    def of(cls, matrix: RatingMatrix, threshold: float) -> Self:
        liked = matrix.values >= threshold
        events = matrix.movie_rows[liked].astype(np.int64)
        events <<= 32
        events |= matrix.times[liked]
        events.sort()
        starts = np.searchsorted(events, np.arange(matrix.movies + 1) << 32)
        return cls(threshold, starts, events.astype(np.uint32))

    def counts(self, feedback: CurrentFeedback, since: int | None) -> Ints:
        """The likes among the current ratings, by movie key."""
        counts = np.zeros_like(feedback.movie_counts())
        since = min(max(int(since or 0), 0), 1 << 32)
        counts[feedback.base.movie_keys] = _count_base(self.starts, self.times, since)
        _count_changes(feedback.layers, self.threshold, since, counts)
        return counts


@kernel
def _count_base(starts: Ints, times: Ints, since: int) -> Ints:
    counts = np.empty(len(starts) - 1, np.int32)
    for movie in range(len(counts)):
        start, stop = starts[movie], starts[movie + 1]
        while since and start < stop:
            middle = (start + stop) >> 1
            start, stop = (middle + 1, stop) if times[middle] < since else (start, middle)
        counts[movie] = starts[movie + 1] - start
    return counts


@kernel
def _count_changes(layers: Layers, threshold: float, since: int, counts: Ints) -> None:
    for layer in layers:
        for change in layer:
            counts[change["partner"]] += change["value"] >= threshold and change["time"] >= since
            was_liked = change["old_value"] >= threshold and change["old_time"] >= since
            counts[change["partner"]] -= was_liked
