"""The ratings seen from one side: by user, or by movie."""

from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from app.engine.data.matrix import RatingMatrix
from app.engine.jit import kernel
from app.engine.rating.trainers.bayes.auto_size import ROW_COST
from app.records import Floats, Ints

_BLOCK_COST = 100_000
_MOST_BLOCKS = 128


@dataclass(frozen=True)
class SparseRows:
    """Row `i` shares `values[starts[i]:starts[i + 1]]` with those rows of the other side."""

    starts: Ints  # int64 (rows + 1,)
    others: Ints  # int32 (ratings,)
    values: Floats  # float32 (ratings,), standardised

    def __len__(self) -> int:
        return len(self.starts) - 1

    def counts(self) -> Floats:
        return np.diff(self.starts).astype(np.float32)

    def most_ratings(self, block: slice) -> int:
        return int(np.diff(self.starts[block.start : block.stop + 1]).max())

    def blocks(self) -> list[slice]:
        """Runs of rows of about equal work. They ignore the number of cores, so results do too."""
        cost = self.starts + ROW_COST * np.arange(len(self.starts))
        count = min(2 ** int(cost[-1] // _BLOCK_COST).bit_length(), _MOST_BLOCKS)
        edges = np.unique(np.searchsorted(cost, np.linspace(0, cost[-1], count + 1)))
        return [slice(first, last) for first, last in pairwise(edges)]

    def sums(self, table: Floats, pool: Executor) -> Floats:
        """For each row, the sum of `table` (others, width) over those it shares a rating with."""
        table = np.ascontiguousarray(table, np.float32)
        sums = np.zeros((len(self), table.shape[1]), np.float32)

        def add(block: slice) -> None:
            _add_rows(self.starts[block.start :], self.others, table, sums[block])

        list(pool.map(add, self.blocks()))
        return sums


def both_ways(matrix: RatingMatrix, values: Floats) -> tuple[SparseRows, SparseRows]:
    """`values`, one for each rating of the matrix, by user and by movie."""
    # Given int64 starts, SciPy would widen a copy of every movie row to match.
    starts = matrix.starts.astype(np.int32)
    by_movie = csr_array((values, matrix.movie_rows, starts)).tocsc()
    return (
        SparseRows(matrix.starts, matrix.movie_rows, values),
        SparseRows(by_movie.indptr.astype(np.int64), by_movie.indices, np.asarray(by_movie.data)),
    )


@kernel
def _add_rows(starts: Ints, others: Ints, table: Floats, sums: Floats) -> None:
    for row in range(len(sums)):
        for rating in range(starts[row], starts[row + 1]):
            other = others[rating]
            for k in range(table.shape[1]):
                sums[row, k] += table[other, k]
