"""The simple predictors that a model has to beat: the mean, and the mean with biases.

Koren, "Factor in the Neighbors" (2010), section 2.1.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.data.matrix import RatingMatrix
from app.engine.data.rating_range import RatingRange
from app.engine.jit import kernel
from app.records import Floats, Ints

# Each bias is shrunk as if its row had this many more ratings, all as expected.
PRIOR_RATINGS = 4
_ROUNDS = 5


@dataclass(frozen=True)
class Biases:
    mean: float
    low: float
    high: float
    users: Floats  # (users,)
    movies: Floats  # (movies,)

    @classmethod
    def of(cls, matrix: RatingMatrix) -> Self:
        """Alternating least squares on `rating ≈ mean + user bias + movie bias`."""
        mean = float(matrix.values.mean(dtype=np.float64))
        user_rows, movie_rows, values = matrix.user_rows(), matrix.movie_rows, matrix.values
        users = np.zeros(matrix.users, np.float32)
        for _ in range(_ROUNDS):
            movies = shrunk_means(movie_rows, matrix.movies, values, mean, user_rows, users)
            users = shrunk_means(user_rows, matrix.users, values, mean, movie_rows, movies)
        return cls(mean, *RatingRange.of(values), users, movies)

    def predict(self, user_rows: Ints, movie_rows: Ints) -> Floats:
        ratings = self.mean + self.users[user_rows] + self.movies[movie_rows]
        return np.clip(ratings, self.low, self.high)


@kernel
def shrunk_means(
    rows: Ints, count: int, values: Floats, mean: float, other_rows: Ints, other_biases: Floats
) -> Floats:
    """For each of `count` rows, its mean `rating − mean − the other side's bias`, shrunk to 0."""
    totals, weights = np.zeros(count), np.zeros(count)
    for i in range(len(rows)):
        totals[rows[i]] += values[i] - mean - other_biases[other_rows[i]]
        weights[rows[i]] += 1
    means = np.empty(count, np.float32)
    for row in range(count):
        means[row] = totals[row] / (weights[row] + PRIOR_RATINGS)
    return means
