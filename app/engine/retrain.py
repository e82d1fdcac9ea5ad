"""A retrain: check and tune on held-out feedback, and then learn from all of it."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from app.engine.data.catalogue import Catalogue
from app.engine.data.features import Features
from app.engine.data.interactions import interactions_of
from app.engine.data.matrix import FeedbackMatrix
from app.engine.evaluation import acceptance, splits
from app.engine.evaluation.holdout import timed_fit, try_ratings
from app.engine.evaluation.report import Report
from app.engine.evaluation.tuning import tune
from app.engine.model import Model, Tuning
from app.engine.model_format import is_finite
from app.engine.ranking.ranker import Ranker
from app.engine.rating.trainers.base import OnEpoch
from app.engine.rating.trainers.gradient.calibration import rescaled
from app.engine.rating.trainers.registry import TRAINERS
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.serving.recommender import Recommender
from app.records import OnProgress

LEAST_TO_CHECK = 100
REPLAYED_FRACTION = 0.1
MOST_HELD_OUT = 500_000
# A random twentieth of the ratings measures the errors, or up to a tenth to have this many.
_ENOUGH_RATINGS = 2_000
# The check's replay keeps only one core busy, so the final signals are fitted meanwhile. In a
# larger store the replay is a small part of the work, and two models would set the peak of memory.
_MOST_TO_OVERLAP = 2_000_000


class Check(NamedTuple):
    report: Report
    tuning: Tuning
    std_ratio: float  # the real errors over those that `std` foretold


def train(
    matrix: FeedbackMatrix, catalogue: Catalogue, settings: TrainSettings, on_progress: OnProgress
) -> tuple[Model, Report]:
    """The model to serve, and a report whose held-out figures are those of the check."""
    with threadpool_limits(1):  # BLAS's own threads stall whenever the API has work for a core
        return _train(matrix, catalogue, settings, on_progress)


def _train(
    matrix: FeedbackMatrix, catalogue: Catalogue, settings: TrainSettings, on_progress: OnProgress
) -> tuple[Model, Report]:
    def fit_ranker() -> Ranker:
        return Ranker.fit(interactions_of(matrix), matrix.rating_matrix().values, settings.seed)

    def before_replay() -> None:
        if len(matrix) <= _MOST_TO_OVERLAP:
            rankers.append(other_core.submit(fit_ranker))

    features = Features.of(catalogue)
    rankers: list[Future[Ranker]] = []
    with ThreadPoolExecutor(1) as other_core:
        checked = check(matrix, catalogue, features, settings, on_progress, before_replay)
    if checked and settings.stops_early:
        settings = checked.report.settings  # with the count of epochs that was best

    on_epoch = stage(on_progress, "fitting", 0.55 if checked else 0, 0.9)
    report, factors = timed_fit(matrix, None, settings.without_early_stopping(), on_epoch)
    if checked:
        final = ["users", "movies", "ratings", "events", "fit_seconds"]
        if not settings.stops_early:
            final.append("settings")
        report = checked.report.model_copy(update={name: getattr(report, name) for name in final})
        is_measured = report.cases.predicted >= acceptance.LEAST_RATINGS
        if factors and is_measured and not TRAINERS[settings.chosen_trainer].is_calibrated:
            factors = rescaled(factors, checked.std_ratio)

    on_progress("ranking", 0.9)
    started = time.perf_counter()
    model = Model.build(
        matrix, factors, features, settings.seed, rankers[0].result() if rankers else None
    )
    model = model.tuned(checked.tuning) if checked else model
    report = report.model_copy(update={"ranking_seconds": time.perf_counter() - started})
    if not is_finite(model):
        report = report.model_copy(update={"rejection": acceptance.NOT_FINITE})
    return model, report


def check(
    matrix: FeedbackMatrix,
    catalogue: Catalogue,
    features: Features,
    settings: TrainSettings,
    on_progress: OnProgress,
    before_replay: Callable[[], None] = lambda: None,
) -> Check | None:
    """Learn without the latest feedback and a few random ratings, and then try both.

    No model is returned, so that this one is freed before the final fit.
    """
    if len(matrix) < LEAST_TO_CHECK:
        return None
    on_epoch = stage(on_progress, "checking", 0, 0.35)
    ratings = max(int((matrix.kinds == 0).sum()), 1)
    held_share = min(max(0.05, min(_ENOUGH_RATINGS / ratings, 0.1)), MOST_HELD_OUT / ratings)
    latest_share = min(REPLAYED_FRACTION, MOST_HELD_OUT / len(matrix))
    earlier, held, later = splits.for_check(matrix, latest_share, held_share, settings.seed)
    for_check = TRAINERS[settings.chosen_trainer].for_check(settings, earlier.rating_matrix())
    trial = try_ratings(earlier, held, for_check, on_epoch)

    on_progress("checking lists", 0.35)
    model = Model.build(earlier, trial.factors, features, settings.seed)
    on_progress("checking lists", 0.45)
    before_replay()
    tuning, figures = tune(Recommender.of(model, None, catalogue), later)
    return Check(acceptance.with_lists(trial.report, figures), tuning, trial.std_ratio)


def stage(on_progress: OnProgress, name: str, start: float, end: float) -> OnEpoch:
    """Begin a stage whose epochs fill the work from the share `start` to the share `end`."""
    on_progress(name, start)
    return lambda done, planned: on_progress(name, start + (end - start) * done / planned)
