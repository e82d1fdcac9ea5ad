"""The fit: draw movies, draw users, repeat, and average (Salakhutdinov and Mnih, 2008)."""

from concurrent.futures import Executor

import numpy as np

from app.engine.data.matrix import RatingMatrix, RatingsAmongEvents
from app.engine.jit import all_cores
from app.engine.rating.trainers.base import Epoch, Fit, OnEpoch, Validation
from app.engine.rating.trainers.bayes.auto_size import Size
from app.engine.rating.trainers.bayes.gibbs import Chain
from app.engine.rating.trainers.bayes.losses import RunningError, training_sample
from app.engine.rating.trainers.bayes.posterior_mean import PosteriorMean
from app.engine.rating.trainers.bayes.side_features import side_features
from app.engine.rating.trainers.bayes.sparse_rows import both_ways
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.rating.trainers.units import Units

# Users differ in how noisily they rate far more than movies do in how noisily they are rated.
_USER_NOISE_SHAPE, _MOVIE_NOISE_SHAPE = 5.0, 30.0
_LEAST_EVENT_FEATURES = 32


def fit(
    matrix: RatingMatrix, validation: Validation | None, settings: TrainSettings, on_epoch: OnEpoch
) -> Fit:
    size = Size.of(len(matrix), matrix.users, matrix.movies, settings.factors, settings.epochs)
    units, random = Units.of(matrix.values), np.random.default_rng(settings.seed)
    train = RunningError(training_sample(matrix, random), units)
    held_out = RunningError(validation, units) if validation else None
    losses = []
    with all_cores() as pool:
        users, movies = _chains(matrix, units, size, random, pool)
        average = PosteriorMean(users, movies, size.rank)
        for sweep in range(size.sweeps):
            movies.draw(users, pool)
            users.draw(movies, pool)
            users.draw_noise_level()  # one side is enough: only the product of the two matters
            if sweep >= size.burn_in:
                average.add(users, movies)
            latest = users.means, movies.means, 1 / max(average.sweeps, 1)
            losses.append(
                Epoch(train.after(*latest), held_out.after(*latest) if held_out else None)
            )
            on_epoch(sweep + 1, size.sweeps)
        del users, movies, latest  # their memory makes room for the result
        factors = average.factors(units)
    chosen = settings.model_copy(update={"factors": size.factors, "epochs": size.sweeps})
    return Fit(factors, losses, chosen)


def _chains(
    matrix: RatingMatrix, units: Units, size: Size, random: np.random.Generator, pool: Executor
) -> tuple[Chain, Chain]:
    by_user, by_movie = both_ways(matrix, units.standard(matrix.values))
    width = size.spectral_features
    if isinstance(
        matrix, RatingsAmongEvents
    ):  # who chose what is then known far beyond the ratings
        chosen, width = matrix.interactions, max(width, _LEAST_EVENT_FEATURES)
        features = side_features(*both_ways(chosen, chosen.values), width, random, pool)
        rows = chosen.rows_of(matrix.user_keys, matrix.movie_keys)
        user_features, movie_features = map(np.take, features, rows, (0, 0))
    else:
        user_features, movie_features = side_features(by_user, by_movie, width, random, pool)
    return (
        Chain(by_user, user_features, size.factors, _USER_NOISE_SHAPE, random),
        Chain(by_movie, movie_features, size.factors, _MOVIE_NOISE_SHAPE, random),
    )
