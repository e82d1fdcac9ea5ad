"""The store's latest interactions, in time order, from which trends are counted."""

from typing import Any, NamedTuple, Self

import numpy as np

from app.engine.data.delta import CHANGE, Layer, identity, scrambled, sorted_layer
from app.engine.data.interactions import interaction_blocks
from app.engine.data.matrix import FeedbackMatrix
from app.engine.jit import kernel
from app.records import Ints

WINDOW = 10_000
_SPARE = 2_000  # so many can be deleted before the window has to be filled again


class Recent(NamedTuple):
    """It holds every interaction from its first onwards, so it is the same however they came."""

    interactions: Layer  # oldest first, by `time_order`
    is_whole: bool  # whether there are no earlier ones

    @classmethod
    def of(cls, base: FeedbackMatrix, changes: Layer) -> Self:
        """From a matrix of feedback, and the changes to its interactions since."""
        size, kept, total = WINDOW + _SPARE + len(changes), np.empty(0, CHANGE), 0
        for block in interaction_blocks(base):
            total += len(block)
            if len(kept) == size:
                block = block[block.times >= kept[0]["time"]]
            kept = in_time_order(np.concatenate([kept, sorted_layer(block)], dtype=CHANGE), size)
        return cls(kept, len(kept) == total).with_changes(changes)

    @property
    def is_short(self) -> bool:
        return len(self.interactions) < WINDOW and not self.is_whole

    @property
    def window(self) -> Layer:
        return self.interactions[-WINDOW:]

    def with_changes(self, changes: Layer) -> Self:
        held = _replace(self.interactions, in_time_order(_split(changes)), self.is_whole)
        size = WINDOW + _SPARE
        kept = held[-size:].copy() if len(held) > 2 * size else held[-size:]
        return type(self)(kept, self.is_whole and len(held) <= size)


def in_time_order(layer: Layer, latest: int | None = None) -> Layer:
    """Sorted by `time_order`. With `latest`, only so many are kept."""
    order, ties = _time_orders(layer)
    some = np.arange(len(layer))
    if latest is not None and len(layer) > latest:
        some = np.flatnonzero(order >= np.partition(order, -latest)[-latest])
    return layer.take(some[np.lexsort((ties[some], order[some]))][-(latest or 0) :])


@kernel
def time_order(time: int, pair: int) -> tuple[Any, int]:
    """By time, and within one second in an order that is fixed but as good as random."""
    tie = scrambled(pair)
    return np.int64(time) << 31 | tie >> 33 & 0x7FFFFFFF, tie


@kernel
def _order_of(interaction: Any) -> tuple[int, int]:
    return time_order(interaction["time"], identity(interaction)[0])


@kernel
def _time_orders(layer: Layer) -> tuple[Ints, Ints]:
    order, ties = np.empty(len(layer), np.int64), np.empty(len(layer), np.int64)
    for at in range(len(layer)):
        order[at], ties[at] = _order_of(layer[at])
    return order, ties


@kernel
def _split(changes: Layer) -> Layer:
    """Each change as the new interaction, and a deletion at the old one's time if that differs."""
    steps, size = np.empty(2 * len(changes), CHANGE), 0
    for change in changes:
        stands = change["value"] == change["value"]
        was_held = change["old_value"] == change["old_value"]
        if was_held and not (stands and change["time"] == change["old_time"]):
            steps[size] = change
            steps[size]["value"], steps[size]["time"] = np.nan, change["old_time"]
            size += 1
        if stands:
            steps[size] = change
            size += 1
    return steps[:size]


@kernel
def _replace(held: Layer, steps: Layer, is_whole: bool) -> Layer:
    """Apply `steps`, which are in time order, but for any from before the first that is held."""
    result, at, size = np.empty(len(held) + len(steps), CHANGE), 0, 0
    for step in steps:
        wanted, time = _order_of(step), step["time"]
        while at < len(held) and (held[at]["time"] < time or _order_of(held[at]) < wanted):
            result[size] = held[at]
            at, size = at + 1, size + 1
        at += at < len(held) and _order_of(held[at]) == wanted
        if step["value"] == step["value"] and (is_whole or at > 0):
            result[size] = step
            size += 1
    for rest in range(at, len(held)):
        result[size] = held[rest]
        size += 1
    return result[:size]
