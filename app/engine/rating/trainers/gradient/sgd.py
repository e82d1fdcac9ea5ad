"""Simon Funk's method: for each rating, move both vectors and biases along the error.

Funk, "Netflix Update: Try This at Home" (2006). It runs on every core by the scheme of Gemulla
et al., "Large-Scale Matrix Factorization with Distributed Stochastic Gradient Descent" (2011):
the matrix is cut into a grid, and the blocks of one diagonal, which share no user and no movie,
run side by side. The grid depends on the ratings alone, so the result is the same on any number
of cores.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.engine.data.matrix import RatingMatrix
from app.engine.jit import all_cores, kernel
from app.engine.rating.trainers.base import Fit, OnEpoch, Validation
from app.engine.rating.trainers.gradient import descent
from app.engine.rating.trainers.gradient.descent import Weights
from app.engine.rating.trainers.gradient.dsgd_blocks import Grid
from app.engine.rating.trainers.gradient.simd import aligned, as_rows, dot, move_pair, prefetch
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.rating.trainers.units import Units

# Rows are fetched this many ratings before they are needed.
LOOK_AHEAD = 6
# With more users and movies than this, the default vectors are halved to save memory.
MANY_ROWS = 500_000


def fit(
    matrix: RatingMatrix, validation: Validation | None, settings: TrainSettings, on_epoch: OnEpoch
) -> Fit:
    units = Units.of(matrix.values, standardise=settings.biases is not False)
    # The error rests for some epochs once the biases are learnt, before the vectors take hold.
    settings = descent.with_defaults(settings, patience=20, threshold=1e-4).with_defaults(
        factors=64 if matrix.users + matrix.movies <= MANY_ROWS else 32,
        epochs=200 if settings.stops_early else 50,
        # Unscaled ratings need steps that shrink as the ratings grow.
        learning_rate=0.05 / max(units.size, 5) if settings.biases is False else 0.01,
        regularization=0.05,
    )
    assert settings.learning_rate
    assert settings.regularization is not None
    rate = np.float32(settings.learning_rate)
    bias_rate = rate if settings.biases else np.float32(0)
    user_biases, movie_biases, *start = descent.initial_weights(matrix, settings)
    padded = [aligned(vectors) for vectors in start]
    del start
    # Two views of the same memory: one for the kernel, and one as everything else reads it.
    weights = Weights(user_biases, movie_biases, *map(as_rows, padded))
    unpadded = Weights(user_biases, movie_biases, *(side[:, : settings.factors] for side in padded))
    # Dividing, where Funk subtracts, cannot overshoot zero however strong the penalty.
    penalties = descent.penalties(matrix, settings.regularization)
    keep = Weights(*(1 / (1 + rate * penalty) for penalty in penalties))

    with all_cores() as pool:
        grid = Grid.of(matrix, units.standard(matrix.values), settings.seed, pool)

        def learn(block: NDArray[Any]) -> float:
            return _learn(block, weights, keep, rate, bias_rate)

        def run_epoch() -> float:
            return sum(sum(pool.map(learn, blocks)) for blocks in grid.diagonals())

        return descent.descend(
            matrix, validation, settings, on_epoch, units, run_epoch, lambda: unpadded
        )


@kernel
def _learn(
    block: NDArray[Any], weights: Weights, keep: Weights, rate: np.float32, bias_rate: np.float32
) -> float:
    """Take one step for each rating of a block. Returns the sum of squared errors.

    `user` and `movie` are rows. Each product is begun a step early, so that the processor
    need not wait for its sum.
    """
    user_biases, movie_biases, users, movies = weights
    squares, last = 0.0, len(block) - 1
    product = (
        dot(users, block[0]["user"], movies, block[0]["movie"]) if len(block) else np.float32(0)
    )
    for i in range(len(block)):
        coming = block[min(i + LOOK_AHEAD, last)]
        prefetch(users, coming["user"])
        prefetch(movies, coming["movie"])
        user, movie = block[i]["user"], block[i]["movie"]
        error = block[i]["rating"] - user_biases[user] - movie_biases[movie] - product
        next_user, next_movie = block[min(i + 1, last)]["user"], block[min(i + 1, last)]["movie"]
        product = dot(users, next_user, movies, next_movie)

        squares += error * error
        user_biases[user] = keep.user_biases[user] * user_biases[user] + bias_rate * error
        movie_biases[movie] = keep.movie_biases[movie] * movie_biases[movie] + bias_rate * error
        user_keep, movie_keep = keep.user_vectors[user], keep.movie_vectors[movie]
        move_pair(users, user, user_keep, movies, movie, movie_keep, rate * error)
        if next_user == user or next_movie == movie:  # this step has changed the next product
            product = dot(users, next_user, movies, next_movie)
    return squares
