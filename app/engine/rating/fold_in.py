"""Placing a user, or a movie, from their ratings while the other side stays fixed.

A *point* is a bias followed by a vector. With the trained points as a Gaussian prior, the most
likely point given some ratings is one ridge regression (Salakhutdinov and Mnih, 2008).
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from app.engine.jit import kernel
from app.engine.rating.factors import FactorTable
from app.records import Floats, Ints

_SAMPLE = 100_000
_WELL_KNOWN = 30  # ratings


class FactorRow(NamedTuple):
    """One row of a `FactorTable`."""

    bias: float
    vector: Floats  # float32 (rank,)
    noise: float
    variance: float

    @classmethod
    def at(cls, side: FactorTable, row: int) -> Self:
        bias, noise, variance = side.biases.item(row), side.noise.item(row), side.variance.item(row)
        return cls(bias, side.vectors[row], noise, variance)

    @classmethod
    def of(cls, point: Floats, noise: float, variance: float) -> Self:
        """Rounded to float32, so that it predicts the same once it is stored in a `FactorTable`."""
        point = point.astype(np.float32)
        return cls(point.item(0), point[1:], float(np.float32(noise)), float(np.float32(variance)))

    def store(self, side: FactorTable, rows: int | Ints) -> None:
        side.biases[rows], side.vectors[rows], side.noise[rows], side.variance[rows] = self


@dataclass(frozen=True)
class FoldInPrior:
    """What to expect of a user, or a movie, before any rating."""

    mean: Floats  # float64 (1 + rank,)
    precision: Floats  # float64 (1 + rank, 1 + rank)
    noise: float
    counts: Floats  # ascending numbers of ratings, from 0
    variances: Floats  # the doubt that is left after each

    @classmethod
    def of(cls, side: FactorTable, counts: Ints, other: FactorTable, other_counts: Ints) -> Self:
        points, weights = _sample(side, counts)
        mean = weights @ points
        covariance = (points - mean).T * weights @ (points - mean)
        partners, shares = _sample(other, other_counts)
        partners[:, 0] = 1
        doubt = np.sum(covariance * (partners.T * shares @ partners))
        # A direction in which no trained point varies stays all but fixed.
        covariance += np.eye(len(mean)) * (1e-4 * covariance.diagonal().mean() + 1e-12)
        octaves = np.log2(counts).astype(np.intp)
        sizes = np.bincount(octaves)
        typical_counts, variances = (
            np.bincount(octaves, column)[sizes > 0] / sizes[sizes > 0]
            for column in (counts, side.variance)
        )
        return cls(
            mean=mean,
            precision=np.linalg.inv(covariance),
            noise=float(side.noise.mean(dtype=np.float64)),
            counts=np.append(0.0, typical_counts),
            variances=np.append(max(doubt, variances.max()), variances),
        )

    def variance(self, count: int) -> float:
        return float(np.interp(count, self.counts, self.variances))


def trust(counts: Ints) -> Floats:
    """Up to 1. A point that was learnt from few ratings is shrunk, so it says less of the truth."""
    return np.minimum(counts / _WELL_KNOWN, 1.0)


def _sample(side: FactorTable, counts: Ints) -> tuple[Floats, Floats]:
    """Some of the trained points, float64, and weights for them that sum to 1."""
    some = slice(None, None, len(counts) // _SAMPLE + 1)
    weights = trust(counts[some])
    points = np.column_stack([side.biases[some], side.vectors[some]]).astype(np.float64)
    return points, weights / weights.sum()


def solve(
    start: Floats,
    prior: FoldInPrior,
    noise: float,
    others: FactorTable,
    other_prior: FoldInPrior,
    rows: Ints,
    deviations: Floats,
) -> Floats:
    """The most likely point, float64, for ratings that are `deviations` from the global mean.

    `start` is the point expected without them. `rows` are their partners among `others`; -1 is a
    partner that the model has not met, who counts as typical but uncertain.
    """
    stranger = (other_prior.mean, other_prior.noise, other_prior.variances.item(0))
    partners = (others.biases, others.vectors, others.noise, others.variance)
    return _ridge(start, prior.precision, noise, partners, stranger, rows, deviations)


@kernel
def _ridge(
    start: Floats,
    precision: Floats,
    noise: float,
    partners: tuple[Floats, Floats, Floats, Floats],
    stranger: tuple[Floats, float, float],
    rows: Ints,
    deviations: Floats,
) -> Floats:
    """start + (precision + Σ x xᵀ / s²)⁻¹ Σ x · error / s², where x is 1 and a partner's vector."""
    biases, vectors, noises, variances = partners
    typical, typical_noise, typical_variance = stranger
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

    point: Floats = lower[size]
    for i in range(size - 1, -1, -1):
        point[i] /= lower[i, i]
        for k in range(i):
            point[k] -= lower[i, k] * point[i]
        point[i] += start[i]
    return point
