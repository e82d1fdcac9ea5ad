"""One evaluation, and a sweep of them over the values of one setting."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, ValidationError

from app.engine.evaluation import splits
from app.engine.evaluation.acceptance import with_lists
from app.engine.evaluation.holdout import CASES, Trial, try_ratings
from app.engine.evaluation.report import Report
from app.engine.evaluation.served_lists import hits_by_user, on_held_out
from app.engine.model import Model
from app.engine.rating.trainers.registry import fit
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.retrain import check, stage
from app.engine.serving.recommender import Recommender
from app.errors import InvalidRequest, TrainingFailed
from app.files.writing import Format, write_table
from app.records import Feedback, OnProgress
from app.services.evaluation.dataset import Dataset
from app.services.evaluation.options import ListCheckOptions
from app.services.float32 import as_float32_list

MOST_SWEEP_VALUES = 100
_WARM_UP_RATINGS = 2_000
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
    data: Dataset, settings: TrainSettings, lists: ListCheckOptions, on_progress: OnProgress
) -> Trial:
    on_epoch = stage(on_progress, "fitting", 0, 0.4)
    _warm_up(data, settings)
    trial = try_ratings(data.matrix, data.test, settings, on_epoch)
    if lists.list_users == 0 or not trial.report.cases.predicted:
        return trial
    on_progress("checking lists", 0.4)
    checked = check(data.matrix, data.catalogue, settings, lambda stage, done: None)
    model = Model.build(data.matrix, trial.factors, data.catalogue, settings.seed)
    model = model.tuned(checked.tuning) if checked else model
    recommender = Recommender.of(model, None, data.catalogue)
    least = (
        recommender.feedback.like_threshold if lists.hit_threshold is None else lists.hit_threshold
    )
    liked = Feedback.of(data.test[data.test.values >= np.float32(least)])
    figures = on_held_out(
        recommender, hits_by_user(data.matrix, liked, lists.list_users, settings.seed)
    )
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
    points: list[Point] = []
    best: tuple[Point, Trial] | None = None
    for at, settings in enumerate(varied):
        point = Point(value=getattr(settings, setting))
        points.append(point)
        shares = at / len(varied), (at + 1) / len(varied)
        on_epoch = stage(on_progress, f"{setting} {point.label} ", *shares)
        _warm_up(data, settings)
        try:
            trial = try_ratings(data.matrix, data.test, settings, on_epoch)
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
        test = data.test[rows]
        columns = [
            [data.user_ids[key] for key in test.user_keys.tolist()],
            [data.catalogue[key].id for key in test.movie_keys.tolist()],
            as_float32_list(test.values),
            as_float32_list(trial.predictions[rows]),
            pa.array(CASES).take(trial.cases[rows]),
        ]
        return pa.record_batch(columns, names=_PREDICTIONS.names)

    size = 100_000
    batches = (batch(slice(start, start + size)) for start in range(0, len(data.test), size))
    return write_table(batches, _PREDICTIONS, format)


def _warm_up(data: Dataset, settings: TrainSettings) -> None:
    """Import and compile the trainer on a few ratings, so that `fit_seconds` is the fit alone."""
    few = splits.first(data.matrix, _WARM_UP_RATINGS)
    with suppress(TrainingFailed):
        fit(few, None, settings.model_copy(update={"epochs": 2}))
