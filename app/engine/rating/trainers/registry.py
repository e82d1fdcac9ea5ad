"""One `fit` for every trainer, with the checks and options that they all share."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import proclimits

from app.engine.data.matrix import RatingMatrix
from app.engine.rating.factors import Factors
from app.engine.rating.trainers.base import Fit, OnEpoch, Trainer, Validation
from app.engine.rating.trainers.bayes.auto_size import shortened
from app.engine.rating.trainers.cutoff import fit_most_rated
from app.engine.rating.trainers.settings import TrainerName, TrainSettings
from app.engine.rating.trainers.validation import cut_validation
from app.errors import NoRatings, TrainingFailed

# Early stopping watches this share of the ratings. Too few would stop it at random.
STOPPING_FRACTION = 0.05
LEAST_STOPPING_RATINGS = 200
MOST_STOPPING_RATINGS = 200_000

_USUAL_FACTORS = 32


class Entry(NamedTuple):
    """What the rest of the engine knows of a trainer."""

    module: str  # within this package; it has the trainer's `fit`
    copies: int  # about how many float32 copies of the vectors it holds at its peak
    library: str | None = None  # one that it needs, and that is installed only with an extra
    is_calibrated: bool = False  # whether its `std` is right without held-out ratings
    # The settings for a retrain's check, which can be cheaper than those of the final fit.
    for_check: Callable[[TrainSettings, RatingMatrix], TrainSettings] = lambda settings, _: settings


TRAINERS: dict[TrainerName, Entry] = {
    "bayes": Entry("bayes.sampler", copies=6, is_calibrated=True, for_check=shortened),
    "sgd": Entry("gradient.sgd", copies=3),
    "tensorflow": Entry("gradient.tensorflow", copies=8, library="tensorflow"),
}


def fit(
    matrix: RatingMatrix,
    validation: Validation | None,
    settings: TrainSettings,
    on_epoch: OnEpoch = lambda done, planned: None,
) -> Fit:
    """Fit with the trainer that `settings` choose.

    `validation` is only ever measured. Early stopping cuts rows of its own from `matrix`, and the
    losses are then those of these rows.
    """
    if not len(matrix):
        raise NoRatings("There are no ratings to learn from. Import or post some first.")
    settings = settings.with_defaults(trainer=settings.chosen_trainer)
    _check_memory(matrix, settings)
    trainer = partial(_with_stopping_rows, load(settings.chosen_trainer))
    try:
        result = fit_most_rated(trainer, matrix, validation, settings, on_epoch)
    except MemoryError:
        raise TrainingFailed("The fit ran out of memory. Try fewer factors.") from None
    if not _is_finite(result.factors):
        advice = " Try a lower learning rate." if result.settings.learning_rate else ""
        raise TrainingFailed(f"The fit diverged: its factors are not finite.{advice}")
    return result


def installed_trainers() -> list[TrainerName]:
    return [name for name, one in TRAINERS.items() if not one.library or find_spec(one.library)]


def load(name: TrainerName) -> Trainer:
    """Import a trainer only when it is wanted: TensorFlow is large, and may be missing."""
    try:
        trainer: Trainer = import_module(f"{__package__}.{TRAINERS[name].module}").fit
    except ModuleNotFoundError as error:
        if error.name != TRAINERS[name].library:
            raise
        raise TrainingFailed(
            f"The {name} trainer is not installed where training runs. Install Matinee with its "
            f"extra: `pip install '.[{name}]'` in the project's folder."
        ) from None
    return trainer


def _with_stopping_rows(
    trainer: Trainer,
    matrix: RatingMatrix,
    validation: Validation | None,
    settings: TrainSettings,
    on_epoch: OnEpoch,
) -> Fit:
    if settings.stops_early:
        fraction = min(STOPPING_FRACTION, MOST_STOPPING_RATINGS / len(matrix))
        # Another seed than the caller's split has, which would pick rows in the same pattern.
        rest, watched = cut_validation(matrix, fraction, settings.seed + 1)
        if len(watched.values) >= LEAST_STOPPING_RATINGS:
            return trainer(rest, watched, settings, on_epoch)
    measured = validation if validation and len(validation.values) else None
    return trainer(matrix, measured, settings.without_early_stopping(), on_epoch)


def _check_memory(matrix: RatingMatrix, settings: TrainSettings) -> None:
    """Refuse at once what the system would otherwise kill some minutes in."""
    batch = len(matrix) if settings.full_batch else min(settings.batch_size or 0, len(matrix))
    factors = settings.factors or _USUAL_FACTORS
    rows = matrix.users + matrix.movies + batch
    needed, limit = 4 * rows * factors * TRAINERS[settings.chosen_trainer].copies, _memory_limit()
    if limit and needed > limit:
        raise TrainingFailed(
            f"{factors} factors for {matrix.users:,} users and {matrix.movies:,} movies need about "
            f"{needed / 1e9:.1f} GB, and there is {limit / 1e9:.1f} GB of memory. "
            f"Try fewer factors{' or smaller batches' if batch else ''}."
        )


def _memory_limit() -> int | None:
    """In bytes: the tightest limit on this process, or else the machine's memory."""
    budget = proclimits.get_memory_budget()
    return budget.limit if budget else proclimits.get_machine_memory_bytes()


def _is_finite(factors: Factors) -> bool:
    """Whether every number is, and no product of two vectors can overflow."""
    arrays = [*vars(factors.users).values(), *vars(factors.movies).values()]
    return all(np.abs([array.min(), array.max()]).max() < 1e17 for array in arrays)
