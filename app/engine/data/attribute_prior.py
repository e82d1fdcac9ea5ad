"""What a movie's attributes foretell of what feedback would teach about it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from app.engine.data.features import FACT, Features, SparseRows
from app.engine.jit import kernel
from app.engine.linalg import sparse_ridge_regression
from app.records import Floats, Ints

_MOST_MOVIES = 20_000  # to learn from; those with the most feedback are taken


class Penalties(NamedTuple):
    of_facts: float  # such as a genre
    of_words: float  # and of the items of lists


@dataclass(frozen=True)
class Expected:
    """A bias and a vector for each of some movies."""

    STORED_AS = ("biases", "vectors")

    biases: Floats  # float32 (movies,)
    vectors: Floats  # float32 (movies, rank)


@dataclass(frozen=True)
class AttributePrior:
    """A ridge regression from a movie's features to a bias and a vector (Gantner et al., 2010)."""

    STORED_AS = ("coefficients", "expected")

    coefficients: Floats  # float32 (1 + terms, 1 + rank); the first row is the intercept
    expected: Expected  # for each row of the model's `Features`

    @classmethod
    def fit(
        cls, features: Features, keys: Ints, targets: Floats, counts: Ints, penalties: Penalties
    ) -> Self:
        """`targets` (movies, 1 + rank) were learnt from these `counts` of each movie's feedback."""
        some = np.sort(np.argsort(-counts, kind="stable")[:_MOST_MOVIES])
        rows = np.minimum(keys[some], len(features.signatures))
        design = features.rows.csr(rows, len(features.terms))
        weights = np.sqrt(counts[some])  # such a movie's targets are surer, and matter more often
        is_fact = design.max(axis=0).toarray() == FACT
        each = np.where(is_fact, *penalties).astype(np.float32)
        solution = sparse_ridge_regression(design, targets[some], weights / weights.mean(), each)
        return cls.of(solution, features.rows)

    @classmethod
    def of(cls, coefficients: Floats, rows: SparseRows) -> Self:
        return cls(coefficients, Expected(*_predict(coefficients, rows.columns, rows.values)))

    def predict(self, rows: SparseRows) -> Expected:
        return self.of(self.coefficients, rows).expected

    def parameters(self, keys: Ints) -> Floats:
        """The bias and then the vector that training expected of these movies."""
        biases, vectors = self.expected.biases, self.expected.vectors
        return np.column_stack(
            [biases.take(keys, 0, mode="clip"), vectors.take(keys, 0, mode="clip")]
        )


@kernel
def _predict(coefficients: Floats, columns: Ints, values: Floats) -> tuple[Floats, Floats]:
    size = coefficients.shape[1]
    biases, vectors = (
        np.empty(len(columns), np.float32),
        np.empty((len(columns), size - 1), np.float32),
    )
    total = np.empty(size, np.float32)
    for row in range(len(columns)):
        for k in range(size):
            total[k] = coefficients[0, k]
        for i in range(columns.shape[1]):
            term, value = 1 + columns[row, i], values[row, i]
            for k in range(size if value else 0):
                total[k] += value * coefficients[term, k]
        biases[row] = total[0]
        for k in range(size - 1):
            vectors[row, k] = total[k + 1]
    return biases, vectors
