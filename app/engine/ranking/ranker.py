"""The ranking half of a model: its signals, and the blend of them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from typing import Self

import numpy as np

from app.engine.data.matrix import FeedbackMatrix
from app.engine.data.rating_range import RatingRange
from app.engine.jit import all_cores
from app.engine.ranking.blend import Blend, log_features
from app.engine.ranking.embedding import Embedding
from app.engine.ranking.history import History, Horizons
from app.engine.ranking.sequences import Sequences
from app.engine.ranking.signals.base import Candidates, Signal, Training
from app.engine.ranking.signals.popularity import Popularity, Trending
from app.engine.ranking.signals.registry import SIGNALS
from app.engine.ranking.trends import Trends, taste_weights
from app.records import Floats


@dataclass(frozen=True)
class Ranker:
    STORED_AS = ("horizons", "trends", "embedding", "signals", "blend")

    horizons: Horizons
    trends: Trends
    embedding: Embedding
    signals: tuple[Signal, ...]
    blend: Blend

    @classmethod
    def fit(cls, interactions: FeedbackMatrix, ratings: Floats, seed: int) -> Self:
        """With the blend at its starting weights. `ratings` are the values of all of them."""
        with all_cores() as pool:
            embedding = pool.submit(Embedding.fit, interactions, seed)
            weights = taste_weights(interactions)
            sequences = Sequences.of(interactions, weights, seed)
            nearby = sequences.neighbours(is_directed=False, reach=np.inf, exponent=0.5)
            training = Training(interactions, weights, embedding.result(), sequences, nearby, seed)
            signals = tuple(pool.map(lambda signal: signal.fit(training), SIGNALS))
        return cls.of(interactions, ratings, training.embedding, signals)

    @classmethod
    def of(
        cls,
        interactions: FeedbackMatrix,
        ratings: Floats,
        embedding: Embedding,
        signals: tuple[Signal, ...],
    ) -> Self:
        bulk = RatingRange.of(ratings)
        trends = Trends.fit(interactions, bulk.like_threshold)
        horizons = Horizons.fit(ratings, bulk)
        return cls(horizons, trends, embedding, signals, Blend.starting(signals))

    def __post_init__(self) -> None:
        if self.blend.columns != Blend.starting(self.signals).columns:
            raise ValueError("the blend is for other columns than the signals have")

    def values(self, history: History, candidates: Candidates) -> Floats:
        """Every column of every signal, float32 (columns, candidates)."""
        values = np.zeros((len(self.blend.columns), len(candidates.rows)), np.float32)
        for signal, span in self.spans:
            signal.fill(history, candidates, values[span])
        return values

    def features(self, history: History, candidates: Candidates) -> Floats:
        """`values` as the blend weighs them."""
        values = self.values(history, candidates)
        log_features(values, self.blend.scales)
        return values

    def weights(self, history: History, is_linked: bool) -> Floats:
        """Of each column, for one user.

        Links favour popular movies, and the blend may learn to make up for that by counting
        popularity against them. So where there are no links, it has at least its starting weight.
        """
        weights: Floats = history.context @ self.blend.weights
        return weights if is_linked else np.maximum(weights, self._least_without_links)

    @cached_property
    def _least_without_links(self) -> Floats:
        counts = [
            isinstance(one, Trending | Popularity) for one in self.signals for _ in one.COLUMNS
        ]
        return np.where(counts, Blend.starting(self.signals).weights[0], np.float32(-np.inf))

    @cached_property
    def spans(self) -> list[tuple[Signal, slice]]:
        """Each signal, and where its columns are among all."""
        edges = accumulate((len(signal.COLUMNS) for signal in self.signals), initial=0)
        return list(zip(self.signals, starmap(slice, pairwise(edges)), strict=True))

    @cached_property
    def suggesting(self) -> list[Signal]:
        return [signal for signal in self.signals if type(signal).suggest is not Signal.suggest]

    @cached_property
    def is_personal(self) -> Floats:
        """For each column, 1 or 0."""
        flags = [signal.IS_PERSONAL for signal in self.signals for _ in signal.COLUMNS]
        return np.array(flags, np.float32)
