"""One side of the Gibbs sampler: every user, or every movie."""

from collections.abc import Iterable
from concurrent.futures import Executor
from functools import partial

import numpy as np

from app.engine.rating.trainers.bayes.conditionals import draw_rows, room
from app.engine.rating.trainers.bayes.hyperprior import HyperPrior
from app.engine.rating.trainers.bayes.sparse_rows import SparseRows
from app.records import Floats

_FIRST_SPREAD = 0.1
_LEAST_NOISE = 1e-3  # ratings that can be fitted exactly would otherwise drive it to nothing
_GUESS_RATINGS = 4  # the level of noise is pulled toward 1, as hard as by this many ratings


class Chain:
    """The current draw of each row's bias, vector and noise precision, and of their priors."""

    def __init__(
        self,
        ratings: SparseRows,
        features: Floats,
        factors: int,
        noise_shape: float,
        random: np.random.Generator,
    ) -> None:
        """The lower `noise_shape` is, the more the rows' noise precisions may differ."""
        self._ratings, self._features, self._noise_shape = ratings, features, noise_shape
        self.counts, self._blocks = ratings.counts(), ratings.blocks()
        self._random, self._block_randoms = random, random.spawn(len(self._blocks))
        exact = (features[block].astype(np.float64) for block in self._blocks)
        self._prior = HyperPrior(len(ratings), _total(part.T @ part for part in exact), factors)
        self._rows = _FIRST_SPREAD * random.standard_normal((len(ratings), 1 + factors), np.float32)
        self._precisions: Floats = np.ones(len(ratings), np.float32)
        self._squared_errors: Floats = np.ones(len(ratings), np.float32)
        self._usual_precision = 1.0  # the mean of the precisions' prior
        self._evidence = _total(map(self._block_evidence, self._blocks))
        # The precision that one typical rating adds along each axis, where the prior's is 1.
        self.strengths: Floats = np.zeros(1 + factors)
        # Conditional means vary less than draws do, so they are what is averaged.
        self.means = np.zeros_like(self._rows)  # (rows, 1 + factors): bias, then vector
        self.noise = np.ones(len(ratings), np.float32)

    def draw(self, other: "Chain", pool: Executor) -> None:
        """Draw every row given the other side, and then the prior given the rows.

        Along the prior's `axes` a typical row's coordinates are independent. Drawing them in
        turn then mixes about as well as a joint draw, at a cost linear in the factors.
        """
        self.strengths, axes = self._prior.axes(other._evidence)
        to_axes = np.linalg.inv(axes).T
        from_axes, to_axes, slopes = (
            matrix.astype(np.float32) for matrix in (axes.T, to_axes, self._prior.slopes @ to_axes)
        )
        design = other._design(from_axes.T, pool)
        draw_block = partial(self._draw_block, design, slopes, to_axes, from_axes)
        sums = pool.map(draw_block, self._blocks, self._block_randoms)
        cross, scatter, self._evidence = map(_total, zip(*sums, strict=True))
        self._prior.draw(cross, scatter, self._random)

    def draw_noise_level(self) -> None:
        """Scale all the precisions and their prior's mean as one.

        Rows with few ratings follow that mean and it follows them, so alone each would crawl.
        """
        squared_error = float(np.sum(self._precisions * self._squared_errors, dtype=np.float64))
        squared_error += _GUESS_RATINGS * self._usual_precision
        degrees_of_freedom = len(self._ratings.values) + _GUESS_RATINGS
        self._precisions *= self._random.chisquare(degrees_of_freedom) / squared_error
        self._usual_precision = float(self._precisions.mean())

    def _draw_block(
        self,
        design: Floats,
        slopes: Floats,
        to_axes: Floats,
        from_axes: Floats,
        block: slice,
        random: np.random.Generator,
    ) -> tuple[Floats, Floats, Floats]:
        """Redraw a block. Returns its parts of the sums that the next draws need."""
        features, counts = self._features[block], self.counts[block]
        precisions, squared_errors = self._precisions[block], self._squared_errors[block]
        csr = self._ratings.starts[block.start :], self._ratings.others, self._ratings.values
        rows, means = self._rows[block] @ to_axes, features @ slopes
        normal_draws = random.standard_normal((len(rows), len(to_axes)), np.float32)
        columns = room(design, self._ratings.most_ratings(block))
        draw_rows(*csr, design, precisions, normal_draws, rows, means, squared_errors, columns)
        rows = np.matmul(rows, from_axes, out=self._rows[block])
        np.matmul(means, from_axes, out=self.means[block])

        squared_errors += _LEAST_NOISE * counts
        shapes = self._noise_shape + counts / 2
        rates = self._noise_shape / self._usual_precision + squared_errors / 2
        precisions[:] = random.standard_gamma(shapes, dtype=np.float32) / rates
        self.noise[block] = rates / (shapes - 1)
        return features.T @ rows, rows.T @ rows, self._block_evidence(block)

    def _coefficients(self, block: slice) -> Floats:
        """What multiplies the other side's bias and vector: a one, and this side's vector."""
        coefficients = self._rows[block].copy()
        coefficients[:, 0] = 1
        return coefficients

    def _block_evidence(self, block: slice) -> Floats:
        """A block's part of the precision that one typical rating lends the other side's row."""
        shares = self.counts[block] * self._precisions[block] / len(self._ratings.values)
        coefficients = self._coefficients(block)
        return coefficients.T @ (coefficients * shares[:, None])

    def _design(self, axes: Floats, pool: Executor) -> Floats:
        """This side as `draw_rows` reads it when it draws the other side along `axes`."""
        design = np.empty((len(self._rows), len(axes) + 2), np.float32)

        def fill(block: slice) -> None:
            np.matmul(self._coefficients(block), axes, out=design[block, :-2])
            design[block, -2], design[block, -1] = self._rows[block, 0], 1
            design[block] *= np.sqrt(self._precisions[block, None])

        list(pool.map(fill, self._blocks))
        return design


def _total(parts: Iterable[Floats]) -> Floats:
    return np.asarray(sum(part.astype(np.float64) for part in parts))
