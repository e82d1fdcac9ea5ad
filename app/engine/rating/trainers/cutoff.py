"""The popularity cutoff: fit the most rated movies, and give the others a bias alone."""

from dataclasses import replace

import numpy as np

from app.engine.data.matrix import RatingMatrix
from app.engine.data.rating_range import RatingRange
from app.engine.rating.baselines import PRIOR_RATINGS, shrunk_means
from app.engine.rating.factors import Factors, FactorTable
from app.engine.rating.trainers.base import Fit, OnEpoch, Trainer, Validation
from app.engine.rating.trainers.settings import TrainSettings
from app.records import Ints, Mask


def kept_movies(matrix: RatingMatrix, cutoff: int | None) -> Mask:
    """Which movies get factors, (movies,). Of two rated equally often, the first is kept."""
    kept = np.zeros(matrix.movies, bool)
    kept[np.argsort(-matrix.movie_counts(), kind="stable")[:cutoff]] = True
    return kept


def fit_most_rated(
    trainer: Trainer,
    matrix: RatingMatrix,
    validation: Validation | None,
    settings: TrainSettings,
    on_epoch: OnEpoch,
) -> Fit:
    """The losses are those of the kept movies; the factors cover every row of `matrix`."""
    if settings.cutoff is None or settings.cutoff >= matrix.movies:
        return trainer(matrix, validation, settings, on_epoch)
    is_kept = kept_movies(matrix, settings.cutoff)[matrix.movie_rows]
    head = RatingMatrix.of(matrix.ratings()[is_kept])
    user_rows, movie_rows = head.rows_of(matrix.user_keys, matrix.movie_keys)
    if validation:
        users, movies = user_rows[validation.user_rows], movie_rows[validation.movie_rows]
        known = (users >= 0) & (movies >= 0)
        validation = Validation(users[known], movies[known], validation.values[known])
    fit = trainer(head, validation, settings, on_epoch)
    return replace(fit, factors=_widened(fit.factors, matrix, user_rows, movie_rows, ~is_kept))


def _widened(
    head: Factors, matrix: RatingMatrix, user_rows: Ints, movie_rows: Ints, in_tail: Mask
) -> Factors:
    """Add the rows that the fit never saw: dropped movies, and users who rated only those."""
    users, movies = _spread(head.users, user_rows), _spread(head.movies, movie_rows)
    new_users, new_movies = user_rows < 0, movie_rows < 0
    users.vectors[new_users] = head.users.vectors.mean(axis=0)
    movies.vectors[new_movies] = 0

    raters, rated = matrix.user_rows()[in_tail], matrix.movie_rows[in_tail]
    values = matrix.values[in_tail]
    # Rare movies are shrunk towards each other: they rate lower than the popular ones.
    level = float(np.mean(values - users.biases[raters], dtype=np.float64))
    biases = shrunk_means(rated, matrix.movies, values, level, raters, users.biases)
    movies.biases[new_movies] = biases[new_movies] + (level - head.mean)
    biases = shrunk_means(raters, matrix.users, values, head.mean, rated, movies.biases)
    users.biases[new_users] = biases[new_users]

    noise = head.users.noise.mean() * head.movies.noise.mean()
    users.variance[new_users] = noise / (matrix.user_counts()[new_users] + PRIOR_RATINGS)
    unexplained = np.square(head.movies.vectors).mean(axis=0) @ head.users.vectors.var(axis=0)
    doubt = noise / (matrix.movie_counts()[new_movies] + PRIOR_RATINGS)
    movies.variance[new_movies] = doubt + unexplained
    return Factors(head.mean, *RatingRange.of(matrix.values), users, movies)


def _spread(side: FactorTable, rows: Ints) -> FactorTable:
    """`side[rows]`, with the average bias and noise where a row is -1."""
    spread = side.take(rows)
    spread.biases[rows < 0] = side.biases.mean()
    spread.noise[rows < 0] = side.noise.mean()
    return spread
