"""Compiling before the first request, so that none waits for it."""

from functools import cache

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.matrix import FeedbackMatrix
from app.engine.model import build_model
from app.engine.rating.factors import Factors, FactorTable
from app.engine.serving.query import ListQuery
from app.engine.serving.recommender import Recommender
from app.records import Movie, Ratings


@cache
def warm_up() -> None:
    """Compile or load every kernel that serving needs, by using each on a tiny model."""
    keys, ones = np.arange(3, dtype=np.int32), np.ones(3, np.float32)
    ratings = Ratings(keys, keys, ones, keys.astype(np.uint32))
    catalogue = Catalogue.of(Movie(key, str(key)) for key in range(3))
    side = FactorTable(ones[:2], np.eye(2, dtype=np.float32), ones[:2], ones[:2])
    model = build_model(FeedbackMatrix.of(ratings[:2]), Factors(1, 0, 2, side, side), catalogue, 0)
    recommender = Recommender(model, CurrentFeedback(model.matrix).with_changes(ratings), catalogue)
    recommender.predictor.predict(2, 2)
    recommender.predictor.predict_many(keys, keys)
    recommender.recommend(2, ListQuery(explain=True))
    recommender.similar(0, ListQuery())
    recommender.popular(ListQuery())
