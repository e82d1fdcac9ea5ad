"""What one side's rows are expected to be: row ~ Normal(features @ slopes, covariance)."""

import numpy as np
from scipy.linalg import cholesky, eigh, solve_triangular

from app.records import Floats

# The covariance is pulled toward a first guess, as hard as by this many rows.
_GUESS_ROWS = 40
_BIAS_VARIANCE = 0.15
_FACTOR_VARIANCE, _DECAY = 0.17, 0.3
# Slopes are shrunk by a ridge, which has a Gamma prior of this mean and shape.
_RIDGE, _RIDGE_SHAPE = 2000.0, 1.0


class HyperPrior:
    """A regression of rows (bias, then vector) on features, as in Macau (Simm et al., 2015)."""

    def __init__(self, rows: int, gram: Floats, factors: int) -> None:
        """`gram` is `features.T @ features`, with columns as `side_features` orders them."""
        self._rows, self._gram, count = rows, gram, len(gram)
        decay = np.arange(1, factors + 1) ** -_DECAY
        self._guess = np.diag([_BIAS_VARIANCE, *_FACTOR_VARIANCE * decay])
        # The constant and the count have a ridge each. Singular vectors share one by octave, so
        # the ratings decide how far down the list they are worth using.
        octaves = np.log2(np.maximum(np.arange(count - 2), 4)).astype(int)
        self._bands = np.array([0, 1, *octaves])
        self._ridges = np.where(self._bands == 0, 1, _RIDGE)
        self.slopes: Floats = np.zeros((count, factors + 1))
        self.covariance = self._guess

    def draw(self, cross: Floats, scatter: Floats, random: np.random.Generator) -> None:
        """Draw the covariance, slopes and ridges, given `features.T @ rows` and `rows.T @ rows`."""
        width = len(scatter)
        root = cholesky(self._gram + np.diag(self._ridges), lower=True)
        explained = solve_triangular(root, cross, lower=True)
        unexplained = scatter - explained.T @ explained + _GUESS_ROWS * self._guess
        spread = _inverse_wishart_root(unexplained, self._rows + _GUESS_ROWS + width, random)
        self.covariance = spread.T @ spread
        normal_draws = random.standard_normal(explained.shape) @ spread
        self.slopes = solve_triangular(root.T, explained + normal_draws)

        sizes = (np.linalg.solve(spread.T, self.slopes.T) ** 2).sum(axis=0)
        shapes = _RIDGE_SHAPE + np.bincount(self._bands) * width / 2
        rates = _RIDGE_SHAPE / _RIDGE + np.bincount(self._bands, sizes) / 2
        self._ridges[1:] = (random.standard_gamma(shapes) / rates)[self._bands[1:]]

    def axes(self, evidence: Floats) -> tuple[Floats, Floats]:
        """Axes (as columns) along which the prior is standard and `evidence` is diagonal.

        Returns that diagonal, largest first, and the axes.
        """
        strengths, axes = eigh(evidence, np.linalg.inv(self.covariance))
        return np.maximum(strengths[::-1], 0), axes[:, ::-1]


def _inverse_wishart_root(
    scatter: Floats, degrees_of_freedom: int, random: np.random.Generator
) -> Floats:
    """A matrix whose `root.T @ root` is an inverse Wishart draw, by Bartlett's decomposition."""
    bartlett = np.tril(random.standard_normal(scatter.shape), -1)
    np.fill_diagonal(
        bartlett, np.sqrt(random.chisquare(degrees_of_freedom - np.arange(len(scatter))))
    )
    return solve_triangular(bartlett, cholesky(scatter), lower=True)
