"""What the choice of movies says of a user, whatever ratings they gave them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.data.matrix import RatingMatrix
from app.engine.jit import kernel
from app.engine.linalg import ridge_regression, row_norms, user_embedding
from app.engine.rating.factors import FactorTable
from app.engine.rating.fold_in import confidence
from app.records import Floats, Ints

_SAMPLE = 20_000
_PENALTY = 100.0  # in users, for the weakest direction of the embedding


@dataclass(frozen=True)
class ChoicePrior:
    """A ridge regression from what a user chose to their factors, as in NSVD (Paterek, 2007)."""

    STORED_AS = ("intercept", "effects")

    intercept: Floats  # float64 (1 + rank,)
    effects: Floats  # float64 (the embedding's rank, 1 + rank)

    @classmethod
    def fit(
        cls,
        matrix: RatingMatrix,
        vectors: Floats,
        scales: Floats,
        users: FactorTable,
        user_rows: Ints,
        counts: Ints,
    ) -> Self:
        """`vectors` and `scales` are those of the movies' embedding.

        `users` have these rows in the `matrix` of interactions, and these counts of ratings.
        """
        some = np.arange(0, len(user_rows), len(user_rows) // _SAMPLE + 1)
        starts, stops = matrix.starts[user_rows[some]], matrix.starts[user_rows[some] + 1]
        spans = map(slice, starts.tolist(), stops.tolist())
        choices = [_choices(vectors, scales, matrix.movie_rows[span]) for span in spans]
        design = np.column_stack([np.ones(len(some)), choices])
        penalty = _PENALTY * np.mean(design[:, -1] ** 2) + 1e-12
        weights = confidence(counts[some])
        solution = ridge_regression(design, users.parameters(some), weights, penalty)
        return cls(solution[0], solution[1:])

    def mean(self, vectors: Floats, scales: Floats, rows: Ints) -> Floats:
        """The bias and vector to expect of someone who chose these movies, float64 (1 + rank,)."""
        mean: Floats = self.intercept + _choices(vectors, scales, rows) @ self.effects
        return mean

    def means(self, matrix: RatingMatrix, vectors: Floats, scales: Floats) -> Floats:
        """`mean` for every user of a matrix of interactions, float32 (users, 1 + rank)."""
        effects = (vectors @ self.effects).astype(np.float32)
        means = _summed(matrix.starts, matrix.movie_rows, effects, scales)
        means += self.intercept
        return means


def expected_of_movies(matrix: RatingMatrix, vectors: Floats, known: Floats, rows: Ints) -> Floats:
    """Likewise, a value for each movie from who chose it, given those `known` at `rows`."""
    counts, directions = matrix.movie_counts(), vectors / (row_norms(vectors)[:, None] + 1e-9)
    design = np.column_stack([np.ones(len(counts)), np.log(counts), directions])
    expected: Floats = design @ ridge_regression(design[rows], known, np.ones(len(rows)), 1.0)
    return expected


@kernel
def _summed(starts: Ints, movie_rows: Ints, vectors: Floats, scales: Floats) -> Floats:
    sums = np.empty((len(starts) - 1, vectors.shape[1]), np.float32)
    for user in range(len(sums)):
        rows = movie_rows[starts[user] : starts[user + 1]]
        total = user_embedding(vectors, scales, rows, np.ones(len(rows), np.float32))
        for k in range(len(total)):
            sums[user, k] = total[k] / np.sqrt(len(rows))
    return sums


def _choices(vectors: Floats, scales: Floats, rows: Ints) -> Floats:
    return user_embedding(
        vectors, scales, rows, np.full(len(rows), max(len(rows), 1) ** -0.5, np.float32)
    )
