"""Ways to hold ratings out."""

from dataclasses import replace

import numpy as np

from app.engine.matrix import RatingMatrix
from app.engine.trainers.contract import Validation
from app.records import Ints, Mask, Ratings


def at_random(count: int, fraction: float, seed: int) -> Mask:
    return np.random.default_rng(seed).random(count) < fraction


def latest(times: Ints, fraction: float) -> Mask:
    """The newest ratings. Of two made at the same time, the later row is the newer."""
    is_test = np.ones(len(times), bool)
    is_test[np.argsort(times, kind="stable")[: round(len(times) * (1 - fraction))]] = False
    return is_test


def apart(matrix: RatingMatrix, is_test: Mask) -> tuple[RatingMatrix, Ratings]:
    ratings = matrix.ratings()
    return RatingMatrix.of(ratings[~is_test]), ratings[is_test]


def first(matrix: RatingMatrix, ratings: int) -> RatingMatrix:
    """The first so many ratings, as a matrix of their own."""
    starts = np.minimum(matrix.starts, ratings)
    user_keys = np.repeat(matrix.user_keys, np.diff(starts))
    movie_keys = matrix.movie_keys[matrix.movie_rows[:ratings]]
    values, times = matrix.values[:ratings], matrix.times[:ratings]
    return RatingMatrix.of(Ratings(user_keys, movie_keys, values, times))


def cut_validation(
    matrix: RatingMatrix, fraction: float, seed: int
) -> tuple[RatingMatrix, Validation]:
    """Hold out random ratings, but leave each user and movie one, so that rows stay the same."""
    held = np.flatnonzero(at_random(len(matrix), fraction, seed))
    user_rows, movie_rows = matrix.user_rows_at(held), matrix.movie_rows[held]
    user_stays = np.bincount(user_rows, minlength=matrix.users) < matrix.user_counts()
    movie_stays = np.bincount(movie_rows, minlength=matrix.movies) < matrix.movie_counts()
    spare = user_stays[user_rows] & movie_stays[movie_rows]
    held = held[spare]
    rest = replace(
        matrix,
        starts=matrix.starts - np.searchsorted(held, matrix.starts),
        movie_rows=np.delete(matrix.movie_rows, held),
        values=np.delete(matrix.values, held),
        times=np.delete(matrix.times, held),
    )
    return rest, Validation(user_rows[spare], movie_rows[spare], matrix.values[held])
