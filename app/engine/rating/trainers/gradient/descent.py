"""What the gradient trainers share: their loss, their starting point, and when they stop.

Both minimise, over the known ratings,

    (rating − user bias − movie bias − user · movie)² + penalty × size², for each of the four,

where a vector's penalty is `regularization × (1 + 50 / its ratings)`. The first term is Funk's.
The second acts as a Gaussian prior, which holds back rows of which little is known, and is all
that a bias gets.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.engine.data.matrix import RatingMatrix
from app.engine.rating.factors import Factors, FactorTable, paired_products
from app.engine.rating.trainers.base import Epoch, Fit, OnEpoch, Validation
from app.engine.rating.trainers.gradient.calibration import noise_of
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.rating.trainers.units import Units
from app.errors import TrainingFailed
from app.records import Floats

PRIOR_RATINGS = 50
SMALL_START = 0.03
# No fit that is still learning errs by this many times the size of the ratings.
DIVERGED = 1e4


class Weights(NamedTuple):
    """What is being learnt, float32 and in standard units."""

    user_biases: Floats  # (users,)
    movie_biases: Floats  # (movies,)
    user_vectors: Floats  # (users, factors)
    movie_vectors: Floats  # (movies, factors)


def with_defaults(settings: TrainSettings, patience: int, threshold: float) -> TrainSettings:
    stopping = {"patience": patience, "threshold": threshold} if settings.stops_early else {}
    return settings.with_defaults(
        biases=True, initial_factors="small", early_stopping=settings.stops_early, **stopping
    )


def penalties(matrix: RatingMatrix, regularization: float) -> Weights:
    """The penalty that each rating lays on each row, (rows,) for biases and vectors alike."""
    counts = matrix.user_counts(), matrix.movie_counts()
    priors = [(regularization * PRIOR_RATINGS / side).astype(np.float32) for side in counts]
    return Weights(*priors, *(prior + np.float32(regularization) for prior in priors))


def initial_weights(matrix: RatingMatrix, settings: TrainSettings) -> Weights:
    assert settings.factors
    random = np.random.default_rng(settings.seed)
    shape = matrix.users + matrix.movies, settings.factors
    if settings.initial_factors == "normal":
        vectors = random.standard_normal(shape, np.float32)
    else:
        vectors = random.random(shape, np.float32)
    if settings.initial_factors == "small":
        vectors -= 0.5
        vectors *= 2 * SMALL_START
    biases = np.zeros(len(vectors), np.float32)
    return Weights(*np.split(biases, [matrix.users]), *np.split(vectors, [matrix.users]))


def descend(
    matrix: RatingMatrix,
    validation: Validation | None,
    settings: TrainSettings,
    on_epoch: OnEpoch,
    units: Units,
    run_epoch: Callable[[], float],
    weights: Callable[[], Weights],
) -> Fit:
    """Call `run_epoch`, which returns its sum of squared errors, until the fit should end.

    With early stopping, the result is that of the last epoch that improved on `validation`.
    """
    assert settings.epochs
    losses: list[Epoch] = []
    best, best_epoch, best_error = None, 0, np.inf
    # A fit with no biases starts far from the ratings, where clipping hides its progress.
    still_far = 1.1 * float(matrix.values.std()) / units.spread if settings.patience else 0
    for epoch in range(1, settings.epochs + 1):
        train_error = float(np.sqrt(run_epoch() / len(matrix)))
        error = _validation_error(weights(), validation, units) if validation else None
        if not train_error + (error or 0) / units.spread < DIVERGED * units.size:
            rate = settings.learning_rate
            advice = f"a learning rate below {rate:g}" if rate else "more regularization"
            raise TrainingFailed(f"The fit diverged in epoch {epoch}. Try {advice}.")
        losses.append(Epoch(train_error * units.spread, error))
        on_epoch(epoch, settings.epochs)
        if settings.patience and error is not None and (settings.biases or train_error < still_far):
            if error < best_error * (1 - (settings.threshold or 0)):
                del best  # before its successor is made, which is as large
                best, best_epoch, best_error = _copy(weights()), epoch, error
            elif epoch - best_epoch >= settings.patience:
                break
    used = settings.model_copy(update={"epochs": best_epoch or settings.epochs})
    return Fit(_factors(matrix, best or _copy(weights()), units), losses, used)


def _copy(weights: Weights) -> Weights:
    return Weights(*(np.array(part, order="C") for part in weights))


def _validation_error(weights: Weights, validation: Validation, units: Units) -> float:
    users, movies = validation.user_rows, validation.movie_rows
    standard = paired_products(weights.user_vectors, users, weights.movie_vectors, movies)
    with np.errstate(all="ignore"):  # the caller reports a diverging fit
        standard += weights.user_biases[users] + weights.movie_biases[movies]
        predicted = units.ratings(standard)
    return float(np.sqrt(np.mean(np.square(predicted - validation.values, dtype=np.float64))))


def _factors(matrix: RatingMatrix, weights: Weights, units: Units) -> Factors:
    """Turn `weights` back into the units of the ratings, in place."""
    for part, power in zip(weights, (1, 1, 0.5, 0.5), strict=True):
        part *= np.float32(units.spread**power)
    user_noise, movie_noise = noise_of(matrix)
    users = FactorTable(weights.user_biases, weights.user_vectors, *user_noise)
    movies = FactorTable(weights.movie_biases, weights.movie_vectors, *movie_noise)
    return Factors(units.mean, units.low, units.high, users, movies)
