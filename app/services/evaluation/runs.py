"""One evaluation, and a sweep of them over the values of one setting."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
from pydantic import BaseModel, ValidationError

from app.engine.evaluation import splits
from app.engine.evaluation.acceptance import with_lists
from app.engine.evaluation.holdout import CASES, Trial, try_ratings
from app.engine.evaluation.report import Report
from app.engine.rating.trainers.registry import fit
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.retrain import stage
from app.errors import InvalidRequest, NoRatings, TrainingFailed
from app.files.writing import Format, write_table
from app.records import OnProgress
from app.services.evaluation import lists
from app.services.evaluation.dataset import Dataset
from app.services.evaluation.options import ListCheckOptions
from app.services.float32 import as_float32_list

MOST_SWEEP_VALUES = 100
_WARM_UP_RATINGS = 2_000
_FIT_SHARE = 0.3  # of the progress bar
_PREDICTIONS = pa.schema(
    {
        "user": pa.string(),
        "movie": pa.string(),
        "actual": pa.float64(),
        "prediction": pa.float64(),
        "case": pa.string(),
    }
)


class Point(BaseModel):
    """One value of a swept setting: its report, or why its fit failed."""

    value: bool | int | float | str | None
    report: Report | None = None
    error: str | None = None

    @property
    def label(self) -> str:
        if self.value is None:
            return "unset"
        return f"{self.value:g}" if isinstance(self.value, float) else str(self.value).lower()


@dataclass(frozen=True)
class Sweep:
    setting: str
    points: list[Point]
    best: Point  # by validation error; the first that could be fitted, if none can be measured
    best_trial: Trial


def evaluate(
    data: Dataset, settings: TrainSettings, options: ListCheckOptions, on_progress: OnProgress
) -> Trial:
    """The errors of one fit of the training part, and then the lists."""
    on_epoch = stage(on_progress, "fitting", 0, _FIT_SHARE)
    _warm_up(data, settings)
    trial = try_ratings(data.matrix, data.test_ratings, settings, on_epoch)

    def after_the_fit(name: str, done: float) -> None:
        on_progress(name, _FIT_SHARE + (1 - _FIT_SHARE) * done)

    if data.is_replayed:
        figures = lists.replayed(data, settings, options, after_the_fit)
    else:
        figures = lists.held_out(data, trial.factors, settings, options, after_the_fit)
    return replace(trial, report=with_lists(trial.report, figures))


def variations(fixed: Mapping[str, Any], setting: str, texts: Sequence[str]) -> list[TrainSettings]:
    """The settings for each value. All are checked before any is tried."""
    if setting in fixed:
        raise InvalidRequest(f"{setting} is being swept, so it cannot also be given as a flag.")
    if not 0 < len(texts) <= MOST_SWEEP_VALUES:
        raise InvalidRequest(f"A sweep takes from 1 to {MOST_SWEEP_VALUES} values.")
    varied = []
    for text in texts:
        given = {**fixed} if text == "unset" else {**fixed, setting: text}
        try:
            varied.append(TrainSettings.model_validate(given, strict=False))
        except ValidationError as error:
            first = error.errors()[0]
            name = first["loc"][0] if first["loc"] else setting
            message = first["msg"].removeprefix("Value error, ")
            raise InvalidRequest(f"{name} {given.get(str(name), text)}: {message}") from None
    return varied


def sweep(
    data: Dataset, setting: str, varied: Sequence[TrainSettings], on_progress: OnProgress
) -> Sweep:
    """A value whose fit fails is reported, and the others go on."""
    data.require_ratings("A sweep compares rating errors, so it")
    points: list[Point] = []
    best: tuple[Point, Trial] | None = None
    for at, settings in enumerate(varied):
        point = Point(value=getattr(settings, setting))
        points.append(point)
        shares = at / len(varied), (at + 1) / len(varied)
        on_epoch = stage(on_progress, f"{setting} {point.label} ", *shares)
        _warm_up(data, settings)
        try:
            trial = try_ratings(data.matrix, data.test_ratings, settings, on_epoch)
        except TrainingFailed as error:
            point.error = str(error)
            continue
        point.report = trial.report
        if best is None or (trial.report.rmse or 0) < (best[1].report.rmse or 0):
            best = point, trial
    if best is None:
        raise TrainingFailed(f"No value could be fitted. {points[0].error}")
    return Sweep(setting, points, *best)


def predictions_file(data: Dataset, trial: Trial, format: Format) -> Iterator[bytes]:
    """Each test rating in its original order, with its prediction, if any, and its case."""

    def batch(rows: slice) -> pa.RecordBatch:
        test = data.test_ratings[rows]
        columns = [
            [data.user_ids[key] for key in test.user_keys.tolist()],
            [data.catalogue[key].id for key in test.movie_keys.tolist()],
            as_float32_list(test.values),
            as_float32_list(trial.predictions[rows]),
            pa.array(CASES).take(trial.cases[rows]),
        ]
        return pa.record_batch(columns, names=_PREDICTIONS.names)

    size = 100_000
    starts = range(0, len(data.test_ratings), size)
    batches = (batch(slice(start, start + size)) for start in starts)
    return write_table(batches, _PREDICTIONS, format)


def _warm_up(data: Dataset, settings: TrainSettings) -> None:
    """Import and compile the trainer on a few ratings, so that `fit_seconds` is the fit alone."""
    few = splits.first(data.training_ratings, _WARM_UP_RATINGS)
    with suppress(NoRatings, TrainingFailed):
        fit(few, None, settings.model_copy(update={"epochs": 2}))
