"""Compiling before the first request, so that none waits for it."""

from functools import cache

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.features import Features
from app.engine.data.matrix import FeedbackMatrix
from app.engine.model import Model
from app.engine.rating.factors import Factors, FactorTable
from app.engine.serving.query import ListQuery
from app.engine.serving.recommender import Recommender
from app.records import Feedback, Movie, Ratings


@cache
def warm_up() -> None:
    """Compile or load every kernel that serving needs, by using each on a tiny model."""
    keys, ones = np.arange(4, dtype=np.int32), np.ones(4, np.float32)
    ratings = Ratings(keys, keys, ones, keys.astype(np.uint32))
    catalogue = Catalogue.of(Movie(key, str(key), genres=(str(key),)) for key in range(4))
    table = FactorTable(ones[:3], np.eye(3, dtype=np.float32), ones[:3], ones[:3])
    matrix = FeedbackMatrix.of(ratings[:3])
    model = Model.build(matrix, Factors(1, 0, 2, table, table), Features.of(catalogue), 0)
    recommender = Recommender.of(model, CurrentFeedback(matrix).with_changes(ratings), catalogue)
    recommender.predictor.predict(3, 3, at=0)
    recommender.predictor.predict_many(keys, keys, at=0)
    recommender.recommend(
        3, ListQuery(boost=catalogue.visible, explain=True, fallback=True, explore=0.5)
    )
    recommender.recommend(0, ListQuery(sort="rating"))
    recommender.similar(0, ListQuery())
    recommender.onboarding(ListQuery(), [recommender.visitor(Feedback.of(ratings[:1]), at=0)])
    recommender.audience(0, 1, False, False)
    recommender.popular(ListQuery(), since=1)
