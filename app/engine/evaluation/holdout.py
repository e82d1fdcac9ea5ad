"""Fit on some ratings and measure on others, beside the simple baselines."""

import time
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from app.engine.data.interactions import interactions_of
from app.engine.data.matrix import FeedbackMatrix, RatingMatrix, RatingsAmongEvents
from app.engine.evaluation import acceptance
from app.engine.evaluation.report import Cases, Errors, Loss, PopularityBand, Report
from app.engine.rating.baselines import Biases
from app.engine.rating.factors import Factors
from app.engine.rating.trainers.base import OnEpoch, Validation
from app.engine.rating.trainers.cutoff import kept_movies
from app.engine.rating.trainers.registry import fit
from app.engine.rating.trainers.settings import TrainSettings
from app.records import Floats, Ints, Ratings

CASES = list(Cases.model_fields)  # numbered: 1 for an unknown user, plus 2 for an unknown movie
_POPULARITY_EDGES = [1, 2, 5, 20, 100, 1_000, 10_000, 2**62]
_MOST_TRAINING_SAMPLES = 500_000


@dataclass(frozen=True)
class Trial:
    report: Report
    factors: Factors | None  # None where there are no ratings
    cases: Ints  # (test ratings,) positions in `CASES`
    predictions: Floats  # (test ratings,) NaN unless the case is `predicted`
    std_ratio: float  # the real errors over those that `std` foretold


def try_ratings(
    feedback: FeedbackMatrix, test: Ratings, settings: TrainSettings, on_epoch: OnEpoch
) -> Trial:
    """Fit the ratings of `feedback`, and predict each test rating whose user and movie have one."""
    matrix = feedback.rating_matrix()
    user_rows, movie_rows = matrix.rows_of(test.user_keys, test.movie_keys)
    cases = (user_rows < 0) + np.int8(2) * (movie_rows < 0)
    known = cases == 0
    held = Validation(user_rows[known], movie_rows[known], test.values[known].astype(np.float32))

    report, factors = timed_fit(feedback, held, settings, on_epoch)

    predictions, std_ratio = np.full(len(test), np.nan, np.float32), 1.0
    counts = np.bincount(cases, minlength=len(CASES)).tolist()
    figures: dict[str, Any] = {"cases": Cases(**dict(zip(CASES, counts, strict=True)))}
    if factors:
        figures["users_without_validation"] = matrix.users - len(np.unique(held.user_rows))
        figures["train_rmse"] = _training_rmse(matrix, factors)
    if factors and known.any():
        predictions[known] = factors.predict(held.user_rows, held.movie_rows)
        errors = predictions[known] - held.values
        figures |= _error_figures(matrix, held, errors, factors, settings.cutoff)
        foretold = factors.std(held.user_rows, held.movie_rows)
        std_ratio = _rmse(errors / foretold) if foretold.all() else 1.0
    return Trial(report.model_copy(update=figures), factors, cases, predictions, std_ratio)


def timed_fit(
    feedback: FeedbackMatrix,
    validation: Validation | None,
    settings: TrainSettings,
    on_epoch: OnEpoch,
) -> tuple[Report, Factors | None]:
    """A fit of the ratings, if there are any, and a report that has no held-out figures yet."""
    started, matrix = time.perf_counter(), feedback.rating_matrix()
    events = len(feedback) - len(matrix)
    if events and len(matrix):
        matrix = RatingsAmongEvents(**vars(matrix), interactions=interactions_of(feedback))
    result = fit(matrix, validation, settings, on_epoch) if len(matrix) or not events else None
    losses = result.losses if result else []
    report = Report(
        settings=result.settings if result else settings,
        users=feedback.users,
        movies=feedback.movies,
        ratings=len(matrix),
        events=events,
        fit_seconds=time.perf_counter() - started,
        losses=[Loss(train=loss.train, validation=loss.validation) for loss in losses],
    )
    return report, result.factors if result else None


def _error_figures(
    matrix: RatingMatrix, held: Validation, errors: Floats, factors: Factors, cutoff: int | None
) -> dict[str, Any]:
    biases = Biases.of(matrix)
    bias_errors = biases.predict(held.user_rows, held.movie_rows) - held.values
    popularity = matrix.movie_counts()[held.movie_rows]
    bands = [
        PopularityBand(
            least=least,
            most=min(beyond - 1, int(popularity.max())),
            predicted=int(within.sum()),
            rmse=_rmse(errors[within]),
            biases_only_rmse=_rmse(bias_errors[within]),
        )
        for least, beyond in pairwise(_POPULARITY_EDGES)
        if (within := (least <= popularity) & (popularity < beyond)).any()
    ]
    kept = kept_movies(matrix, cutoff)[held.movie_rows]
    return dict(_errors(errors)) | {
        "mean_only": _errors(biases.mean - held.values),
        "biases_only": _errors(bias_errors),
        "by_popularity": bands,
        "kept_movies_rmse": _rmse(errors[kept]) if cutoff and kept.any() else None,
        "rejection": acceptance.on_errors(errors, bias_errors, factors.high - factors.low),
    }


def _training_rmse(matrix: RatingMatrix, factors: Factors) -> float:
    sample = np.arange(0, len(matrix), len(matrix) // _MOST_TRAINING_SAMPLES + 1)
    predictions = factors.predict(matrix.user_rows_at(sample), matrix.movie_rows[sample])
    return _rmse(predictions - matrix.values[sample])


def _errors(errors: Floats) -> Errors:
    return Errors(rmse=_rmse(errors), mae=float(np.abs(errors).mean(dtype=np.float64)))


def _rmse(errors: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(errors, dtype=np.float64))))
