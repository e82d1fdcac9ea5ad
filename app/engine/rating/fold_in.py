"""Fold-in: solving for one user's factors, or one movie's, while the other side stays fixed.

Its *parameters* are a bias followed by a vector. With the trained rows as a Gaussian prior, the
most likely parameters given some ratings are one ridge regression (Salakhutdinov and Mnih, 2008).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from app.engine.jit import for_kernels, kernel
from app.engine.rating.factors import FactorTable
from app.records import Floats, Ints

_SAMPLE = 100_000
_WELL_KNOWN = 30  # ratings
_MOST_RATINGS = 1_000  # an even sample of this many places a movie as well as all would


class FactorRow(NamedTuple):
    """One row of a `FactorTable`."""

    bias: float
    vector: Floats  # float32 (rank,)
    noise: float
    variance: float

    @classmethod
    def at(cls, table: FactorTable, row: int) -> Self:
        bias, noise, variance = (
            table.biases.item(row),
            table.noise.item(row),
            table.variance.item(row),
        )
        return cls(bias, table.vectors[row], noise, variance)

    @classmethod
    def of(cls, parameters: Floats, noise: float, variance: float) -> Self:
        """Rounded to float32, so that it predicts the same once it is stored in a `FactorTable`."""
        parameters = parameters.astype(np.float32)
        return cls(
            parameters.item(0),
            parameters[1:],
            float(np.float32(noise)),
            float(np.float32(variance)),
        )

    def store(self, table: FactorTable, rows: int | Ints) -> None:
        table.biases[rows], table.vectors[rows], table.noise[rows], table.variance[rows] = self


@dataclass(frozen=True)
class FoldInPrior:
    """What to expect of a user, or a movie, before any rating."""

    STORED_AS = ("mean", "precision", "noise", "counts", "variances")

    mean: Floats  # float64 (1 + rank,)
    precision: Floats  # float64 (1 + rank, 1 + rank)
    noise: float
    counts: Floats  # ascending numbers of ratings, from 0
    variances: Floats  # the variance that is left after each

    @classmethod
    def of(cls, table: FactorTable, counts: Ints, other: FactorTable, other_counts: Ints) -> Self:
        parameters, weights = _sample(table, counts)
        mean = weights @ parameters
        covariance = (parameters - mean).T * weights @ (parameters - mean)
        partners, shares = _sample(other, other_counts)
        partners[:, 0] = 1
        prior_variance = np.sum(covariance * (partners.T * shares @ partners))
        # A direction in which no trained row varies stays all but fixed.
        covariance += np.eye(len(mean)) * (1e-4 * covariance.diagonal().mean() + 1e-12)
        octaves = np.log2(counts).astype(np.intp)
        sizes = np.bincount(octaves)
        typical_counts, variances = (
            np.bincount(octaves, column)[sizes > 0] / sizes[sizes > 0]
            for column in (counts, table.variance)
        )
        return cls(
            mean=mean,
            precision=np.linalg.inv(covariance),
            noise=float(table.noise.mean(dtype=np.float64)),
            counts=np.append(0.0, typical_counts),
            variances=np.append(max(prior_variance, variances.max()), variances),
        )

    @cached_property
    def typical(self) -> FactorRow:
        return FactorRow.of(self.mean, self.noise, self.variance(0))

    def variance(self, count: int) -> float:
        return float(np.interp(count, self.counts, self.variances))


def confidence(counts: Ints) -> Floats:
    """Up to 1. A row that was learnt from few ratings is shrunk, so it is a poorer example."""
    return np.minimum(counts / _WELL_KNOWN, 1.0)


def _sample(table: FactorTable, counts: Ints) -> tuple[Floats, Floats]:
    """Some of the trained parameters, float64, and weights for them that sum to 1."""
    some = slice(None, None, len(counts) // _SAMPLE + 1)
    weights = confidence(counts[some])
    parameters = table.parameters(some).astype(np.float64)
    return parameters, weights / weights.sum()


def solve(
    start: Floats,
    prior: FoldInPrior,
    noise: float,
    others: FactorTable,
    other_prior: FoldInPrior,
    rows: Ints,
    deviations: Floats,
) -> Floats:
    """The most likely parameters, float64, for ratings that are `deviations` from the global mean.

    `start` is what is expected without them. `rows` are their partners among `others`; -1 is a
    partner that the model has not met, who counts as typical but uncertain.
    """
    return _ridge(start, prior.precision, noise, *_partners(others, other_prior), rows, deviations)


def solve_each(
    means: Floats,
    prior: FoldInPrior,
    others: FactorTable,
    other_prior: FoldInPrior,
    starts: Ints,
    rows: Ints,
    deviations: Floats,
) -> Floats:
    """`solve` for each row of `means`, from the ratings between two neighbours in `starts`."""
    ratings = for_kernels(rows, np.int32), for_kernels(deviations, np.float32)
    return _each_ridge(
        means, prior.precision, prior.noise, _partners(others, other_prior), starts, *ratings
    )


def _partners(table: FactorTable, prior: FoldInPrior) -> tuple[Any, Any]:
    """The trained ones, and one that is unknown, as `_ridge` takes them."""
    unknown = prior.mean, prior.noise, prior.variances.item(0)
    return (table.biases, table.vectors, table.noise, table.variance), unknown


@kernel
def _each_ridge(
    means: Floats,
    precision: Floats,
    noise: float,
    partners: Any,
    starts: Ints,
    rows: Ints,
    deviations: Floats,
) -> Floats:
    parameters = np.empty_like(means)
    for at in range(len(means)):
        first, stop = starts[at], starts[at + 1]
        some = slice(first, stop, (stop - first) // _MOST_RATINGS + 1)
        ratings = rows[some].copy(), deviations[some].copy()
        solved = _ridge(means[at], precision, noise, *partners + ratings)
        for k in range(len(solved)):
            parameters[at, k] = solved[k]
    return parameters


@kernel
def _ridge(
    start: Floats,
    precision: Floats,
    noise: float,
    partners: tuple[Floats, Floats, Floats, Floats],
    unknown: tuple[Floats, float, float],
    rows: Ints,
    deviations: Floats,
) -> Floats:
    """start + (precision + Σ x xᵀ / s²)⁻¹ Σ x · error / s², where x is 1 and a partner's vector."""
    biases, vectors, noises, variances = partners
    typical, typical_noise, typical_variance = unknown
    size = len(start)
    # The errors ride along as a last row, so that factorising also substitutes forwards.
    design = np.empty((size + 1, len(rows)), np.float32)
    for at in range(len(rows)):
        row = rows[at]
        if row >= 0:
            bias, spread = biases[row], noise * noises[row] + variances[row]
        else:
            bias, spread = typical[0], noise * typical_noise + typical_variance
        weight = (spread + 1e-9) ** -0.5
        error = deviations[at] - bias - start[0]
        design[0, at] = weight
        for k in range(1, size):
            feature = vectors[row, k - 1] if row >= 0 else typical[k]
            design[k, at] = weight * feature
            error -= start[k] * feature
        design[size, at] = weight * error

    lower = np.empty((size + 1, size), np.float64)  # Cholesky's factor
    for j in range(size):
        for i in range(j, size + 1):
            product = np.float32(0)
            for at in range(len(rows)):
                product += design[i, at] * design[j, at]
            total = product + (precision[i, j] if i < size else 0.0)
            for k in range(j):
                total -= lower[i, k] * lower[j, k]
            if i == j:  # the floor only guards against rounding
                lower[j, j] = np.sqrt(max(total, 1e-5 * product + 1e-12))
            else:
                lower[i, j] = total / lower[j, j]

    parameters: Floats = lower[size]
    for i in range(size - 1, -1, -1):
        parameters[i] /= lower[i, i]
        for k in range(i):
            parameters[k] -= lower[i, k] * parameters[i]
        parameters[i] += start[i]
    return parameters
