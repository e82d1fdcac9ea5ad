"""Simon Funk's method: for each rating, move both vectors and biases along the error.

Funk, "Netflix Update: Try This at Home" (2006). It runs on every core by the scheme of Gemulla
et al., "Large-Scale Matrix Factorization with Distributed Stochastic Gradient Descent" (2011):
the matrix is cut into a grid, and the blocks of one diagonal, which share no user and no movie,
run side by side. The grid depends on the ratings alone, so the result is the same on any number
of cores.
"""

from collections.abc import Iterator
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.engine.data.matrix import RatingMatrix
from app.engine.jit import all_cores, kernel
from app.engine.rating.trainers.base import Fit, OnEpoch, Validation
from app.engine.rating.trainers.gradient import descent, steps
from app.engine.rating.trainers.gradient.descent import Weights
from app.engine.rating.trainers.gradient.dsgd_blocks import Grid
from app.engine.rating.trainers.gradient.simd import aligned, as_rows, dot, move_pair, prefetch
from app.engine.rating.trainers.gradient.steps import Steps
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.rating.trainers.units import Units
from app.records import Floats

# Rows are fetched this many ratings before they are needed.
LOOK_AHEAD = 6
# With more users and movies than this, the default vectors are halved to save memory.
MANY_ROWS = 500_000
# An adaptive step follows no larger error than this, in standard units. A wild rating would
# otherwise stretch its two vectors until every step that met one overshot.
MOST_ERROR = np.float32(5)


def fit(
    matrix: RatingMatrix, validation: Validation | None, settings: TrainSettings, on_epoch: OnEpoch
) -> Fit:
    units = Units.of(matrix.values, standardise=settings.biases is not False)
    settings = _with_defaults(settings, matrix, units)
    user_biases, movie_biases, *start = descent.initial_weights(matrix, settings)
    padded = [aligned(vectors) for vectors in start]
    del start
    # Two views of the same memory: one for the kernel, and one as everything else reads it.
    weights = Weights(user_biases, movie_biases, *map(as_rows, padded))
    unpadded = Weights(user_biases, movie_biases, *(side[:, : settings.factors] for side in padded))
    # Large steps favour the ratings that came last, which going back and forth evens out.
    directions = cycle([None] if settings.learning_rate else [1, -1])

    with all_cores() as pool:
        values = units.standard(matrix.values)
        grid = Grid.of(matrix, values, settings.seed, pool)
        schedule = zip(directions, *_schedules(matrix, values, settings), strict=False)
        del values

        def run_epoch() -> float:
            learn = partial(_learn, weights, *next(schedule))
            return sum(sum(pool.map(learn, blocks)) for blocks in grid.diagonals())

        return descent.descend(
            matrix, validation, settings, on_epoch, units, run_epoch, lambda: unpadded
        )


def _with_defaults(settings: TrainSettings, matrix: RatingMatrix, units: Units) -> TrainSettings:
    """Steps adapt only for short vectors. The long ones of the textbook recipes would diverge."""
    settings = settings.with_defaults(
        factors=64 if matrix.users + matrix.movies <= MANY_ROWS else 32
    )
    is_short = settings.biases is not False and settings.initial_factors in (None, "small")
    if settings.learning_rate is None and is_short:
        return descent.with_defaults(settings, patience=3, threshold=1e-4).with_defaults(
            epochs=50 if settings.stops_early else 12, regularization=0.045
        )
    # The error rests for some epochs once the biases are learnt, before the vectors take hold.
    return descent.with_defaults(settings, patience=20, threshold=1e-4).with_defaults(
        epochs=200 if settings.stops_early else 50,
        # Unscaled ratings need steps that shrink as the ratings grow.
        learning_rate=0.05 / max(units.size, 5) if settings.biases is False else 0.01,
        regularization=0.05,
    )


def _schedules(
    matrix: RatingMatrix, values: Floats, settings: TrainSettings
) -> tuple[Iterator[Steps], Iterator[Steps]]:
    """Each epoch's steps, for the users and for the movies. `values` are in standard units."""
    assert settings.regularization is not None
    penalties = descent.penalties(matrix, settings.regularization)
    users = penalties.user_biases, penalties.user_vectors
    movies = penalties.movie_biases, penalties.movie_vectors
    if rate := settings.learning_rate:
        rates = rate if settings.biases else 0, rate
        return steps.fixed_steps(users, *rates), steps.fixed_steps(movies, *rates)
    squares, movie_squares = np.square(values), np.zeros(matrix.movies, np.float32)
    np.add.at(movie_squares, matrix.movie_rows, squares)
    return (
        steps.adaptive_steps(users, steps.USERS, np.add.reduceat(squares, matrix.starts[:-1])),
        steps.adaptive_steps(movies, steps.MOVIES, movie_squares),
    )


@kernel
def _learn(
    weights: Weights, direction: int | None, by_user: Steps, by_movie: Steps, block: NDArray[Any]
) -> float:
    """Take one step for each rating of a block. Returns the sum of squared errors.

    `direction` is None for fixed steps, and Numba then compiles out what only adaptive ones need.
    `user` and `movie` are rows. Each product is begun a step early, so that the processor
    need not wait for its sum.
    """
    user_biases, movie_biases, users, movies = weights
    ratings = block if direction is None else block[::direction]
    total, last = 0.0, len(block) - 1
    if last < 0:
        return total
    product = dot(users, ratings[0]["user"], movies, ratings[0]["movie"])
    for i in range(len(ratings)):
        coming, following = ratings[min(i + LOOK_AHEAD, last)], ratings[min(i + 1, last)]
        prefetch(users, coming["user"])
        prefetch(movies, coming["movie"])
        user, movie = ratings[i]["user"], ratings[i]["movie"]
        error = ratings[i]["rating"] - user_biases[user] - movie_biases[movie] - product
        next_user, next_movie = following["user"], following["movie"]
        product = dot(users, next_user, movies, next_movie)

        total += error * error
        u, m = by_user[user], by_movie[movie]
        if direction is not None:
            u["squares"] += error * error
            m["squares"] += error * error
            error = min(max(error, -MOST_ERROR), MOST_ERROR)
        user_biases[user] = u["bias_keep"] * user_biases[user] + u["bias_step"] * error
        movie_biases[movie] = m["bias_keep"] * movie_biases[movie] + m["bias_step"] * error
        user_pull, movie_pull = u["step"] * error, m["step"] * error
        move_pair(users, user, movies, movie, u["keep"], user_pull, m["keep"], movie_pull)
        if next_user == user or next_movie == movie:  # this step has changed the next product
            product = dot(users, next_user, movies, next_movie)
    return total
