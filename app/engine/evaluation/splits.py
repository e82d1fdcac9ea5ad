"""Ways to hold ratings out."""

import numpy as np

from app.engine.data.matrix import FeedbackMatrix
from app.records import Ints, Mask, Ratings


def at_random(count: int, fraction: float, seed: int) -> Mask:
    return np.random.default_rng(seed).random(count) < fraction


def latest(times: Ints, fraction: float) -> Mask:
    """The newest ratings. Of two made at the same time, the later row is the newer."""
    is_test = np.ones(len(times), bool)
    is_test[np.argsort(times, kind="stable")[: round(len(times) * (1 - fraction))]] = False
    return is_test


def apart(matrix: FeedbackMatrix, is_test: Mask) -> tuple[FeedbackMatrix, Ratings]:
    ratings = matrix.ratings()
    return FeedbackMatrix.of(ratings[~is_test]), ratings[is_test]


def first(matrix: FeedbackMatrix, ratings: int) -> FeedbackMatrix:
    """The first so many ratings, as a matrix of their own."""
    starts = np.minimum(matrix.starts, ratings)
    user_keys = np.repeat(matrix.user_keys, np.diff(starts))
    movie_keys = matrix.movie_keys[matrix.movie_rows[:ratings]]
    values, times = matrix.values[:ratings], matrix.times[:ratings]
    return FeedbackMatrix.of(Ratings(user_keys, movie_keys, values, times))
