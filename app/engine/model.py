"""A model: everything that is learnt from one snapshot of the feedback."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from app.engine.data.attribute_prior import AttributePrior
from app.engine.data.features import Features
from app.engine.data.interactions import interactions_of
from app.engine.data.likes import LikeTimes
from app.engine.data.matrix import FeedbackMatrix
from app.engine.data.rating_range import RatingRange
from app.engine.data.row_table import padded, row_table
from app.engine.ranking.appeal import fading, fit_appeal
from app.engine.ranking.blend import Blend
from app.engine.ranking.ranker import Ranker
from app.engine.rating.drift import Drift
from app.engine.rating.factors import Factors
from app.engine.rating.rating_model import RatingModel
from app.records import Floats, Ints


class Tuning(NamedTuple):
    """What a replay of the store's latest feedback teaches. It suits any model of that store."""

    blend: Blend
    trend_mixture: Floats
    drift: Drift


@dataclass(frozen=True)
class Model:
    # The rating model's arrays have no prefix.
    STORED_AS = ("matrix", "", "ranking", "features", "appeal", "like_times")

    matrix: FeedbackMatrix
    rating: RatingModel | None  # None for a store with no ratings
    ranker: Ranker
    features: Features
    appeal: AttributePrior
    like_times: LikeTimes | None  # stored so that processes share it; else each works it out

    @classmethod
    def build(
        cls,
        matrix: FeedbackMatrix,
        factors: Factors | None,
        features: Features,
        seed: int,
        ranker: Ranker | None = None,
    ) -> Self:
        """Around a trainer's factors, which have the rows of `matrix.rating_matrix()`.

        `ranker` is that of the same matrix, if it has been fitted already.
        """
        rated, interactions = matrix.rating_matrix(), interactions_of(matrix)
        ranker = ranker or Ranker.fit(interactions, rated.values, seed)
        embedding = ranker.embedding.arrays
        rating = (
            RatingModel.of(factors, rated, interactions, embedding, features) if factors else None
        )
        like_times = LikeTimes.of(interactions, RatingRange.of(rated.values).like_threshold)
        appeal = fit_appeal(features, interactions, like_times, ranker.embedding)
        return cls(matrix, rating, ranker, features, appeal, like_times)

    def tuned(self, tuning: Tuning) -> Self:
        trends = replace(self.ranker.trends, mixture=tuning.trend_mixture)
        ranker = replace(self.ranker, trends=trends, blend=tuning.blend)
        rating = self.rating and replace(self.rating, drift=tuning.drift)
        return replace(self, rating=rating, ranker=ranker)

    @cached_property
    def movie_table(self) -> Ints:
        """The row of each movie key, for `look_up`."""
        return row_table(self.matrix.movie_keys)

    @cached_property
    def counts_by_key(self) -> Ints:
        """How many ratings and events of each movie it learnt from."""
        return np.append(self.matrix.movie_counts(), 0).astype(np.int32)[self.movie_table]

    @cached_property
    def keys_by_count(self) -> Ints:
        """The movies' keys, from the one with the most feedback to that with the least."""
        keys = self.matrix.movie_keys
        return keys[np.argsort(-self.counts_by_key[keys], kind="stable")]

    @cached_property
    def new_titles_by_promise(self) -> Ints:
        """The keys of the movies with little feedback, by the odds that their attributes give."""
        biases = self.appeal.expected.biases[:-1]
        odds = np.exp(biases) * fading(padded(self.counts_by_key, len(biases)))
        return np.argsort(-odds, kind="stable")[: np.count_nonzero(odds)].astype(np.int32)
