"""How far ratings stray from predictions, for trainers that do not work it out themselves.

A gradient fit's own errors flatter it, down to zero if it overfits. So the first estimate is a
cautious one, from the scatter of each user's and movie's ratings, and `rescaled` then brings it
to the size of the errors on held-out ratings.
"""

from dataclasses import replace

import numpy as np

from app.engine.data.matrix import RatingMatrix
from app.engine.jit import kernel
from app.engine.rating.factors import Factors
from app.records import Floats, Ints

# A row's own scatter counts for half once it has this many ratings.
USER_PRIOR_RATINGS = 8
MOVIE_PRIOR_RATINGS = 24
# Constant ratings have no scatter, but others divide by the noise.
LEAST_NOISE = 1e-6


def noise_of(matrix: RatingMatrix) -> tuple[tuple[Floats, Floats], tuple[Floats, Floats]]:
    """The `noise` and `variance` of a `FactorTable`, for the users and for the movies."""
    user_squares, movie_sums = _scatter(
        matrix.starts, matrix.movie_rows, matrix.values, matrix.movies
    )
    movie_counts, movie_totals, movie_squares = movie_sums.T
    movie_squares = np.maximum(movie_squares - movie_totals**2 / movie_counts, 0)
    user_counts = matrix.user_counts()

    def pooled(squares: Floats, counts: Ints, prior_ratings: int) -> tuple[Floats, float]:
        degrees_of_freedom = counts - 1
        typical = (
            squares.sum() / degrees_of_freedom.sum()
            if degrees_of_freedom.any()
            else matrix.values.var()
        )
        typical = max(float(typical), LEAST_NOISE)
        return (squares / typical + prior_ratings) / (degrees_of_freedom + prior_ratings), typical

    user_noise, typical = pooled(user_squares, user_counts, USER_PRIOR_RATINGS)
    movie_noise, _ = pooled(movie_squares, movie_counts, MOVIE_PRIOR_RATINGS)

    def side(noise: Floats, counts: Ints) -> tuple[Floats, Floats]:
        # A mean of n ratings, shrunk by three more, is in doubt by the noise over n + 3.
        return noise.astype(np.float32), (typical / (counts + 3)).astype(np.float32)

    return side(user_noise * typical, user_counts), side(movie_noise, movie_counts)


def rescaled(factors: Factors, ratio: float) -> Factors:
    """The same predictions, with every `std` multiplied by `ratio`."""
    users, movies = factors.users, factors.movies
    square = np.float32(max(ratio**2, LEAST_NOISE))
    return replace(
        factors,
        users=replace(users, noise=users.noise * square, variance=users.variance * square),
        movies=replace(movies, variance=movies.variance * square),
    )


@kernel
def _scatter(starts: Ints, movie_rows: Ints, values: Floats, movies: int) -> tuple[Floats, Floats]:
    """Of ratings less their user's mean: each user's sum of squares, (users,), and each movie's
    count, sum and sum of squares, (movies, 3)."""
    user_squares = np.zeros(len(starts) - 1)
    movie_sums = np.zeros((movies, 3))
    for user in range(len(starts) - 1):
        total = 0.0
        for i in range(starts[user], starts[user + 1]):
            total += values[i]
        mean = total / (starts[user + 1] - starts[user])
        for i in range(starts[user], starts[user + 1]):
            deviation, movie = values[i] - mean, movie_rows[i]
            user_squares[user] += deviation**2
            movie_sums[movie, 0] += 1
            movie_sums[movie, 1] += deviation
            movie_sums[movie, 2] += deviation**2
    return user_squares, movie_sums
