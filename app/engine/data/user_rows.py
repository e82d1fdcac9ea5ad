"""Kernels that read a user's current feedback from a base matrix and the layers on top of it."""

from typing import Any, NamedTuple, Self

import numpy as np

from app.engine.data.delta import (
    CHANGE,
    Layer,
    Layers,
    columns_of,
    difference,
    merge,
    note_replaced,
    part,
)
from app.engine.data.interactions import collapse
from app.engine.data.matrix import FeedbackMatrix
from app.engine.data.row_table import row_table
from app.engine.jit import for_kernels, kernel
from app.records import Floats, Ints

_NEVER = -(1 << 40)


class BaseRows(NamedTuple):
    """A `FeedbackMatrix` as kernels take it."""

    user_table: Ints
    starts: Ints
    movie_keys: Ints
    movie_rows: Ints
    values: Floats
    times: Ints
    kinds: Ints

    @classmethod
    def of(cls, matrix: FeedbackMatrix) -> Self:
        return cls(
            row_table(matrix.user_keys),
            for_kernels(matrix.starts, np.int64),
            for_kernels(matrix.movie_keys, np.int32),
            for_kernels(matrix.movie_rows, np.int32),
            for_kernels(matrix.values, np.float32),
            for_kernels(matrix.times, np.uint32),
            for_kernels(matrix.kinds, np.uint8),
        )


@kernel
def of_user(base: BaseRows, layers: Layers, key: int, first: int, last: int) -> Layer:
    """A user's current feedback, with deletions, on at least the movies from `first` to `last`."""
    row = base.user_table[key] if 0 <= key < len(base.user_table) else -1
    start, stop = (base.starts[row], base.starts[row + 1]) if row >= 0 else (0, 0)
    while start < stop and base.movie_keys[base.movie_rows[start]] < first:
        start += 1
    while start < stop and base.movie_keys[base.movie_rows[stop - 1]] > last:
        stop -= 1
    feedback = np.empty(stop - start, CHANGE)
    for at in range(start, stop):
        one = feedback[at - start]
        one["key"], one["partner"] = key, base.movie_keys[base.movie_rows[at]]
        one["value"], one["time"] = base.values[at], base.times[at]
        one["kind"], one["is_event"] = base.kinds[at], base.kinds[at] > 0
    for layer in layers:
        feedback = merge(feedback, part(layer, key))
    return feedback


@kernel
def interactions_of_user(
    base: BaseRows, layers: Layers, key: int, first: int, last: int
) -> tuple[Any, ...]:
    return columns_of(collapse(of_user(base, layers, key, first, last)))


@kernel
def user_state(summaries: Ints, layers: Layers, key: int) -> tuple[int, int, int, int]:
    """`summaries` has, by key, each user's row, count and latest time in the base, as uint32."""
    at = key if 0 <= key < len(summaries) else len(summaries) - 1
    row, count, latest, checksum = -1, 0, _NEVER, 0
    if summaries[at, 1]:
        row, count, latest = summaries[at, 0], summaries[at, 1], summaries[at, 2]
    for layer in layers:
        for change in part(layer, key):
            growth, mark, _ = difference(change)
            count, checksum, latest = count + growth, checksum + mark, max(latest, change["time"])
    return row, count, checksum, latest


@kernel
def user_states(summaries: Ints, layers: Layers, keys: Ints) -> Ints:
    states = np.empty((4, len(keys)), np.int64)
    for i in range(len(keys)):
        state = user_state(summaries, layers, keys[i])
        states[0, i], states[1, i], states[2, i], states[3, i] = state
    return states


@kernel
def settle(
    new: Layer,
    base: BaseRows,
    summaries: Ints,
    layers: Layers,
    movie_counts: Ints,
    rating_counts: Ints,
) -> tuple[Layer, int, int, int, int]:
    """Note in each new change what it replaces, and keep the two counts by movie in step.

    Returns the changes that follow to interactions, and the growth in the numbers of ratings,
    events, users and movies.
    """
    interactions = np.empty(len(new), CHANGE)
    ratings = events = users = movies = done = pairs = 0
    while done < len(new):
        key: Any = np.int64(new[done]["key"])
        own = part(new, key)
        span: Any = np.int64(own[0]["partner"]), np.int64(own[-1]["partner"])
        held = of_user(base, layers, key, *span)
        note_replaced(own, held)
        before = count = user_state(summaries, layers, key)[1]
        for change in own:
            movie, growth = change["partner"], difference(change)[0]
            movies += (movie_counts[movie] + growth > 0) - (movie_counts[movie] > 0)
            movie_counts[movie] += growth
            count += growth
            if change["is_event"]:
                events += growth
            else:
                ratings += growth
                rating_counts[movie] += growth
        users += (count > 0) - (before > 0)
        done += len(own)

        first, at = pairs, 0
        for interaction in collapse(merge(held, own)):
            while at < len(own) and own[at]["partner"] < interaction["partner"]:
                at += 1
            if at < len(own) and own[at]["partner"] == interaction["partner"]:
                interactions[pairs] = interaction
                pairs += 1
        note_replaced(interactions[first:pairs], collapse(held))
    return interactions[:pairs], ratings, events, users, movies
