"""What who rated what says of each user and movie, before any rating's value is read."""

from concurrent.futures import Executor

import numpy as np

from app.engine.linalg import row_norms, subspace_iteration
from app.engine.rating.trainers.bayes.sparse_rows import SparseRows
from app.records import Floats

_POWER_STEPS = 3
_DAMPING = 2.0


def side_features(
    by_user: SparseRows,
    by_movie: SparseRows,
    width: int,
    random: np.random.Generator,
    pool: Executor,
) -> tuple[Floats, Floats]:
    """Features of users and of movies, each float32 (rows, 2 + at most `width`).

    They are a constant, the log of the rating count, and then the row's place along the leading
    singular vectors of the degree-scaled who-rated-what matrix, strongest first.
    """
    user_scales, movie_scales = _scales(by_user), _scales(by_movie)

    def across(ratings: SparseRows, scales: Floats, table: Floats) -> Floats:
        sums = ratings.sums(table, pool)
        sums *= scales
        return sums

    def multiply(movies: Floats) -> Floats:
        users = across(by_user, user_scales**2, movie_scales * movies)
        return across(by_movie, movie_scales, users)

    start = random.standard_normal((len(by_movie), width), np.float32)
    movies = subspace_iteration(multiply, start, _POWER_STEPS)
    users = across(by_user, user_scales, movie_scales * movies)
    movies = across(by_movie, movie_scales, user_scales * users) / np.linalg.norm(users, axis=0)
    return _features(by_user, users), _features(by_movie, movies)


def _scales(ratings: SparseRows) -> Floats:
    """One over the root of each row's count, (rows, 1).

    Adding to every count keeps small cliques of rare rows from taking the leading singular
    vectors for themselves (Qin and Rohe, 2013).
    """
    counts = ratings.counts()[:, None]
    scales: Floats = (counts / counts.mean() + _DAMPING) ** -0.5
    return scales


def _features(ratings: SparseRows, places: Floats) -> Floats:
    features = np.ones((len(ratings), 2 + places.shape[1]), np.float32)
    features[:, 1] = np.log(ratings.counts())
    # A place grows with the row's count. Halfway to unit length predicts better than either end.
    lengths = row_norms(places)
    np.divide(places, np.sqrt(lengths[:, None] + 1e-20), out=features[:, 2:])
    for group in features[:, 1:2], features[:, 2:]:
        size = _root_mean_square(group)
        group -= group.mean(axis=0, dtype=np.float64)
        group /= _root_mean_square(group) + 1e-3 * size + 1e-20  # rounding error stays small
    return features


def _root_mean_square(table: Floats) -> float:
    return float(np.sqrt(np.einsum("ij,ij->", table, table, dtype=np.float64) / table.size))
