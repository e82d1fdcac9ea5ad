"""A retrain: check the settings on held-out ratings, then learn from every rating."""

import time

from app.engine.data.catalogue import Catalogue
from app.engine.data.matrix import FeedbackMatrix
from app.engine.evaluation import acceptance, splits
from app.engine.evaluation.holdout import timed_fit, try_lists, try_ratings
from app.engine.evaluation.report import Report
from app.engine.model import Model, build_model
from app.engine.model_format import is_finite
from app.engine.rating.trainers.base import OnEpoch
from app.engine.rating.trainers.gradient.calibration import rescaled
from app.engine.rating.trainers.registry import TRAINERS
from app.engine.rating.trainers.settings import TrainSettings
from app.records import OnProgress

HELD_OUT_FRACTION = 0.1
MOST_HELD_OUT = 500_000
LEAST_TO_CHECK = 100
LIST_USERS = 2_000


def train(
    matrix: FeedbackMatrix, catalogue: Catalogue, settings: TrainSettings, on_progress: OnProgress
) -> tuple[Model, Report]:
    """The model to serve, and a report whose held-out figures are those of the check."""
    check, std_ratio = None, 1.0
    if len(matrix) >= LEAST_TO_CHECK:
        check, std_ratio = _check(matrix, catalogue, settings, on_progress)
    if check and settings.stops_early:
        settings = check.settings  # with the count of epochs that was best

    on_epoch = stage(on_progress, "fitting", 0.5 if check else 0, 0.9)
    report, factors = timed_fit(matrix, None, settings.without_early_stopping(), on_epoch)
    if check:
        final = ["users", "movies", "ratings", "fit_seconds"]
        if not settings.stops_early:
            final.append("settings")
        report = check.model_copy(update={name: getattr(report, name) for name in final})
        is_calibrated = TRAINERS[settings.chosen_trainer].is_calibrated
        if not is_calibrated and check.cases.predicted >= acceptance.LEAST_RATINGS:
            factors = rescaled(factors, std_ratio)

    on_progress("ranking", 0.9)
    started = time.perf_counter()
    model = build_model(matrix, factors, catalogue, settings.seed)
    report = report.model_copy(update={"ranking_seconds": time.perf_counter() - started})
    if not is_finite(model):
        report = report.model_copy(update={"rejection": acceptance.NOT_FINITE})
    return model, report


def _check(
    matrix: FeedbackMatrix, catalogue: Catalogue, settings: TrainSettings, on_progress: OnProgress
) -> tuple[Report, float]:
    """Only figures are returned, so that the check's model is freed before the final fit."""
    on_epoch = stage(on_progress, "checking", 0, 0.4)
    fraction = min(HELD_OUT_FRACTION, MOST_HELD_OUT / len(matrix))
    rest, test = splits.apart(matrix, splits.at_random(len(matrix), fraction, settings.seed))
    settings = TRAINERS[settings.chosen_trainer].for_check(settings, rest)
    trial = try_ratings(rest, test, settings, on_epoch)
    on_progress("checking lists", 0.4)
    return try_lists(trial, rest, test, catalogue, LIST_USERS).report, trial.std_ratio


def stage(on_progress: OnProgress, name: str, start: float, end: float) -> OnEpoch:
    """Begin a stage whose epochs fill the work from the share `start` to the share `end`."""
    on_progress(name, start)
    return lambda done, planned: on_progress(name, start + (end - start) * done / planned)
