"""From the arrays of each older model format to those of the next."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from app.engine.data.attribute_prior import AttributePrior
from app.engine.data.features import FACT, Features, SparseRows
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
    features, content = _genres_and_decades(old)
    appeal = AttributePrior.of(
        np.zeros((len(content.coefficients), 1 + embedding.vectors.shape[1]), np.float32),
        features.rows,
    )
    parts = {
        "ranking": ranker,
        "drift": Drift.none(),
        "features": features,
        "content": content,
        "appeal": appeal,
    }
    return arrays | {
        name: array for path, part in parts.items() for name, array in flatten(part, path)
    }


def _genres_and_decades(old: Arrays) -> tuple[Features, AttributePrior]:
    """Format 1 knew only those terms, each with a value of 1, and kept no movie's features."""
    terms = assemble(tuple[str, ...], "content.features", old)
    no_rows = SparseRows(np.zeros((1, 0), np.uint16), np.zeros((1, 0), np.float32))
    features = Features(terms, np.ones(len(terms) + 1, np.float32), no_rows, np.empty(0, np.int64))
    coefficients = np.vstack([old["content.intercept"], old["content.effects"] / FACT])
    return features, AttributePrior.of(coefficients.astype(np.float32), no_rows)


MIGRATIONS: dict[int, Migration] = {1: _from_format_1}
