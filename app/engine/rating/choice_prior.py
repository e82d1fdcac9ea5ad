"""What the choice of movies says of a user, whatever ratings they gave them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.data.matrix import RatingMatrix
from app.engine.ranking.low_rank import Embedding, user_embedding
from app.engine.rating.factors import FactorTable
from app.engine.rating.fold_in import trust
from app.records import Floats, Ints

_SAMPLE = 20_000
_PENALTY = 100.0  # in users, for the weakest direction of the embedding


@dataclass(frozen=True)
class ChoicePrior:
    """A ridge regression from what a user rated to their point, as in NSVD (Paterek, 2007)."""

    intercept: Floats  # float64 (1 + rank,)
    effects: Floats  # float64 (the embedding's rank, 1 + rank)

    @classmethod
    def fit(cls, matrix: RatingMatrix, embedding: Embedding, users: FactorTable) -> Self:
        some = np.arange(0, matrix.users, matrix.users // _SAMPLE + 1)
        spans = zip(matrix.starts[some].tolist(), matrix.starts[some + 1].tolist(), strict=True)
        habits = [_habits(embedding, matrix.movie_rows[start:stop]) for start, stop in spans]
        design = np.column_stack([np.ones(len(some)), habits])
        weighted = design.T * trust(matrix.user_counts()[some])
        penalty = _PENALTY * np.mean(design[:, -1] ** 2) + 1e-12
        penalties = np.diag([0.0] + [penalty] * (design.shape[1] - 1))
        points = np.column_stack([users.biases[some], users.vectors[some]])
        solution = np.linalg.solve(weighted @ design + penalties, weighted @ points)
        return cls(solution[0], solution[1:])

    def point(self, embedding: Embedding, rows: Ints) -> Floats:
        """The bias and vector to expect of someone who rated these movies, float64 (1 + rank,)."""
        point: Floats = self.intercept + _habits(embedding, rows) @ self.effects
        return point


def _habits(embedding: Embedding, rows: Ints) -> Floats:
    weights = np.full(len(rows), len(rows) ** -0.5, np.float32)
    return user_embedding(embedding.vectors, embedding.scales, rows, weights)
