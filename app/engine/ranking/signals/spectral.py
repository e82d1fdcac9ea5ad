"""The leading eigenvectors of the co-occurrences, which link movies through shared neighbours."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.linalg import row_norms, subspace_iteration
from app.engine.ranking.history import History, Horizon
from app.engine.ranking.signals.base import Candidates, Signal, Training, over
from app.engine.ranking.signals.low_rank import sum_products, vectors_at
from app.records import Floats, Ints

_LEAST_RANK, _MOST_RANK = 16, 128
_CELLS = 4_000_000
_STEPS = 5
_HORIZONS = np.array([Horizon.LAST, Horizon.LATELY], np.int64)


@dataclass(frozen=True)
class Spectral(Signal):
    STORED_AS = ("vectors",)
    NAME = "spectral"
    MEANING = "Movies from the same corner of the catalogue as the user's latest"
    COLUMNS = (over(Horizon.LAST, 0.15, 0.2), over(Horizon.LATELY, 0.15, 0.2))

    vectors: Floats  # float32 (movies, rank); a typical one has a length of 1

    @classmethod
    def fit(cls, training: Training) -> Self:
        graph, movies = training.nearby.sparse(), training.interactions.movies
        if not graph.nnz:
            return cls(np.zeros((movies, 1), np.float32))
        graph = graph + graph.T
        rank = min(max(_CELLS // movies, _LEAST_RANK), _MOST_RANK, movies)
        start = np.random.default_rng(training.seed).standard_normal((movies, rank), np.float32)
        basis = subspace_iteration(graph.dot, start, _STEPS)
        vectors = basis * np.sqrt(np.abs(np.einsum("mk,mk->k", basis, graph @ basis)))
        vectors /= np.sqrt(row_norms(vectors)[:, None] + 1e-9)  # halfway to cosines
        typical = np.average(row_norms(vectors), weights=training.interactions.movie_counts())
        return cls(np.ascontiguousarray(vectors / (typical or 1), np.float32))

    def fill(self, history: History, candidates: Candidates, out: Floats) -> None:
        sums = history.rows, history.weights, history.lengths, _HORIZONS
        no_more, no_scales = self.vectors[:0], out[0, :0]
        sum_products(self.vectors, no_more, no_scales, 1.0, *sums, candidates.rows, out)

    def links(self, rows: Ints, candidates: Candidates) -> Floats:
        return vectors_at(self.vectors, rows) @ vectors_at(self.vectors, candidates.rows).T
