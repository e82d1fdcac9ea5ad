"""Each movie's terms as a sparse vector.

A plain fact has a fixed value. The terms of one text or list are weighted by their rarity
(TF-IDF) and scaled to a length of 1, so that a long description says no more than a director.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.terms import terms_of
from app.engine.jit import kernel
from app.records import Floats, Ints, Movie

FACT = 0.5
_MOST_TERMS = 20_000  # in the vocabulary, which keeps the most common
_MOST_OF_A_MOVIE = 64  # the weightiest are kept
_DOUBT = 0.75  # added to squared lengths, so that two scant entries are never wholly alike
_LEAST_RARITY = 0.1  # a term that nine movies in ten have tells none apart


@dataclass(frozen=True)
class SparseRows:
    """Rows of equal width, each with its entries first and zeros after them."""

    STORED_AS = ("columns", "values")

    columns: Ints  # uint16 (rows, width)
    values: Floats  # float32 (rows, width)

    def csr(self, rows: Ints, columns: int) -> Any:
        from scipy.sparse import csr_array

        values = self.values[rows]
        is_entry = values > 0
        starts = np.append(0, is_entry.sum(axis=1).cumsum()).astype(np.int32)
        entries = values[is_entry], self.columns[rows][is_entry].astype(np.int32), starts
        return csr_array(entries, (len(rows), columns))


@dataclass(frozen=True)
class Features:
    """Of the catalogue as it was at training."""

    STORED_AS = ("terms", "rarities", "rows", "signatures")

    terms: tuple[str, ...]
    rarities: Floats  # float32 (terms + 1,); the last is for any term outside the vocabulary
    rows: SparseRows  # by movie key, and then an empty one
    signatures: Ints  # by movie key, as in the catalogue

    @classmethod
    def of(cls, catalogue: Catalogue) -> Self:
        numbers: dict[str, int] = defaultdict(count().__next__)
        movies = map(catalogue.get, range(len(catalogue.signatures) + 1))
        found, sizes, groups = _numbered(movies, numbers.__getitem__)
        counts, described = np.bincount(found), np.count_nonzero(catalogue.signatures)
        kept = np.argsort(-counts, kind="stable")[:_MOST_TERMS]
        columns = np.full(len(counts), len(kept), np.int32)
        columns[kept] = np.arange(len(kept))
        rarities = np.log((described + 1) / np.append(counts[kept], 1)).astype(np.float32)
        padded_columns, values = _weighed(columns[found], sizes, groups, rarities)
        width = np.count_nonzero(values.any(axis=0))
        rows = SparseRows(padded_columns[:, :width].copy(), values[:, :width].copy())
        names = list(numbers)
        return cls(tuple(names[at] for at in kept.tolist()), rarities, rows, catalogue.signatures)

    def rows_of(self, movies: Sequence[Movie | None]) -> SparseRows:
        """For movies that training did not see as they are now."""
        columns, unknown = self._columns, len(self.terms)
        numbered = _numbered(movies, lambda term: columns.get(term, unknown), self._names)
        return SparseRows(*_weighed(*numbered, self.rarities))

    def outdated(self, keys: Ints, signatures: Ints) -> Ints:
        """Those of these movies that are described otherwise now, numbers and booleans aside."""
        is_known, then = keys < len(self.signatures), np.zeros(len(keys), np.int64)
        then[is_known] = self.signatures[keys[is_known]]
        outdated: Ints = keys[(signatures[keys] ^ then) >> 32 != 0]
        return outdated

    @cached_property
    def _columns(self) -> dict[str, int]:
        return dict(zip(self.terms, count()))

    @cached_property
    def _names(self) -> set[str]:
        return {term.partition(":")[0] for term in self.terms}


class CurrentFeatures(NamedTuple):
    """The features of every movie as it is now, as kernels take them."""

    places: Ints  # by movie key: its row, which may run on into the second table
    columns: Ints
    values: Floats
    more_columns: Ints
    more_values: Floats
    terms: int

    def likeness(self, own: Ints, weights: Floats, others: Ints) -> Floats:
        """`weights @ cosines(own, others)` for two sets of movie keys, float32 (sums, others)."""
        return _likeness(*self, own, weights, others)


def _numbered(
    movies: Iterable[Movie | None],
    number_of: Callable[[str], int],
    names: Container[str] | None = None,
) -> tuple[Ints, Ints, Ints]:
    """The number of every term, the size of each group, and how many groups each movie has."""
    numbers, sizes, counts = array("i"), array("i"), array("i")
    for movie in movies:
        groups = terms_of(movie, names) if movie else []
        for group in groups:
            numbers.extend(map(number_of, group))
        sizes.extend(map(len, groups))
        counts.append(len(groups))
    return np.array(numbers, np.int32), np.array(sizes, np.int32), np.array(counts, np.int32)


@kernel
def _weighed(terms: Ints, sizes: Ints, counts: Ints, rarities: Floats) -> tuple[Ints, Floats]:
    columns = np.zeros((len(counts), _MOST_OF_A_MOVIE), np.uint16)
    values = np.zeros((len(counts), _MOST_OF_A_MOVIE), np.float32)
    group = stop = 0
    for movie in range(len(counts)):
        filled = 0
        for turn in range(counts[movie]):
            start, stop, group, squares = stop, stop + sizes[group], group + 1, 0.0
            for at in range(start, stop):
                squares += rarities[terms[at]] ** 2
            for at in range(start, stop):
                if terms[at] == len(rarities) - 1 or rarities[terms[at]] < _LEAST_RARITY:
                    continue
                value = rarities[terms[at]] / np.sqrt(squares) if turn else FACT
                place = filled if filled < _MOST_OF_A_MOVIE else int(values[movie].argmin())
                if value > values[movie, place]:
                    columns[movie, place], values[movie, place] = terms[at], value
                    filled += 1
    return columns, values


@kernel
def _likeness(
    places: Ints,
    trained_columns: Ints,
    trained_values: Floats,
    more_columns: Ints,
    more_values: Floats,
    terms: int,
    own: Ints,
    weights: Floats,
    others: Ints,
) -> Floats:
    """For one or two rows of weights."""
    profile, last = np.zeros((terms + 1, 2), np.float32), len(weights) - 1
    found = np.empty((len(weights), len(others)), np.float32)
    tables: Any = (
        (trained_columns, trained_values, np.int64(0)),
        (more_columns, more_values, len(trained_values)),
    )
    for columns, values, first_row in tables:
        for at in range(len(own)):
            row = places[own[at]] - first_row
            if 0 <= row < len(values) and weights[0, at] + weights[last, at] > 0:
                unit = _unit(values, row)
                first, second = weights[0, at] * unit, weights[last, at] * unit
                for i in range(values.shape[1]):
                    profile[columns[row, i], 0] += first * values[row, i]
                    profile[columns[row, i], 1] += second * values[row, i]
    for columns, values, first_row in tables:
        for at in range(len(others)):
            row = places[others[at]] - first_row
            if 0 <= row < len(values):
                first = second = np.float32(0)
                for i in range(values.shape[1]):
                    first += profile[columns[row, i], 0] * values[row, i]
                    second += profile[columns[row, i], 1] * values[row, i]
                unit = _unit(values, row)
                found[0, at], found[last, at] = first * unit, second * unit
    return found


@kernel
def _unit(values: Floats, row: int) -> Any:
    squares = np.float32(_DOUBT)
    for i in range(values.shape[1]):
        squares += values[row, i] * values[row, i]
    return np.float32(1) / np.sqrt(squares)
