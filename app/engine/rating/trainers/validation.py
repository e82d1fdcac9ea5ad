"""The ratings that early stopping watches."""

from dataclasses import replace

import numpy as np

from app.engine.data.matrix import RatingMatrix
from app.engine.rating.trainers.base import Validation


def cut_validation(
    matrix: RatingMatrix, fraction: float, seed: int
) -> tuple[RatingMatrix, Validation]:
    """Hold out random ratings, but leave each user and movie one, so that rows stay the same."""
    held = np.flatnonzero(np.random.default_rng(seed).random(len(matrix)) < fraction)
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
