"""What people were watching when, and which movies are too new for their counts to be fair."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.data.matrix import RatingMatrix
from app.records import Floats, Ints

_PERIODS = 64  # with equal numbers of ratings
_PERIODS_BACK, _PERIODS_AHEAD = 1.5, 4.0  # how far a period's trend looks
_MARKS_A_PERIOD = 16
_SAMPLE = 1_000_000
_FAIR_EXPOSURE = 0.02  # the share of all ratings after which a movie is no longer new
_DOUBT = 3  # ratings; one early rating is no sign of a hit
_HIT_RANK = 10  # no movie is lifted past the count of the one in this place


@dataclass(frozen=True)
class Trends:
    STORED_AS = ("marks", "shares", "hit_count")

    marks: Ints  # uint32: the times that cut all ratings into equal parts
    shares: Floats  # float32 (periods, head) each movie's share of the ratings around a period
    hit_count: float

    @classmethod
    def fit(cls, matrix: RatingMatrix, head: Ints) -> Self:
        times = np.sort(matrix.times[:: len(matrix) // _SAMPLE + 1])
        parts = _PERIODS * _MARKS_A_PERIOD
        marks = times[np.arange(1, parts + 1) * (len(times) - 1) // parts]
        ends = _period_ends(marks)
        periods, places = len(ends) + 1, np.full(matrix.movies, len(head))
        places[head] = np.arange(len(head))
        counts = np.zeros((periods, len(head) + 1))  # the last column is all the other movies
        for starts in matrix.block_starts():
            sizes, block = np.diff(starts), slice(starts[0], starts[-1])
            cells = np.searchsorted(ends, matrix.times[block]) * counts.shape[1]
            cells += places[matrix.movie_rows[block]]
            # Someone who rates a thousand movies in an evening makes no trend.
            counts += np.bincount(cells, np.repeat(sizes**-0.5, sizes), counts.size).reshape(
                counts.shape
            )
        ahead = np.arange(periods) - np.arange(periods)[:, None]
        around = np.exp(np.minimum(-ahead / _PERIODS_AHEAD, ahead / _PERIODS_BACK)) @ counts
        shares = (around[:, :-1] / around.sum(axis=1, keepdims=True)).astype(np.float32)
        return cls(marks, shares, float(np.sort(matrix.movie_counts())[-_HIT_RANK:][0]))

    def period_ends(self) -> Ints:
        """The last time in each period but the final one, ascending."""
        return _period_ends(self.marks)

    def boosts(self, counts: Ints, first_times: Ints) -> Floats:
        """A factor for the interest in each movie, above 1 for one that arrived only lately.

        Few have rated a new movie because few have had the chance, so it is judged by its rate.
        """
        exposure = 1 - np.searchsorted(self.marks, first_times) / len(self.marks)
        boosts = (counts + _DOUBT) / (counts * exposure / _FAIR_EXPOSURE + _DOUBT)
        return np.maximum(np.minimum(boosts, self.hit_count / counts), 1).astype(np.float32)


def _period_ends(marks: Ints) -> Ints:
    return np.unique(marks[_MARKS_A_PERIOD - 1 :: _MARKS_A_PERIOD])[:-1]
