"""Every movie as a short vector, from who rated it: a low-rank filter on the rating graph.

With X the who-rated-what matrix and D a diagonal penalty, ridge regression of X on itself has
the weights (XᵀX + D)⁻¹ XᵀX. These are their leading directions (Jin et al., 2021). Unlike a full
inverse they cover the whole long tail, and a new movie can be placed from its raters alone.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from app.engine.data.matrix import FeedbackMatrix
from app.engine.jit import all_cores, for_kernels, kernel
from app.engine.linalg import orthonormal, row_norms, subspace_iteration
from app.engine.ranking.history import WORTH
from app.records import Floats, Ints

_RANK = 64
_SPARE = 16  # extra directions, which make the leading ones converge sooner
_STEPS = 3
_PENALTY = 170  # added to a movie's number of ratings
_USER_DAMPING = 0.3  # one rating among thousands says less than one among ten
_MOST_RATERS = 64  # of a new movie; an even sample stands for the rest


@dataclass(frozen=True)
class Embedding:
    """Having rated movie `i` adds `scales[i] × vectors[i] · vectors[j]` to the interest in `j`."""

    STORED_AS = ("vectors", "scales", "strengths", "user_scale")

    vectors: Floats  # float32 (movies, rank)
    scales: Floats  # float32 (movies,)
    strengths: Floats  # float32 (rank,) eigenvalues
    user_scale: float  # makes the mean of `user_weights` over all ratings 1

    @classmethod
    def fit(cls, matrix: FeedbackMatrix, seed: int) -> Self:
        """By randomised SVD, a block of users at a time."""
        counts = matrix.user_counts()
        user_scale = len(matrix) / float(np.sum(counts ** (1 - _USER_DAMPING)))
        roots = np.sqrt(matrix.movie_counts() + _PENALTY, dtype=np.float32)[:, None]
        shape = (matrix.movies, min(_RANK + _SPARE, matrix.movies))
        start = orthonormal(np.random.default_rng(seed).standard_normal(shape, np.float32))

        def multiply(columns: Floats) -> Floats:
            return _times_gram(matrix, columns / roots) * (user_scale / roots)

        basis = subspace_iteration(multiply, start, _STEPS)
        image = multiply(basis)
        strengths, rotation = np.linalg.eigh(basis.T @ image)
        leading = np.argsort(-strengths)[:_RANK]
        leading = leading[strengths[leading] > 1e-4 * strengths.max()]
        strengths, rotation = strengths[leading], rotation[:, leading]
        # One more multiplication is at hand, and makes each vector the sum over its raters.
        vectors = image @ (rotation / strengths * np.sqrt(strengths / (strengths + 1))) * roots
        return cls(vectors, roots[:, 0] ** -2, strengths, user_scale)

    def user_weights(self, counts: Ints) -> Floats:
        return (self.user_scale * counts**-_USER_DAMPING).astype(np.float32)

    def place(self, matrix: FeedbackMatrix, starts: Ints, user_rows: Ints) -> Floats:
        """The vectors of new movies. The users `user_rows[starts[i] : starts[i + 1]]` chose `i`."""
        raters = for_kernels(starts, np.int64), for_kernels(user_rows, np.int32)
        histories = for_kernels(matrix.starts, np.int64), for_kernels(matrix.movie_rows, np.int32)
        totals = _summed_histories(self.vectors, self.scales, *histories, *raters)
        return totals * (np.float32(self.user_scale) / self.strengths)

    @property
    def arrays(self) -> tuple[Floats, Floats]:
        return self.vectors, self.scales

    @cached_property
    def lengths(self) -> Floats:
        return row_norms(self.vectors)


@kernel
def _summed_histories(
    vectors: Floats, scales: Floats, user_starts: Ints, movie_rows: Ints, starts: Ints, users: Ints
) -> Floats:
    """For each run of users, the sum over their movies of the scaled vectors, with users damped."""
    totals = np.zeros((len(starts) - 1, vectors.shape[1]), np.float32)
    for run in range(len(totals)):
        raters = users[starts[run] : starts[run + 1]]
        sample = raters[:: len(raters) // _MOST_RATERS + 1]
        for user in sample:
            first, stop = user_starts[user], user_starts[user + 1]
            damping = (stop - first) ** -_USER_DAMPING * len(raters) / len(sample)
            for at in range(first, stop):
                row = movie_rows[at]
                if at == first or row != movie_rows[at - 1]:  # several events count once
                    weight = np.float32(damping * scales[row])
                    for k in range(vectors.shape[1]):
                        totals[run, k] += weight * vectors[row, k]
    return totals


def _times_gram(matrix: FeedbackMatrix, columns: Floats) -> Floats:
    """XᵀX · columns, with each user damped by their number of ratings."""
    from scipy import sparse

    def product(starts: Ints) -> Any:
        counts, movie_rows = np.diff(starts), matrix.movie_rows[starts[0] : starts[-1]]
        values = np.repeat(counts.astype(np.float32) ** (-_USER_DAMPING / 2), counts)
        values *= WORTH[matrix.kinds[starts[0] : starts[-1]]]
        offsets = (starts - starts[0]).astype(np.int32)
        block = sparse.csr_array((values, movie_rows, offsets), (len(counts), matrix.movies))
        return block.T @ (block @ columns)

    total = np.zeros_like(columns)
    with all_cores() as pool:
        for summand in pool.map(product, matrix.block_starts()):
            total += summand
    return total
