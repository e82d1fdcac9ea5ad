"""Drift: how a user has been rating lately, and how a movie has lately been rated.

Someone who has just given three movies more than was predicted will likely do so again (Koren,
"Collaborative Filtering with Temporal Dynamics", 2009). The correction is linear in their latest
errors, and its weights are a ridge regression on the replay of a retrain's check.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from app.engine.data.activity import ABSENCE_SECONDS, SESSION_SECONDS, decays
from app.engine.data.delta import Layer
from app.engine.jit import kernel
from app.engine.linalg import ridge_regression
from app.engine.rating.factors import deviation
from app.records import Floats, Ints, Kind

MOST_RATINGS = 64  # of a user's latest
_OFFSETS = 9  # so many terms move all of a user's predictions alike
_TERMS = _OFFSETS + 3  # and then two for the slope, and one for the movie
# The weights until a store's own ratings say otherwise: for all, and what a session adds to them.
_STARTING_WEIGHTS = np.array(
    [
        [0.07, 0.02, -0.01, 0.14, 0.02, 0.0, 0.1, -0.02, 0.05, 0.01, 0.11, 0.13],
        [0.0, 0.11, 0.17, 0.06, -0.01, 0.09, 0.04, -0.01, -0.11, -0.09, 0.15, 0.29],
    ]
).ravel()
_PENALTY = 400.0  # in ratings
_MOVIE_HALF_LIFE, _MOVIE_PRIOR_RATINGS = 2_500.0, 5.0
_NEW_USER_WEIGHT = 0.3  # their bias is not known, so their errors say less of a movie


class Moment(NamedTuple):
    """rating = offset + slope × (movie bias + user · movie) + movie_weight × the movie's drift"""

    offset: float
    slope: float = 1.0
    movie_weight: float = 0.0


class Lately(NamedTuple):
    """What a user's latest ratings say."""

    in_session: bool
    errors: Floats  # means of the errors under several decays, a constant, and their own bias
    centre: float  # the mean of movie bias + user · movie
    slope: float  # how the errors have risen with that

    @classmethod
    def of(
        cls,
        errors: Floats,
        deviations: Floats,
        times: Ints,
        count: int,
        bias: float,
        spread: float,
        at: int,
    ) -> Self | None:
        """From the latest of `count` ratings, latest first. None if they are too long ago."""
        if not len(times) or (idle := at - times.item(0)) >= ABSENCE_SECONDS:
            return None
        return cls(
            idle < SESSION_SECONDS, *_summarise(errors, deviations, times, count, bias, spread)
        )

    def terms(self, own: float, movie_drift: float) -> Floats:
        """A row of the regression, for one movie."""
        apart = own - self.centre
        terms = np.append(self.errors, [apart, apart * self.slope, movie_drift])
        return np.append(terms, terms * self.in_session)


@dataclass(frozen=True)
class Drift:
    STORED_AS = ("weights",)

    weights: Floats  # (2, terms): for any user who has rated lately, and in all within a session

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros((2, _TERMS)))

    @classmethod
    def fit(cls, terms: Floats, errors: Floats, spread: float) -> Self:
        """From rows of `Lately.terms`, and the error that followed each."""
        if not len(errors):
            return cls.none()
        penalty, ones = _PENALTY * spread**2, np.ones(len(errors))
        left = errors - terms @ _STARTING_WEIGHTS
        change = ridge_regression(terms, left, ones, penalty, has_intercept=False)
        return cls((_STARTING_WEIGHTS + change).reshape(2, _TERMS).cumsum(axis=0))

    def corrections(self, terms: Floats) -> Floats:
        """For rows of `Lately.terms`."""
        return terms @ np.diff(self.weights, axis=0, prepend=0).ravel()

    def moment(self, offset: float, lately: Lately) -> Moment:
        weights = self.weights[int(lately.in_session)]
        own, by_errors, movie_weight = weights[_OFFSETS:].tolist()
        slope = own + by_errors * lately.slope
        offset += float(weights[:_OFFSETS] @ lately.errors) - slope * lately.centre
        return Moment(offset, 1 + slope, movie_weight)


@kernel
def rating_at(
    offset: float,
    slope: float,
    movie_weight: float,
    own: float,
    movie_drift: float,
    low: float,
    high: float,
) -> float:
    """A `Moment`'s formula, rounded to float32 so that every caller gets the very same number."""
    rating = offset + slope * own + movie_weight * movie_drift
    return np.float32(min(max(rating, low), high))  # type: ignore[return-value]


@kernel
def rating_of_pair(
    offset: float,
    slope: float,
    movie_weight: float,
    user: Floats,
    bias: float,
    movie: Floats,
    movie_drift: float,
    low: float,
    high: float,
) -> float:
    own = np.float64(deviation(user, bias, movie))
    return rating_at(offset, slope, movie_weight, own, movie_drift, low, high)


@kernel
def ratings_at(
    moments: Floats, deviations: Floats, movie_drifts: Floats, low: float, high: float
) -> Floats:
    """`moments` is (pairs, 3), or (1, 3) if they all have the same."""
    ratings = np.empty(len(deviations), np.float32)
    for i in range(len(ratings)):
        at = min(i, len(moments) - 1)
        offset, slope, movie_weight = moments[at, 0], moments[at, 1], moments[at, 2]
        own, drift = np.float64(deviations[i]), np.float64(movie_drifts[i])
        ratings[i] = rating_at(offset, slope, movie_weight, own, drift, low, high)
    return ratings


@kernel
def movie_drifts(
    window: Layer,
    mean: float,
    user_table: Ints,
    user_biases: Floats,
    movie_table: Ints,
    movie_biases: Floats,
) -> Floats:
    """Each trained movie's shrunk mean error in the store's latest interactions, and a last 0."""
    sums = np.zeros((len(movie_biases) + 1, 2), np.float32)
    decay, ratio = 1.0, 0.5 ** (1 / _MOVIE_HALF_LIFE)
    for at in range(len(window) - 1, -1, -1):
        one = window[at]
        movie = movie_table[min(one["partner"], len(movie_table) - 1)]
        if movie >= 0 and one["kind"] == Kind.RATING:
            user = user_table[min(one["key"], len(user_table) - 1)]
            bias, weight = (
                (user_biases[user], decay) if user >= 0 else (0, decay * _NEW_USER_WEIGHT)
            )
            sums[movie, 0] += weight * (one["value"] - mean - bias - movie_biases[movie])
            sums[movie, 1] += weight
        decay *= ratio
    drifts = np.empty(len(sums), np.float32)
    for movie in range(len(sums)):
        drifts[movie] = sums[movie, 0] / (sums[movie, 1] + _MOVIE_PRIOR_RATINGS)
    return drifts


@kernel
def _summarise(
    errors: Floats, deviations: Floats, times: Ints, count: int, bias: float, spread: float
) -> tuple[Floats, float, float]:
    means = np.empty(_OFFSETS)
    for term, half_life in enumerate((0.7, 3.0, 15.0)):
        means[term] = _mean(errors, decays(times, half_life), 0.3)
    for term, seconds in enumerate((60.0, 3_600.0)):
        weights = np.empty(len(times), np.float32)
        for i in range(len(times)):
            weights[i] = 0.5 ** ((times[0] - times[i]) / seconds)
        means[3 + term] = _mean(errors, weights, 1.0)
    # The longer a history, the less of its latest errors the user's own factors have absorbed.
    length = np.log(count / 50) / 2
    means[5], means[6], means[7], means[8] = means[1] * length, means[4] * length, spread, bias

    weights = decays(times, 10.0)
    middle, covariance, variance = _mean(deviations, weights, 0.0), 0.0, 3 * spread**2
    for i in range(len(times)):
        covariance += weights[i] * errors[i] * (deviations[i] - middle)
        variance += weights[i] * (deviations[i] - middle) ** 2
    return means, _mean(deviations, decays(times, 3.0), 0.0), covariance / variance


@kernel
def _mean(values: Floats, weights: Floats, prior_weight: float) -> float:
    total, weight = 0.0, prior_weight
    for i in range(len(values)):
        total, weight = total + weights[i] * values[i], weight + weights[i]
    return total / weight
