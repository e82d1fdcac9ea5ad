"""Predicted ratings, for one pair of a user and a movie or for many."""

import math
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.engine.data.activity import ABSENCE_SECONDS, latest_first
from app.engine.data.row_table import look_up, look_up_one
from app.engine.jit import kernel
from app.engine.rating import drift
from app.engine.rating.drift import Lately, Moment
from app.engine.rating.factors import deviations_of_pairs, deviations_of_rows
from app.engine.rating.fold_in import FactorRow
from app.engine.serving.profiles import OUTCOMES, SOURCES, Profiles
from app.records import Feedback, Floats, Ints, Mask


class Prediction(NamedTuple):
    rating: float
    std: float
    source: str


class Predictions(NamedTuple):
    ratings: Floats  # NaN for a cold pair
    stds: Floats
    sources: NDArray[np.object_]  # text: a source, or for a cold pair the code of its error
    cold: Mask


class Predictor:
    """`at` is always the time of the request, in epoch seconds."""

    def __init__(self, profiles: Profiles) -> None:
        self.profiles = profiles

    def predict(self, user_key: int, movie_key: int, at: int, fallback: bool = False) -> Prediction:
        profiles = self.profiles
        factors = profiles.rating.factors
        user, user_source, latest = profiles.user(user_key, fallback)
        assert user
        movie, movie_source = profiles.movie(movie_key, fallback)
        moment, movie_drift = (factors.mean + user.bias, 1.0, 0.0), 0.0
        if at - latest < ABSENCE_SECONDS:
            moment = self.moment(user, profiles.feedback.of_user(user_key), at)
            movie_drift = self.movie_drifts.item(look_up_one(profiles.model.movie_table, movie_key))
        pair = user.vector, movie.bias, movie.vector
        rating = drift.rating_of_pair(*moment, *pair, movie_drift, factors.low, factors.high)
        std = math.sqrt(user.noise * movie.noise + user.variance + movie.variance)
        if user_source is not movie_source:
            movie_source = max(user_source, movie_source, key=SOURCES.index)
        return Prediction(rating, std, movie_source)

    def predict_many(
        self, user_keys: Ints, movie_keys: Ints, at: int, fallback: bool = False
    ) -> Predictions:
        """`predict` for each pair, to the last digit. A cold pair fails no other."""
        profiles, factors = self.profiles, self.profiles.rating.factors
        user_keys, movie_keys = np.asarray(user_keys, np.int64), np.asarray(movie_keys, np.int64)
        user_rows, latest = profiles.trained_users(user_keys)
        users, user_outcomes = profiles.users(user_keys, user_rows, fallback)
        movies, movie_outcomes = profiles.movies(movie_keys, fallback)
        moments, movie_drifts = np.zeros((len(user_keys), 3)), np.zeros(len(user_keys), np.float32)
        moments[:, 0], moments[:, 1] = users.biases.astype(float) + factors.mean, 1
        if len(active := np.flatnonzero(at - latest < ABSENCE_SECONDS)):
            keys, firsts, which = np.unique(user_keys[active], True, True)
            rows = (FactorRow.at(users, first) for first in active[firsts].tolist())
            own_feedback = map(profiles.feedback.of_user, keys.tolist())
            moments[active] = np.array([*map(self.moment, rows, own_feedback, repeat(at))])[which]
            movie_drifts = self.movie_drifts[look_up(profiles.model.movie_table, movie_keys)]
        own = deviations_of_pairs(users.vectors, movies.biases, movies.vectors)
        ratings = drift.ratings_at(moments, own, movie_drifts, factors.low, factors.high)
        stds = np.sqrt(users.noise.astype(float) * movies.noise + users.variance + movies.variance)
        outcomes = np.maximum(user_outcomes, movie_outcomes)
        cold = outcomes >= len(SOURCES)
        ratings[cold] = stds[cold] = np.nan
        return Predictions(ratings.astype(float), stds, np.array(OUTCOMES, object)[outcomes], cold)

    def takes_work(self, user_keys: Ints, movie_keys: Ints, at: int) -> Mask:
        """Which pairs may need a fold-in or a drift of their own. The rest are only looked up."""
        profiles = self.profiles
        rows, latest = profiles.trained_users(user_keys)
        users = (rows < 0) | (at - latest < ABSENCE_SECONDS)
        users[1:] &= user_keys[1:] != user_keys[:-1]  # a run of one user's pairs shares the work
        movies = profiles.trained_movies(movie_keys) < 0
        costly: Mask = users & (user_keys >= 0) | movies & (movie_keys >= 0)
        return costly

    def deviations(self, user: FactorRow, rows: Ints) -> Floats:
        """Movie bias + user · movie, for movie rows that include the new ones. -1 gives 0."""
        own, new = self.profiles.rating.factors.movies, self.profiles.new_items.factors
        return deviations_of_rows(
            user.vector, own.biases, own.vectors, new.biases, new.vectors, rows
        )

    def ratings(self, user: FactorRow | None, moment: Moment | None, keys: Ints) -> Floats:
        """What `predict` gives with a fallback, for the movies that have these keys."""
        assert user
        assert moment
        profiles, factors = self.profiles, self.profiles.rating.factors
        tables = profiles.new_items.all_rows, profiles.feedback.movie_counts()
        rows, are_all_placed = _rows_with_feedback(*tables, keys)
        deviations = drifts = self.deviations(user, rows)
        if not are_all_placed:
            deviations[rows < 0] = profiles.descriptions.deviations(user.vector, keys[rows < 0])
        if moment.movie_weight:
            drifts = self.movie_drifts.take(look_up(profiles.model.movie_table, keys))
        return drift.ratings_at(np.array([moment]), deviations, drifts, factors.low, factors.high)

    @property
    def typical(self) -> tuple[FactorRow, Moment]:
        """A user of whom nothing is known."""
        rating = self.profiles.rating
        user = rating.user_prior.typical
        return user, Moment(rating.factors.mean + user.bias)

    def moment(self, user: FactorRow, feedback: Feedback | None, at: int) -> Moment:
        """For a user with this feedback. None will do where all of it is long ago."""
        rating = self.profiles.rating
        offset, lately = rating.factors.mean + user.bias, None
        if feedback is not None:
            lately = self.lately(user, feedback, at)
        return rating.drift.moment(offset, lately) if lately else Moment(offset)

    def lately(self, user: FactorRow, feedback: Feedback, at: int) -> Lately | None:
        profiles = self.profiles
        ratings = feedback.ratings() if feedback.kinds.any() else feedback
        latest = latest_first(ratings.times, drift.MOST_RATINGS)
        rows = look_up(profiles.new_items.all_rows, ratings.movie_keys[latest])
        deviations = self.deviations(user, rows)
        errors = ratings.values[latest] - deviations - (profiles.rating.factors.mean + user.bias)
        spread = profiles.model.ranker.horizons.spread
        return Lately.of(
            errors, deviations, ratings.times[latest], len(ratings), user.bias, spread, at
        )

    @cached_property
    def movie_drifts(self) -> Floats:
        """By the model's own rows, with a last 0 for any other movie."""
        profiles = self.profiles
        factors, feedback = profiles.rating.factors, profiles.feedback
        users = feedback.user_table, factors.users.biases
        movies = profiles.model.movie_table, factors.movies.biases
        return drift.movie_drifts(feedback.recent.window, factors.mean, *users, *movies)


@kernel
def _rows_with_feedback(table: Ints, counts: Ints, keys: Ints) -> tuple[Ints, bool]:
    """The row of each movie that has both a row and feedback, or else −1; and whether all have."""
    rows, have_all = np.empty(len(keys), np.int32), True
    for at, key in enumerate(keys):
        has_feedback = key < min(len(table), len(counts)) and counts[key] > 0
        rows[at] = table[key] if has_feedback else -1
        have_all &= rows[at] >= 0
    return rows, have_all
