"""Products in the model's embedding, which covers the long tail and movies that are new."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.jit import kernel
from app.engine.linalg import user_embedding
from app.engine.ranking.embedding import Embedding
from app.engine.ranking.history import History, Horizon
from app.engine.ranking.signals.base import Candidates, Movies, Signal, Training, over
from app.records import Floats, Ints

_HORIZONS = np.array([Horizon.LATELY, Horizon.EVER], np.int64)


@dataclass(frozen=True)
class LowRank(Signal):
    STORED_AS = ("unit",)
    NAME = "low_rank"
    MEANING = "What people with a taste like the user's choose"
    COLUMNS = (over(Horizon.LATELY, 0.15, 0.3), over(Horizon.EVER, 0.3, 0.3))

    unit: float  # makes a typical movie's link to itself 1

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls.of(training.embedding, training.interactions.movie_counts())

    @classmethod
    def of(cls, embedding: Embedding, counts: Ints) -> Self:
        return cls(1 / float(np.average(embedding.scales * embedding.lengths**2, weights=counts)))

    def fill(self, history: History, candidates: Candidates, out: Floats) -> None:
        embedding, new = candidates.movies.embedding, candidates.movies.new_embeddings
        sums = history.rows, history.weights, history.lengths, _HORIZONS
        sum_products(
            embedding.vectors, new, embedding.scales, self.unit, *sums, candidates.rows, out
        )

    def suggest(self, history: History, movies: Movies, totals: Floats) -> None:
        """New movies are in no item-to-item matrix, so nothing else would suggest them."""
        if count := len(movies.new_embeddings):
            taste = user_embedding(
                *movies.embedding.arrays, history.rows, history.weights[Horizon.RECENT]
            )
            totals[-count:] += movies.new_embeddings @ taste * np.float32(self.unit)

    def links(self, rows: Ints, candidates: Candidates) -> Floats:
        embedding, new = candidates.movies.embedding, candidates.movies.new_embeddings
        sources = vectors_at(embedding.vectors, rows) * vectors_at(embedding.scales[:, None], rows)
        return (
            np.float32(self.unit) * sources @ vectors_at(embedding.vectors, candidates.rows, new).T
        )


def vectors_at(vectors: Floats, rows: Ints, more: Floats | None = None) -> Floats:
    """The vectors of these rows, which run on into `more`. Any other row gets zeros."""
    found = np.zeros((len(rows), vectors.shape[1]), np.float32)
    is_own = (rows >= 0) & (rows < len(vectors))
    found[is_own] = vectors[rows[is_own]]
    if more is not None:
        found[rows >= len(vectors)] = more[rows[rows >= len(vectors)] - len(vectors)]
    return found


@kernel
def sum_products(
    vectors: Floats,
    more: Floats,
    scales: Floats,
    unit: float,
    rows: Ints,
    weights: Floats,
    lengths: Ints,
    horizons: Ints,
    candidates: Ints,
    out: Floats,
) -> None:
    """For two horizons, the weighted sum of the history's vectors times each candidate's.

    Candidates' rows run on into `more`. `scales` may be empty.
    """
    rank, first, second = vectors.shape[1], horizons[0], horizons[1]
    one, other = np.zeros(rank, np.float32), np.zeros(rank, np.float32)
    for at in range(max(lengths[first], lengths[second])):
        row = rows[at]
        if 0 <= row < len(vectors):
            scale = np.float32(unit * (scales[row] if len(scales) else 1))
            a, b = scale * weights[first, at], scale * weights[second, at]
            for k in range(rank):
                one[k] += a * vectors[row, k]
                other[k] += b * vectors[row, k]
    for place in range(len(candidates)):
        row, a, b = candidates[place], np.float32(0), np.float32(0)
        if row < len(vectors):
            for k in range(rank):
                a, b = a + one[k] * vectors[row, k], b + other[k] * vectors[row, k]
        elif len(more):
            row -= len(vectors)
            for k in range(rank):
                a, b = a + one[k] * more[row, k], b + other[k] * more[row, k]
        out[0, place], out[1, place] = a, b
