"""What the choice of movies says of a user, whatever ratings they gave them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.data.matrix import RatingMatrix
from app.engine.linalg import ridge_regression, user_embedding
from app.engine.rating.factors import FactorTable
from app.engine.rating.fold_in import confidence
from app.records import Floats, Ints

_SAMPLE = 20_000
_PENALTY = 100.0  # in users, for the weakest direction of the embedding


@dataclass(frozen=True)
class ChoicePrior:
    """A ridge regression from what a user rated to their factors, as in NSVD (Paterek, 2007)."""

    STORED_AS = ("intercept", "effects")

    intercept: Floats  # float64 (1 + rank,)
    effects: Floats  # float64 (the embedding's rank, 1 + rank)

    @classmethod
    def fit(cls, matrix: RatingMatrix, vectors: Floats, scales: Floats, users: FactorTable) -> Self:
        """`vectors` and `scales` are those of the movies' embedding."""
        some = np.arange(0, matrix.users, matrix.users // _SAMPLE + 1)
        spans = map(slice, matrix.starts[some].tolist(), matrix.starts[some + 1].tolist())
        choices = [_choices(vectors, scales, matrix.movie_rows[span]) for span in spans]
        design = np.column_stack([np.ones(len(some)), choices])
        penalty = _PENALTY * np.mean(design[:, -1] ** 2) + 1e-12
        weights = confidence(matrix.user_counts()[some])
        solution = ridge_regression(design, users.parameters(some), weights, penalty)
        return cls(solution[0], solution[1:])

    def mean(self, vectors: Floats, scales: Floats, rows: Ints) -> Floats:
        """The bias and vector to expect of someone who chose these movies, float64 (1 + rank,)."""
        mean: Floats = self.intercept + _choices(vectors, scales, rows) @ self.effects
        return mean


def _choices(vectors: Floats, scales: Floats, rows: Ints) -> Floats:
    return user_embedding(vectors, scales, rows, np.full(len(rows), len(rows) ** -0.5, np.float32))
