"""The current ratings: a model's own matrix, and the changes made since."""

import copy
from typing import Any, NamedTuple, Self

import numpy as np

from app.engine.data.delta import (
    CHANGE,
    Layer,
    Layers,
    difference,
    layer_of,
    merge,
    no_layers,
    part,
    stacked,
)
from app.engine.data.matrix import RatingMatrix
from app.engine.data.row_table import look_up, padded, row_table
from app.engine.jit import for_kernels, kernel
from app.records import Floats, Ints, Ratings


class _Base:
    """A matrix with what is worked out once and shared by every history that grows from it."""

    def __init__(self, matrix: RatingMatrix) -> None:
        # In parts, since counting the values sorts a copy of them.
        parts = np.array_split(matrix.values, len(matrix) // 2**20 + 1)
        self.tallies = [np.unique(part, return_counts=True) for part in parts]
        self.user_table = row_table(matrix.user_keys)
        self.movie_table = row_table(matrix.movie_keys)
        self.rows = _Rows(
            self.user_table,
            for_kernels(matrix.starts, np.int64),
            for_kernels(matrix.movie_keys, np.int32),
            for_kernels(matrix.movie_rows, np.int32),
            for_kernels(matrix.values, np.float32),
            for_kernels(matrix.times, np.uint32),
        )


class _Rows(NamedTuple):
    user_table: Ints
    starts: Ints
    movie_keys: Ints
    movie_rows: Ints
    values: Floats
    times: Ints


class CurrentFeedback:
    """Immutable. What it answers depends on the current ratings alone, not on how they came."""

    def __init__(self, base: RatingMatrix) -> None:
        self.base = base
        self.users = base.users
        self.movies = base.movies
        self.layers = no_layers()
        # For each movie that the base lacks, by key: a checksum of its ratings and their times.
        self.new_movie_checksums: Ints = np.zeros(0, np.int64)
        self._new_movie_layers = no_layers()  # the same ratings, sorted by movie
        self._base = _Base(base)
        self._size = len(base)
        self._movie_counts: Ints = np.zeros(len(self._base.movie_table), np.int32)
        self._movie_counts[base.movie_keys] = base.movie_counts()

    def with_changes(self, changes: Ratings) -> Self:
        """Apply changes in commit order: the last for a pair wins, and NaN deletes."""
        if not len(changes):
            return self
        layer = layer_of(*changes.columns())
        after = copy.copy(self)
        size = max(len(self._movie_counts), int(layer["partner"].max()) + 2)
        after._movie_counts = padded(self._movie_counts, size)
        ratings, users, movies = _settle(layer, self._base.rows, self.layers, after._movie_counts)
        after._size += ratings
        after.users += users
        after.movies += movies
        after.layers = stacked(self.layers, layer)
        new = layer[look_up(self._base.movie_table, layer["partner"]) < 0]
        if len(new):
            after.new_movie_checksums = padded(self.new_movie_checksums, size)
            _add_checksums(new, after.new_movie_checksums)
            by_movie = layer_of(new["partner"], new["key"], new["value"], new["time"])
            after._new_movie_layers = stacked(self._new_movie_layers, by_movie)
        return after

    def __len__(self) -> int:
        return self._size

    def user_count(self, key: int) -> int:
        return self.user_state(key)[1]

    def user_state(self, key: int) -> tuple[int, int, int]:
        """A user's row in the base or -1, number of ratings, and a checksum of their changes.

        The checksum is 0 while the user's ratings, times aside, are those of the base.
        """
        return _user_state(self._base.user_table, self._base.rows.starts, self.layers, int(key))

    def user_states(self, keys: Ints) -> Ints:
        """`user_state` for many users, int64 (3, keys)."""
        rows = self._base.rows
        return _user_states(rows.user_table, rows.starts, self.layers, for_kernels(keys, np.int64))

    def user_keys(self) -> Ints:
        """Everyone who has a rating, in ascending order."""
        changed = [np.unique(layer["key"]) for layer in self.layers]
        keys = np.unique(np.concatenate([self.base.user_keys, *changed]))
        rated: Ints = keys[self.user_states(keys)[1] > 0]
        return rated

    def user_rows(self, keys: Ints) -> Ints:
        return look_up(self._base.user_table, keys)

    def movie_count(self, key: int) -> int:
        return self._movie_counts.item(key) if 0 <= key < len(self._movie_counts) else 0

    def movie_counts(self) -> Ints:
        """By key, and not to be written to. The last entry is always 0, as `look_up` needs."""
        return self._movie_counts

    def of_user(self, key: int) -> Ratings:
        """In order of movie key."""
        return Ratings(*_columns(_of_user(self._base.rows, self.layers, int(key))))

    def of_movie(self, key: int) -> Ratings:
        """In order of user key. Quick for a movie that the base lacks, and otherwise a scan."""
        table, base = self._base.movie_table, self.base
        if 0 <= key < len(table) and table[key] >= 0:
            at = np.flatnonzero(base.movie_rows == table[key])
            users = base.user_keys[base.user_rows_at(at)]
            layer = layer_of(users, np.full(len(at), key), base.values[at], base.times[at])
            for changes in self.layers:
                layer = merge(layer, changes[changes["partner"] == key])
            return Ratings(*_columns(layer))
        oldest, middle, recent = (part(layer, int(key)) for layer in self._new_movie_layers)
        movies, users, values, times = _columns(merge(merge(oldest, middle), recent))
        return Ratings(users, movies, values, times)

    def value_counts(self, edges: Floats) -> Ints:
        """A histogram of the current values, with bins as in `numpy.histogram`."""
        edges = np.asarray(edges, np.float32)  # so that a rating of 0.7 is not below 0.7
        values, weights = map(np.concatenate, zip(*self._base.tallies, strict=True))
        counts: Ints = np.histogram(values, edges, weights=weights)[0]
        for layer in self.layers:
            counts += np.histogram(layer["value"], edges)[0]
            counts -= np.histogram(layer["old_value"], edges)[0]
        return counts


@kernel
def _of_user(base: _Rows, layers: Layers, key: int) -> Layer:
    """A user's current ratings, with their deletions among them."""
    row = base.user_table[key] if 0 <= key < len(base.user_table) else -1
    start, stop = (base.starts[row], base.starts[row + 1]) if row >= 0 else (0, 0)
    ratings = np.empty(stop - start, CHANGE)
    for at in range(start, stop):
        rating = ratings[at - start]
        rating["key"], rating["partner"] = key, base.movie_keys[base.movie_rows[at]]
        rating["value"], rating["time"] = base.values[at], base.times[at]
    for layer in layers:
        ratings = merge(ratings, part(layer, key))
    return ratings


@kernel
def _columns(layer: Layer) -> tuple[Any, Any, Any, Any]:
    """The keys, partners, values and times of the changes that are not deletions."""
    keys, partners = np.empty(len(layer), np.int32), np.empty(len(layer), np.int32)
    values, times = np.empty(len(layer), np.float32), np.empty(len(layer), np.uint32)
    size = 0
    for change in layer:
        keys[size], partners[size] = change["key"], change["partner"]
        values[size], times[size] = change["value"], change["time"]
        size += change["value"] == change["value"]
    return keys[:size], partners[:size], values[:size], times[:size]


@kernel
def _settle(new: Layer, base: _Rows, layers: Layers, movie_counts: Ints) -> tuple[int, int, int]:
    """Note in each new change what it replaces, and keep `movie_counts` in step.

    Returns the growth in the numbers of ratings, users and movies.
    """
    ratings = users = movies = done = 0
    while done < len(new):
        key: Any = np.int64(new[done]["key"])
        held = _of_user(base, layers, key)
        before = count = _user_state(base.user_table, base.starts, layers, key)[1]
        at = 0
        for change in part(new, key):
            movie = change["partner"]
            while at < len(held) and held[at]["partner"] < movie:
                at += 1
            if at < len(held) and held[at]["partner"] == movie:
                change["old_value"], change["old_time"] = held[at]["value"], held[at]["time"]
            growth = difference(change)[0]
            movies += (movie_counts[movie] + growth > 0) - (movie_counts[movie] > 0)
            movie_counts[movie] += growth
            count += growth
            done += 1
        ratings += count - before
        users += (count > 0) - (before > 0)
    return ratings, users, movies


@kernel
def _add_checksums(changes: Layer, checksums: Ints) -> None:
    for change in changes:
        checksums[change["partner"]] += difference(change)[2]


@kernel
def _user_state(table: Ints, starts: Ints, layers: Layers, key: int) -> tuple[int, int, int]:
    row = table[key] if 0 <= key < len(table) else -1
    count, checksum = starts[row + 1] - starts[row] if row >= 0 else 0, 0
    for layer in layers:
        for change in part(layer, key):
            growth, mark, _ = difference(change)
            count, checksum = count + growth, checksum + mark
    return row, count, checksum


@kernel
def _user_states(table: Ints, starts: Ints, layers: Layers, keys: Ints) -> Ints:
    states = np.empty((3, len(keys)), np.int64)
    for i in range(len(keys)):
        states[0, i], states[1, i], states[2, i] = _user_state(table, starts, layers, keys[i])
    return states
