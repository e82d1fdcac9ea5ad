"""The ratings cut into a grid of shuffled blocks, so that threads can share no row."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.engine.data.matrix import RatingMatrix
from app.engine.jit import kernel
from app.records import Floats, Ints

# Unsigned rows spare Numba its test for a negative index.
_ENTRY = [("user", np.uint32), ("movie", np.uint32), ("rating", np.float32)]
# Smaller blocks would spend their time on being handed to a thread.
_LEAST_BLOCK = 40_000
_MOST_BANDS = 64
# Ratings are shuffled among this many users at a time, whose rows then stay in the nearest cache.
_MINGLED_USERS = 32


@dataclass(frozen=True)
class Grid:
    blocks: list[list[NDArray[Any]]]  # by band of users, then of movies; records of `_ENTRY`
    random: np.random.Generator

    @classmethod
    def of(cls, matrix: RatingMatrix, values: Floats, seed: int, pool: Executor) -> Self:
        bands = 1
        while bands < _MOST_BANDS and len(matrix) >= _LEAST_BLOCK * (2 * bands) ** 2:
            bands *= 2
        user_edges = np.searchsorted(_bands(matrix.user_counts(), bands), np.arange(bands + 1))
        movie_bands = _bands(matrix.movie_counts(), bands)

        def cut(band: int) -> list[NDArray[Any]]:
            first, last = user_edges[band : band + 2]
            starts = matrix.starts[first : last + 1]
            span = slice(starts[0], starts[-1])
            movie_rows = matrix.movie_rows[span]
            entries = np.empty(len(movie_rows), _ENTRY)
            draws = np.random.default_rng([seed, band]).random(len(entries))
            edges = np.zeros(bands + 1, np.int64)
            starts = starts - starts[0]
            _deal(first, starts, movie_rows, values[span], movie_bands, draws, entries, edges)
            return np.split(entries, edges[1:-1])

        return cls(list(pool.map(cut, range(bands))), np.random.default_rng(seed))

    def diagonals(self) -> Iterator[list[NDArray[Any]]]:
        """Every block once, in a new order each time, in sets that share no user or movie."""
        for shift in self.random.permutation(len(self.blocks)):
            yield [row[(band + shift) % len(row)] for band, row in enumerate(self.blocks)]


def _bands(counts: Ints, bands: int) -> Ints:
    """The band of each row, (rows,): runs of rows with about as many ratings in each."""
    return (np.cumsum(counts) - counts) * bands // int(counts.sum())


@kernel
def _deal(
    first_user: int,
    starts: Ints,
    movie_rows: Ints,
    values: Floats,
    movie_bands: Ints,
    draws: Floats,
    entries: NDArray[Any],
    edges: Ints,
) -> None:
    """Fill `entries` block by block, and `edges` with where the blocks begin.

    Each rating takes a random place among those of its group of users in its block, whose holder
    moves to the end: the inside-out form of the Fisher–Yates shuffle.
    """
    for movie in movie_rows:
        edges[movie_bands[movie] + 1] += 1
    for band in range(1, len(edges)):
        edges[band] += edges[band - 1]
    ends, firsts = edges.copy(), edges.copy()
    for user in range(len(starts) - 1):
        if user % _MINGLED_USERS == 0:
            firsts = ends.copy()
        for i in range(starts[user], starts[user + 1]):
            band = movie_bands[movie_rows[i]]
            place = firsts[band] + int(draws[i] * (ends[band] - firsts[band] + 1))
            entries[ends[band]] = entries[place]
            ends[band] += 1
            entry = entries[place]
            entry["user"], entry["movie"] = first_user + user, movie_rows[i]
            entry["rating"] = values[i]
