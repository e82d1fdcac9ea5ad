"""The mean of the sweeps, in memory that does not grow with their number."""

import numpy as np

from app.engine.rating.factors import Factors, FactorTable
from app.engine.rating.trainers.bayes.gibbs import Chain
from app.engine.rating.trainers.units import Units
from app.records import Floats

# The chain slowly turns both sides' vectors together, so only their products can be averaged.
# It turns so little in this many sweeps that their vectors can be averaged first.
_RUN = 8
_ROWS_AT_ONCE = 16_384


class SideSums:
    """One side's sums over sweeps."""

    def __init__(self, chain: Chain, rank: int) -> None:
        rows, width = chain.means.shape
        self._counts, self._strengths = chain.counts, np.zeros(width)
        self.biases, self.noise = np.zeros((2, rows), np.float32)
        self._table = np.zeros((rows, rank + width - 1), np.float32)
        self.vectors = self._table[:, :rank]  # this side's factor of the summed products
        self.run = self._table[:, rank:]  # the sum of the vectors that are not yet part of it

    def add(self, chain: Chain) -> None:
        self.biases += chain.means[:, 0]
        self.run += chain.means[:, 1:]
        self.noise += chain.noise
        self._strengths += chain.strengths

    def root(self) -> Floats:
        """A square root of the Gram matrix of `vectors` and `run`, side by side."""
        squares, directions = np.linalg.eigh((self._table.T @ self._table).astype(np.float64))
        root: Floats = directions * np.sqrt(np.maximum(squares, 0))
        return root

    def recombine(self, mixture: Floats) -> None:
        """Make `vectors` that mixture of `vectors` and `run`, and start a new run."""
        for first in range(0, len(self._table), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            self.vectors[rows] = self._table[rows] @ mixture.astype(np.float32)
            self.run[rows] = 0

    def usual(self, values: Floats) -> Floats:
        """The mean of `values` (rows, ...) over the ratings."""
        return np.asarray((self._counts / self._counts.sum()) @ values)

    def side(self, other: "SideSums", sweeps: int, spread: float) -> FactorTable:
        """The means, for ratings of that spread."""
        noise, other_noise = self.noise / sweeps, other.noise / sweeps
        # Each rating shrinks the prior's variance along each axis, as in any Gaussian regression.
        weights, strengths = self._counts / noise, (self._strengths / sweeps).tolist()
        variance = sum(strength / (1 + weights * strength) for strength in strengths)
        return FactorTable(
            biases=self.biases * (spread / sweeps),
            vectors=self.vectors * (spread / sweeps) ** 0.5,
            noise=noise * spread,
            variance=variance * spread**2 / other.usual(1 / other_noise),
        )


class PosteriorMean:
    """Sums of the biases, the noise, and the users × movies products cut back to `rank`."""

    def __init__(self, users: Chain, movies: Chain, rank: int) -> None:
        self.users, self.movies = SideSums(users, rank), SideSums(movies, rank)
        self.sweeps, self._run, self._rank = 0, 0, rank

    def add(self, users: Chain, movies: Chain) -> None:
        if self._run == _RUN:
            self._compress()
        self.users.add(users)
        self.movies.add(movies)
        self.sweeps += 1
        self._run += 1

    def factors(self, units: Units) -> Factors:
        """The mean of the sweeps, in the units of the ratings. No sweep may be added afterwards."""
        self._compress()
        self._centre()
        users = self.users.side(self.movies, self.sweeps, units.spread)
        movies = self.movies.side(self.users, self.sweeps, units.spread)
        return Factors(units.mean, units.low, units.high, users, movies)

    def _centre(self) -> None:
        """Move what all vectors share into the biases, which leaves every prediction as it is.

        A movie's bias is then what the usual user makes of it, and can be used on its own.
        """
        for own, other in (self.users, self.movies), (self.movies, self.users):
            shared = own.usual(own.vectors)
            own.vectors -= shared
            other.biases += other.vectors @ shared
        shift = self.users.usual(self.users.biases)
        self.users.biases -= shift
        self.movies.biases += shift

    def _compress(self) -> None:
        """Take the run into the sum of products: a truncated SVD, found from the two factors."""
        self.movies.run /= self._run
        user_root, movie_root = self.users.root(), self.movies.root()
        left, strengths, right = np.linalg.svd(user_root.T @ movie_root)
        # The floor keeps rounding error from being blown up where there is nothing to keep.
        scales = (strengths[: self._rank] + 1e-5 * strengths[0] + 1e-30) ** -0.5
        self.users.recombine(movie_root @ right[: self._rank].T * scales)
        self.movies.recombine(user_root @ left[:, : self._rank] * scales)
        self._run = 0
