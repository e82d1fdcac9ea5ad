"""A sparse movies × movies matrix that keeps only the strongest links of each movie."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from app.engine.jit import kernel
from app.records import Floats, Ints

_LEAST_WIDTH, _MOST_WIDTH = 16, 100
_CELLS = 2_500_000
# The longer a history, the fewer of each movie's links are read, so a list's cost has a bound.
_LINKS_SUGGESTED, _LINKS_SUMMED, _LEAST_LINKS = 2_000, 12_000, 8
_READ_WHOLE = 6  # of the latest movies


def row_width(movies: int) -> int:
    """How many links to keep of each movie, so that memory stays within bounds."""
    return min(max(_CELLS // movies, _LEAST_WIDTH), _MOST_WIDTH, movies)


@dataclass(frozen=True)
class Neighbours:
    """In CSR form by movie row, with the highest weight first in each. A typical first is 1."""

    STORED_AS = ("starts", "targets", "weights")

    starts: Ints  # int64 (movies + 1,)
    targets: Ints  # uint32 movie rows; unsigned ones spare Numba its test for a negative index
    weights: Floats  # float32

    @classmethod
    def of(cls, sources: Ints, targets: Ints, weights: Floats, counts: Ints) -> Self:
        """From (sources, width) arrays in which a weight of 0 is no link.

        `counts` has the interactions of every movie, by which a typical movie is defined.
        """
        by_source = sources.argsort()[:, None]
        order = by_source, np.argsort(-weights, axis=1, kind="stable")[by_source[:, 0]]
        sources, targets, weights = sources[by_source[:, 0]], targets[order], weights[order]
        sizes, is_link = np.zeros(len(counts) + 1, np.int64), weights != 0
        sizes[sources + 1] = is_link.sum(axis=1)
        shares = counts[sources] * (weights[:, 0] > 0)
        typical = np.average(weights[:, 0], weights=shares) if shares.any() else 1.0
        kept = (weights[is_link] / typical).astype(np.float32)
        return cls(sizes.cumsum(), targets[is_link].astype(np.uint32), kept)

    def sparse(self) -> Any:
        from scipy.sparse import csr_array

        indices = self.targets.astype(np.int32), self.starts.astype(np.int32)
        return csr_array((self.weights.copy(), *indices), (len(self.starts) - 1,) * 2)

    def row(self, row: int) -> tuple[Ints, Floats]:
        """The targets and weights of one movie. A movie that is new has none."""
        span = slice(*self.starts[row : row + 2]) if 0 <= row < len(self.starts) - 1 else slice(0)
        return self.targets[span], self.weights[span]

    def links(self, rows: Ints, places: Ints, count: int) -> Floats:
        """`self[rows]` for `count` candidates, whose `places` are as in `Candidates`."""
        return _links(self.starts, self.targets, self.weights, rows, places, count)[:, 1:]


@kernel
def _stop(starts: Ints, row: int, at: int, length: int) -> int:
    """Where to stop reading the links of the movie that is `at` this place in a history."""
    width = 256 if at < _READ_WHOLE else max(_LINKS_SUMMED // length, 4 * _LEAST_LINKS)
    return int(min(starts[row] + width, starts[row + 1]))


@kernel
def sum_links(
    starts: Ints,
    targets: Ints,
    links: Floats,
    rows: Ints,
    weights: Floats,
    lengths: Ints,
    horizons: Ints,
    places: Ints,
    out: Floats,
) -> None:
    """`out = weights[horizons] @ matrix[rows][:, candidates]`, for up to four horizons.

    Each row has at most 256 links. Those to candidates are first gathered, without a branch.
    """
    sums, longest = np.zeros((out.shape[1] + 1, 4), np.float32), 0
    for horizon in horizons:
        longest = max(longest, lengths[horizon])
    own = np.zeros(4, np.float32)
    found, strengths = np.empty(257, np.uint16), np.empty(257, np.float32)
    for at in range(longest):
        for column in range(len(horizons)):
            own[column] = weights[horizons[column], at]
        a, b, c, d = own[0], own[1], own[2], own[3]
        row, size = rows[at], np.uint64(0)
        if a + b + c + d == 0 or not 0 <= row < len(starts) - 1:
            continue
        stop = _stop(starts, row, at, longest)
        for link in range(np.uint64(starts[row]), np.uint64(stop)):
            place = places[targets[link]]
            found[size], strengths[size] = place, links[link]
            size += np.uint64(place > 0)
        for i in range(size):
            place, strength = found[i], strengths[i]
            sums[place, 0] += a * strength
            sums[place, 1] += b * strength
            sums[place, 2] += c * strength
            sums[place, 3] += d * strength
    for column in range(len(horizons)):
        for place in range(out.shape[1]):
            out[column, place] = sums[place + 1, column]


@kernel
def add_strongest_links(
    starts: Ints,
    targets: Ints,
    links: Floats,
    rows: Ints,
    weights: Floats,
    mixture: Floats,
    totals: Floats,
) -> None:
    """`totals += mixture @ weights @ matrix[rows]`, with fewer links of each as rows are more."""
    width = max(_LINKS_SUGGESTED // max(len(rows), 1), _LEAST_LINKS)
    for at in range(len(rows)):
        row, weight = rows[at], np.float32(0)
        for horizon in range(len(mixture)):
            weight += mixture[horizon] * weights[horizon, at]
        if weight != 0 and 0 <= row < len(starts) - 1:
            stop = min(starts[row] + width, starts[row + 1])
            for link in range(np.uint64(starts[row]), np.uint64(stop)):
                totals[targets[link]] += weight * links[link]


@kernel
def _links(
    starts: Ints, targets: Ints, links: Floats, rows: Ints, places: Ints, count: int
) -> Floats:
    dense = np.zeros((len(rows), count + 1), np.float32)
    for at in range(len(rows)):
        if 0 <= rows[at] < len(starts) - 1:
            for link in range(starts[rows[at]], _stop(starts, rows[at], at, len(rows))):
                dense[at, places[targets[link]]] = links[link]
    return dense
