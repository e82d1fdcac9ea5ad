"""The range that the bulk of the ratings lie in, which a few odd values cannot move."""

from typing import NamedTuple, Self

import numpy as np

from app.records import Floats, Ints

_ODD_SHARE = 0.005  # of the ratings, at each end
_LEAST_TO_TRIM = 20


class RatingRange(NamedTuple):
    low: float
    high: float

    @classmethod
    def of(cls, ratings: Floats) -> Self:
        return cls.of_tally(*tally(ratings))

    @classmethod
    def of_tally(cls, values: Floats, counts: Ints) -> Self:
        """From distinct values in ascending order. With none, five stars are assumed."""
        if not len(values):
            return cls(1.0, 5.0)
        at_most = counts.cumsum()
        odd = np.ceil(_ODD_SHARE * at_most[-1]) if at_most[-1] >= _LEAST_TO_TRIM else 0
        return cls(*values[np.searchsorted(at_most, [odd + 1, at_most[-1] - odd])].tolist())

    @property
    def like_threshold(self) -> float:
        """80% of the way from 0, or from a negative `low`, to `high`: 4 of 5, or 8 of 10."""
        floor = min(self.low, 0.0)
        return float(np.float32(floor + 0.8 * (self.high - floor)))

    @property
    def middle(self) -> float:
        """A rating below this is a dislike."""
        return (min(self.low, 0.0) + self.high) / 2


def tally(ratings: Floats) -> tuple[Floats, Ints]:
    """`numpy.unique` with counts, in parts, since it sorts a copy of what it is given."""
    parts = np.array_split(ratings, len(ratings) // 2**20 + 1)
    tallies = (np.unique(part, return_counts=True) for part in parts)
    values, counts = map(np.concatenate, zip(*tallies, strict=True))
    distinct, places = np.unique(values, return_inverse=True)
    return distinct, np.bincount(places, counts).astype(np.int64)
