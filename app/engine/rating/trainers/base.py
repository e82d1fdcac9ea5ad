"""What a trainer is given and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from app.engine.data.matrix import RatingMatrix
from app.engine.rating.factors import Factors
from app.engine.rating.trainers.settings import TrainSettings
from app.records import Floats, Ints

# Called with the epochs done and planned. It may raise, to stop the fit.
OnEpoch: TypeAlias = Callable[[int, int], None]


@dataclass(frozen=True)
class Validation:
    """Ratings that are measured after each epoch and never learnt from, by row of the matrix."""

    user_rows: Ints
    movie_rows: Ints
    values: Floats


@dataclass(frozen=True)
class Epoch:
    """Root mean squared errors, in the units of the ratings."""

    train: float
    validation: float | None


@dataclass(frozen=True)
class Fit:
    factors: Factors
    losses: list[Epoch]
    settings: TrainSettings  # as used, with all that the trainer chose for itself filled in


Trainer: TypeAlias = Callable[[RatingMatrix, Validation | None, TrainSettings, OnEpoch], Fit]
