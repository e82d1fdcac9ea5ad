"""What every trainer returns: rating ≈ mean + user bias + movie bias + user · movie."""

from dataclasses import dataclass

import numpy as np

from app.engine.jit import kernel
from app.records import Floats, Ints


@dataclass(frozen=True)
class FactorTable:
    """What was learnt of each user, or of each movie. All float32, in the units of the ratings."""

    STORED_AS = ("biases", "vectors", "noise", "variance")

    biases: Floats  # (rows,)
    vectors: Floats  # (rows, rank)
    noise: Floats  # (rows,) a rating's variance around its truth is user noise × movie noise
    variance: Floats  # (rows,) what uncertainty about this row adds to the variance of a prediction

    @classmethod
    def zeros(cls, rows: int, rank: int) -> "FactorTable":
        biases, noise, variance = np.zeros((3, rows), np.float32)
        return cls(biases, np.zeros((rows, rank), np.float32), noise, variance)

    def take(self, rows: Ints) -> "FactorTable":
        """A copy of these rows. A row of -1 is the last, for the caller to overwrite."""
        columns = self.biases, self.vectors, self.noise, self.variance
        return FactorTable(*(column.take(rows, axis=0) for column in columns))

    def parameters(self, rows: Ints | slice = slice(None)) -> Floats:
        """The bias and then the vector of each of these rows, (rows, 1 + rank)."""
        return np.column_stack([self.biases[rows], self.vectors[rows]])


@dataclass(frozen=True)
class Factors:
    STORED_AS = ("mean", "low", "high", "users", "movies")

    mean: float
    low: float  # the range of the bulk of the training ratings, which predictions keep to
    high: float
    users: FactorTable
    movies: FactorTable

    def predict(self, user_rows: Ints, movie_rows: Ints) -> Floats:
        users, movies = self.users, self.movies
        products = paired_products(users.vectors, user_rows, movies.vectors, movie_rows)
        ratings = self.mean + users.biases[user_rows] + movies.biases[movie_rows] + products
        return np.clip(ratings, self.low, self.high)

    def std(self, user_rows: Ints, movie_rows: Ints) -> Floats:
        """The standard deviation of a real rating around each prediction."""
        noise = self.users.noise[user_rows] * self.movies.noise[movie_rows]
        return np.sqrt(noise + self.users.variance[user_rows] + self.movies.variance[movie_rows])


@kernel
def paired_products(left: Floats, left_rows: Ints, right: Floats, right_rows: Ints) -> Floats:
    """`left[left_rows[i]] · right[right_rows[i]]` for each `i`, without gathering the rows."""
    products = np.empty(len(left_rows), np.float32)
    for i in range(len(left_rows)):
        total = np.float32(0)
        for k in range(left.shape[1]):
            total += left[left_rows[i], k] * right[right_rows[i], k]
        products[i] = total
    return products


@kernel
def deviation(user: Floats, bias: float, movie: Floats) -> float:
    """Movie bias + user · movie. Summed in float64 and rounded, so all callers agree."""
    total = np.float64(bias)
    for k in range(len(user)):
        total += np.float64(user[k]) * np.float64(movie[k])
    return np.float32(total)  # type: ignore[return-value]


@kernel
def deviations_of_pairs(users: Floats, biases: Floats, movies: Floats) -> Floats:
    found = np.empty(len(biases), np.float32)
    for i in range(len(found)):
        found[i] = deviation(users[i], np.float64(biases[i]), movies[i])
    return found


@kernel
def deviations_of_rows(
    user: Floats, biases: Floats, movies: Floats, more_biases: Floats, more: Floats, rows: Ints
) -> Floats:
    """For movie rows that run on into a second table. A row of -1 gives 0."""
    found = np.zeros(len(rows), np.float32)
    for i, row in enumerate(rows):
        if row >= len(biases):
            row -= len(biases)
            found[i] = deviation(user, np.float64(more_biases[row]), more[row])
        elif row >= 0:
            found[i] = deviation(user, np.float64(biases[row]), movies[row])
    return found
