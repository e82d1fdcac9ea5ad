"""The error of the running mean of the sweeps, on some known ratings."""

import numpy as np

from app.engine.data.matrix import RatingMatrix
from app.engine.rating.factors import paired_products
from app.engine.rating.trainers.base import Validation
from app.engine.rating.trainers.units import Units
from app.records import Floats

_SAMPLE = 20_000


class RunningError:
    def __init__(self, ratings: Validation, units: Units) -> None:
        self._ratings, self._units = ratings, units
        self._guesses = np.zeros(len(ratings.values), np.float32)

    def after(self, users: Floats, movies: Floats, share: float) -> float:
        """The RMSE once a sweep's rows (bias, then vector) make up `share` of the running mean."""
        user_rows, movie_rows = self._ratings.user_rows, self._ratings.movie_rows
        user_biases, movie_biases = users[user_rows, 0], movies[movie_rows, 0]
        products = (
            paired_products(users, user_rows, movies, movie_rows) - user_biases * movie_biases
        )
        self._guesses += share * (user_biases + movie_biases + products - self._guesses)
        errors = self._units.ratings(self._guesses) - self._ratings.values
        return float(np.sqrt(np.mean(errors**2)))


def training_sample(matrix: RatingMatrix, random: np.random.Generator) -> Validation:
    """Enough of the training ratings to measure their error."""
    picks = np.sort(random.choice(len(matrix), min(len(matrix), _SAMPLE), replace=False))
    return Validation(matrix.user_rows_at(picks), matrix.movie_rows[picks], matrix.values[picks])
