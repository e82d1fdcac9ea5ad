"""The linear algebra that several parts of a model share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from app.engine.jit import kernel
from app.records import Floats, Ints

_CONJUGATE_STEPS = 12


def subspace_iteration(multiply: Callable[[Floats], Floats], start: Floats, steps: int) -> Floats:
    """An orthonormal basis near the leading eigenvectors of a symmetric matrix, strongest first.

    This is the core of the randomised SVD (Halko, Martinsson and Tropp, 2011). `multiply` applies
    the matrix to some columns, and `start` holds random ones.
    """
    basis = start
    for _ in range(steps):
        basis = orthonormal(multiply(basis))
    return basis


def orthonormal(table: Floats) -> Floats:
    """The left singular vectors of a tall table, strongest first, without the empty ones."""
    table = table.astype(np.float64)
    squares, directions = np.linalg.eigh(table.T @ table)
    kept = np.flatnonzero(squares > 1e-10 * squares[-1])[::-1]
    return np.asarray(table @ (directions[:, kept] / np.sqrt(squares[kept])), np.float32)


def ridge_regression(
    design: Any, targets: Floats, weights: Floats, penalty: float, has_intercept: bool = True
) -> Floats:
    """Weighted least squares with an L2 penalty, float64 (features, targets).

    `design` (samples, features) is dense or sparse. If it `has_intercept`, that is its first
    column, of ones, and is not penalised.
    """
    weighted = design.T * weights
    penalties = np.diag([0.0 if has_intercept else penalty] + [penalty] * (design.shape[1] - 1))
    return np.linalg.solve(weighted @ design + penalties, weighted @ targets)


def sparse_ridge_regression(
    design: Any, targets: Floats, weights: Floats, penalties: Floats
) -> Floats:
    """`ridge_regression` for more features than a direct solve suits, with a penalty for each.

    `design` has no column of ones, but the solution's first row is an intercept. All targets are
    solved for at once, by conjugate gradients with a diagonal preconditioner.
    """
    weights = weights.astype(np.float32)
    shares, transposed = weights / weights.sum(), design.T.multiply(weights).tocsr()
    centre, mean = design.T @ shares, shares @ targets.astype(np.float32)
    inverse_diagonal = 1 / (design.power(2).T @ weights + penalties)[:, None]
    residual = transposed @ (targets - mean).astype(np.float32)
    solution, direction, before = np.zeros_like(residual), np.zeros_like(residual), np.inf
    for _ in range(_CONJUGATE_STEPS):
        preconditioned = residual * inverse_diagonal
        now = np.einsum("fk,fk->k", residual, preconditioned) + np.float32(1e-20)
        direction *= now / before
        direction += preconditioned
        image = transposed @ (design @ direction - centre @ direction)
        image += penalties[:, None] * direction
        step = now / (np.einsum("fk,fk->k", direction, image) + np.float32(1e-20))
        solution += step * direction
        residual -= step * image
        before = now
    return np.vstack([mean - centre @ solution, solution])


def unit_vector(vector: Floats) -> Floats:
    """Of length 1, or zero if it is all but zero."""
    squares = vector @ vector
    unit: Floats = vector / np.sqrt(squares) if squares > 1e-12 else np.zeros_like(vector)
    return unit


def row_norms(vectors: Floats) -> Floats:
    norms: Floats = np.sqrt(np.einsum("mk,mk->m", vectors, vectors))
    return norms


@kernel
def weighted_sum(table: Floats, weights: Floats) -> Floats:
    """`weights @ table[:len(weights)]`, in which no column's sum depends on its place."""
    totals = np.zeros(table.shape[1], np.float32)
    for row in range(len(weights)):
        for column in range(len(totals)):
            totals[column] += weights[row] * table[row, column]
    return totals


@kernel
def user_embedding(vectors: Floats, scales: Floats, rows: Ints, weights: Floats) -> Floats:
    """The sum of `weights × scales[rows] × vectors[rows]`, less rows that have no vector."""
    total = np.empty(vectors.shape[1], np.float32)
    for k in range(len(total)):
        total[k] = 0
    for at in range(len(rows)):
        row = rows[at]
        if 0 <= row < len(vectors):
            weight = weights[at] * scales[row]
            for k in range(len(total)):
                total[k] += weight * vectors[row, k]
    return total
