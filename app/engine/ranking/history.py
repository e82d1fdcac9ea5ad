"""One user's interactions, weighted for each horizon over which the signals sum them."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from app.engine.data.activity import ABSENCE_SECONDS, SESSION_SECONDS, decays, latest_first
from app.engine.data.rating_range import RatingRange
from app.engine.jit import kernel
from app.records import Feedback, Floats, Ints, Kind

MOST_INTERACTIONS = 1_000  # the latest so many say as much as all
_MOST_DISMISSALS = 200


class Horizon(IntEnum):
    LAST = 0  # the last one or two
    LATELY = 1  # the last several
    RECENT = 2  # the last few dozen
    EVER = 3
    DISLIKED = 4  # dismissals and very low ratings, which count in none of the others


# What the weights of the signals may depend on. The first is always 1.
CONTEXTS = ("always", "in_session", "returning", "log_length")

_HALF_LIVES = (0.5, 3.0, 20.0, np.inf)  # in interactions
_LEAST_SHARES = np.array([0.015, 0.015, 0.004, 0])  # of a horizon's weight; less is left out
_LIKING = 0.45  # the extra weight of a rating for each standard deviation above the mean
_TYPICAL_LENGTH = 20
# How much one interaction says of a taste, by kind.
_WORTH = {Kind.VIEW: 0.4, Kind.SAVE: 0.7, Kind.LIKE: 1.3, Kind.DISMISS: 0.1}
WORTH = np.array([_WORTH.get(kind, 1.0) for kind in Kind], np.float32)


class History(NamedTuple):
    interactions: Feedback  # all of them, in order of movie key
    positions: Ints  # in `interactions`, of the latest, from which the rest is made; latest first
    keys: Ints  # of their movies
    rows: Ints  # int32 movie rows, with -1 for a movie that has none
    weights: Floats  # float32 (horizons, positions)
    lengths: Ints  # for each horizon, how many of the first have any weight
    context: Floats  # float32, a value for each of `CONTEXTS`
    at: int  # the time of the request


@dataclass(frozen=True)
class Horizons:
    STORED_AS = ("half_lives", "mean", "spread")

    half_lives: Floats
    mean: float  # of all ratings
    spread: float  # their standard deviation

    @classmethod
    def fit(cls, ratings: Floats, bulk: RatingRange) -> Self:
        some = ratings[:: len(ratings) // 1_000_000 + 1] if len(ratings) else np.array(bulk)
        some = some.clip(*bulk).astype(float)
        return cls(np.minimum(_HALF_LIVES, 1e9), float(some.mean()), float(some.std()) or 1.0)

    def history(
        self, interactions: Feedback, movie_table: Ints, bulk: RatingRange, at: int
    ) -> History:
        positions = latest_first(interactions.times, len(interactions))
        if len(positions) > MOST_INTERACTIONS:  # a flood of dismissals must not push a taste out
            is_dismissal = interactions.kinds[positions] == Kind.DISMISS
            is_kept = ~is_dismissal | (is_dismissal.cumsum() <= _MOST_DISMISSALS)
            positions = positions[is_kept][:MOST_INTERACTIONS]
        columns = interactions.movie_keys, interactions.values, interactions.times
        floor = min(bulk.low, 0.0)
        scale = self.mean, self.spread, bulk.middle, (bulk.high - floor) * 0.3 or 1.0
        weighed = _weigh(
            positions, *columns, interactions.kinds, movie_table, self.half_lives, scale, at
        )
        return History(
            interactions, positions, interactions.movie_keys.take(positions), *weighed, at
        )


@kernel
def _weigh(
    positions: Ints,
    keys: Ints,
    values: Floats,
    all_times: Ints,
    kinds: Ints,
    movie_table: Ints,
    half_lives: Floats,
    scale: tuple[float, float, float, float],
    at: int,
) -> tuple[Ints, Floats, Ints, Floats]:
    mean, spread, middle, full_dislike = scale
    size = len(positions)
    rows, times = np.empty(size, np.int32), np.empty(size, np.uint32)
    worths, weights = np.empty(size, np.float32), np.empty((len(half_lives) + 1, size), np.float32)
    lengths, disliked = np.empty(len(weights), np.int64), len(half_lives)
    lengths[disliked] = 0
    for i in range(size):
        key, value, kind = keys[positions[i]], values[positions[i]], kinds[positions[i]]
        rows[i] = movie_table[key] if key < len(movie_table) else -1
        times[i], dislike = all_times[positions[i]], 1.0 * (kind == Kind.DISMISS)
        if kind == Kind.RATING:
            dislike = min(max((middle - value) / full_dislike, 0.0), 1.0)
            worths[i] = min(max(1 + _LIKING * (value - mean) / spread, 0.0), 2.0) * (1 - dislike)
        else:  # doing a thing again adds to it, but by less than half in all
            worths[i] = WORTH[kind] * (1.5 - 0.5 / max(value, 1)) * (1 - dislike)
        weights[disliked, i] = dislike
        lengths[disliked] = i + 1 if dislike else lengths[disliked]

    idle = at - np.int64(times[0]) if size else ABSENCE_SECONDS
    is_returning = idle >= ABSENCE_SECONDS
    for horizon in range(len(half_lives)):
        # After an absence, the last action says no more than any other.
        decay = decays(times, half_lives[-1 if is_returning and horizon < 2 else horizon])
        total = squares = np.float32(0)
        for i in range(size):
            total, squares = total + decay[i], squares + decay[i] * decay[i]
        length, unit = 0, np.float32(squares**-0.5)
        least = np.float32(_LEAST_SHARES[horizon] * total)
        for i in range(size):
            weights[horizon, i] = worths[i] * decay[i] * unit * np.float32(decay[i] >= least)
            length += decay[i] >= least
        lengths[horizon] = length
        for i in range(size if horizon == Horizon.LATELY else 0):
            weights[disliked, i] *= decay[i] / total + 1 / size  # a fresh dislike counts the most

    context = np.empty(len(CONTEXTS), np.float32)
    context[0], context[1], context[2] = 1, idle < SESSION_SECONDS, is_returning
    context[3] = np.log(max(size, 1) / _TYPICAL_LENGTH) / 2
    return rows, weights, lengths, context
