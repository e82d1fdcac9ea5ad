"""Predicted ratings, for one pair of a user and a movie or for many."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.engine.rating.factors import predicted_rating, predicted_ratings
from app.engine.serving.profiles import OUTCOMES, SOURCES, Profiles
from app.records import Floats, Ints, Mask


class Prediction(NamedTuple):
    rating: float
    std: float
    source: str


class Predictions(NamedTuple):
    ratings: Floats  # NaN for a cold pair
    stds: Floats
    sources: NDArray[np.object_]  # text: a source, or for a cold pair the code of its error
    cold: Mask


class Predictor(NamedTuple):
    profiles: Profiles

    def predict(self, user_key: int, movie_key: int, fallback: bool = False) -> Prediction:
        user, user_source = self.profiles.user(user_key, fallback)
        movie, movie_source = self.profiles.movie(movie_key, fallback)
        factors = self.profiles.model.factors
        offset, low, high = factors.mean + user.bias, factors.low, factors.high
        rating = predicted_rating(offset, low, high, user.vector, movie.bias, movie.vector)
        std = math.sqrt(user.noise * movie.noise + user.variance + movie.variance)
        if user_source is not movie_source:
            movie_source = max(user_source, movie_source, key=SOURCES.index)
        return Prediction(rating, std, movie_source)

    def predict_many(
        self, user_keys: Ints, movie_keys: Ints, fallback: bool = False
    ) -> Predictions:
        """`predict` for each pair, to the last digit. A cold pair fails no other."""
        users, user_outcomes = self.profiles.users(np.asarray(user_keys, np.int64), fallback)
        movies, movie_outcomes = self.profiles.movies(np.asarray(movie_keys, np.int64), fallback)
        factors, outcomes = self.profiles.model.factors, np.maximum(user_outcomes, movie_outcomes)
        offsets, low, high = users.biases.astype(float) + factors.mean, factors.low, factors.high
        ratings = predicted_ratings(
            offsets, low, high, users.vectors, movies.biases, movies.vectors
        )
        stds = np.sqrt(users.noise.astype(float) * movies.noise + users.variance + movies.variance)
        cold = outcomes >= len(SOURCES)
        ratings[cold] = stds[cold] = np.nan
        return Predictions(ratings.astype(float), stds, np.array(OUTCOMES, object)[outcomes], cold)
