"""The lists of an evaluation. Each way to measure them gives fields for a `Report`."""

from typing import Any

import numpy as np

from app.engine import retrain
from app.engine.data.features import Features
from app.engine.data.matrix import FeedbackMatrix
from app.engine.data.rating_range import RatingRange
from app.engine.evaluation import served_lists
from app.engine.evaluation.replay import are_targets
from app.engine.evaluation.report import Report
from app.engine.model import Model
from app.engine.rating.factors import Factors
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.serving.recommender import Recommender
from app.records import Feedback, Kind, Mask, OnProgress
from app.services.evaluation.dataset import Dataset
from app.services.evaluation.options import ListCheckOptions


def held_out(
    data: Dataset,
    factors: Factors | None,
    settings: TrainSettings,
    options: ListCheckOptions,
    on_progress: OnProgress,
) -> dict[str, Any]:
    """One list for each user, from a model with these factors that is tuned as a retrain's is."""
    liked = data.test[_are_hits(data, options)]
    hits = served_lists.hits_by_user(data.matrix, liked, options.list_users, settings.seed)
    if not hits:
        return {}
    features = Features.of(data.catalogue)
    checked = retrain.check(
        data.matrix,
        data.catalogue,
        features,
        settings,
        lambda _, done: on_progress("tuning lists", done),
    )
    on_progress("ranking", 0.6)
    model = Model.build(data.matrix, factors, features, settings.seed)
    served = Recommender.of(model.tuned(checked.tuning) if checked else model, None, data.catalogue)
    figures = served_lists.on_held_out(
        served, hits, options.repeat, lambda done: on_progress("checking lists", 0.7 + 0.3 * done)
    )
    return figures | {"signals": checked.report.signals if checked else []}


def replayed(
    data: Dataset, settings: TrainSettings, options: ListCheckOptions, on_progress: OnProgress
) -> dict[str, Any]:
    """A list before each hit and a prediction before each rating, as the test rows come in."""
    start, reports = len(data.matrix), list[Report]()
    stream = Feedback.join([*data.matrix.blocks(), data.test])
    is_hit = _are_hits(data, options)
    if options.list_users is not None:
        users = np.unique(data.test.user_keys[is_hit])
        sample = np.random.default_rng(settings.seed).permutation(users)[: options.list_users]
        is_hit &= np.isin(data.test.user_keys, sample)

    def train(matrix: FeedbackMatrix) -> Model:
        done = len(reports) / 2
        model, report = retrain.train(
            matrix, data.catalogue, settings, lambda *_: on_progress("training", done)
        )
        reports.append(report)
        return model

    figures = served_lists.in_replay(
        stream,
        start,
        np.append(np.zeros(start, bool), is_hit),
        stream.kinds == Kind.RATING,
        train,
        data.catalogue,
        options.repeat,
        lambda done: on_progress("replaying", done),
    )
    return figures | {"signals": reports[-1].signals}


def _are_hits(data: Dataset, options: ListCheckOptions) -> Mask:
    least = options.hit_threshold
    if least is None:
        ratings = data.training_ratings if len(data.training_ratings) else data.test_ratings
        least = RatingRange.of(ratings.values).like_threshold
    return are_targets(data.test, float(np.float32(least)))
