"""From the arrays of each older model format to those of the next."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from app.engine.data.matrix import FeedbackMatrix
from app.engine.model_arrays import Arrays, assemble, flatten
from app.engine.ranking.embedding import Embedding
from app.engine.ranking.neighbours import Neighbours
from app.engine.ranking.ranker import Ranker
from app.engine.ranking.signals.ease import Ease
from app.engine.ranking.signals.genres import Genres
from app.engine.ranking.signals.low_rank import LowRank
from app.engine.ranking.signals.popularity import Popularity, Trending
from app.engine.ranking.signals.predicted_rating import PredictedRating
from app.engine.ranking.signals.repeat import Repeat
from app.engine.rating.drift import Drift

Migration: TypeAlias = Callable[[Arrays], Arrays]


def _from_format_1(old: Arrays) -> Arrays:
    """Format 1 had no events, no drift and no blend.

    Its factors stay as they are. Its embedding and EASE weights become signals, beside those that
    take no time to fit, and the blend has its starting weights.
    """
    arrays = old | {"matrix.kinds": np.zeros(len(old["matrix.values"]), np.uint8)}
    matrix: FeedbackMatrix = assemble(FeedbackMatrix, "matrix", arrays)
    embedding: Embedding = assemble(Embedding, "watching.embedding", arrays)
    head = old["watching.head"]
    targets, weights = head[old["watching.neighbours.targets"]], old["watching.neighbours.weights"]
    # Those weights were only what the embedding's first 32 directions missed.
    vectors = np.ascontiguousarray(embedding.vectors[:, :32])
    weights = weights + [
        vectors[to] @ vectors[one] * embedding.scales[one]
        for one, to in zip(head, targets, strict=True)
    ]
    weights[targets == head[:, None]] = 0
    counts = matrix.movie_counts()
    ease = Ease(Neighbours.of(head, targets, weights, counts))
    fitted = ease, LowRank.of(embedding, counts), Popularity.of(counts)
    signals = *fitted, Genres(), Repeat(), Trending(), PredictedRating()
    ranker = Ranker.of(matrix, matrix.values, embedding, signals)
    return arrays | dict(flatten(ranker, "ranking")) | dict(flatten(Drift.none(), "drift"))


MIGRATIONS: dict[int, Migration] = {1: _from_format_1}
