"""Changes to feedback as a log-structured merge tree (O'Neil et al., 1996) of three sorted layers.

Each change remembers what it replaced, so any count or sum over the current feedback is that of
the base plus, for every change in every layer, the new less the old.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from app.engine.jit import kernel
from app.records import Feedback, Ints, Kind, pack_pairs

# A layer is sorted by `key` and then `partner`: a user and a movie, or the other way round.
# A pair has one rating, or one interaction, and after it any events in order of kind and time.
CHANGE = np.dtype(
    [
        ("key", np.int32),
        ("partner", np.int32),
        ("value", np.float32),  # NaN for a deletion
        ("time", np.uint32),
        ("old_value", np.float32),  # NaN where nothing was replaced
        ("old_time", np.uint32),
        ("kind", np.uint8),
        ("old_kind", np.uint8),
        ("is_event", np.bool_),
    ],
    align=True,
)
Layer: TypeAlias = NDArray[Any]
Layers: TypeAlias = tuple[Layer, Layer, Layer]  # oldest and largest first

_MOST_RECENT, _MOST_MIDDLE = 1 << 10, 1 << 16


def no_layers() -> Layers:
    empty = np.empty(0, CHANGE)
    return empty, empty, empty


def layer_of(changes: Feedback) -> Layer:
    """Changes in order of arrival, as a layer that holds the last for each rating and event."""
    pairs = pack_pairs(changes.user_keys, changes.movie_keys)
    slots = (changes.kinds.astype(np.int64) << 32 | changes.times) * (changes.kinds != Kind.RATING)
    order = np.lexsort((slots, pairs))
    pairs, slots = pairs[order], slots[order]
    is_last = np.ones(len(pairs), bool)
    is_last[:-1] = (pairs[1:] != pairs[:-1]) | (slots[1:] != slots[:-1])
    return sorted_layer(changes[order[is_last]])


def sorted_layer(feedback: Feedback) -> Layer:
    """Feedback that is already in a layer's order, and names nothing twice."""
    layer = np.zeros(len(feedback), CHANGE)
    layer["key"], layer["partner"], layer["value"], layer["time"], layer["kind"] = (
        feedback.columns()
    )
    layer["old_value"], layer["is_event"] = np.nan, feedback.kinds
    return layer


def feedback_of(layer: Layer) -> Feedback:
    """What a layer holds, less its deletions."""
    return Feedback(*columns_of(layer))


def stacked(layers: Layers, layer: Layer) -> Layers:
    """Put a layer on top. Only the small one is copied, until it fills and sinks."""
    oldest, middle, recent = layers
    recent, empty = merge(recent, layer), np.empty(0, CHANGE)
    if len(recent) > _MOST_RECENT:
        middle, recent = merge(middle, recent), empty
    # In proportion, or each batch of an import would copy all that came before it.
    if len(middle) > max(_MOST_MIDDLE, len(oldest) // 5):
        oldest, middle = merge(oldest, middle), empty
    return oldest, middle, recent


def flattened(layers: Layers) -> Layer:
    oldest, middle, recent = layers
    return merge(oldest, merge(middle, recent))


@kernel
def identity(change: Any) -> tuple[int, int]:
    """What tells one change from another, and orders them in a layer."""
    slot = np.int64(change["kind"]) << 32 | change["time"] if change["is_event"] else 0
    return np.int64(change["key"]) << 32 | change["partner"], slot


@kernel
def merge(older: Layer, newer: Layer) -> Layer:
    if len(older) == 0:
        return newer
    if len(newer) == 0:
        return older
    merged = np.empty(len(older) + len(newer), CHANGE)
    i = size = 0
    for change in newer:
        wanted = identity(change)
        while i < len(older) and identity(older[i]) < wanted:
            merged[size] = older[i]
            i, size = i + 1, size + 1
        merged[size] = change
        if i < len(older) and identity(older[i]) == wanted:
            merged[size]["old_value"] = older[i]["old_value"]
            merged[size]["old_time"] = older[i]["old_time"]
            merged[size]["old_kind"] = older[i]["old_kind"]
            i += 1
        size += 1
    for rest in range(i, len(older)):
        merged[size] = older[rest]
        size += 1
    return merged[:size]


@kernel
def note_replaced(changes: Layer, held: Layer) -> None:
    """Fill in what each of `changes` replaces among `held`."""
    at = 0
    for change in changes:
        wanted = identity(change)
        while at < len(held) and identity(held[at]) < wanted:
            at += 1
        change["old_value"] = np.nan
        if at < len(held) and identity(held[at]) == wanted:
            change["old_value"], change["old_time"] = held[at]["value"], held[at]["time"]
            change["old_kind"] = held[at]["kind"]


@kernel
def part(layer: Layer, key: int) -> Layer:
    """The changes under one key."""
    start, stop = 0, len(layer)
    while start < stop:
        middle = (start + stop) >> 1
        if layer[middle]["key"] < key:
            start = middle + 1
        else:
            stop = middle
    while stop < len(layer) and layer[stop]["key"] == key:
        stop += 1
    return layer[start:stop]


@kernel
def parts(layer: Layer, keys: Ints) -> Layer:
    """The changes under each of some keys in turn."""
    size = 0
    for key in keys:
        size += len(part(layer, key))
    found, size = np.empty(size, CHANGE), 0
    for key in keys:
        for change in part(layer, key):
            found[size] = change
            size += 1
    return found


@kernel
def difference(change: Any) -> tuple[int, int, int]:
    """What a change adds to a count, and to checksums without and with the times of ratings."""
    count = checksum = timed = 0
    pair, slot = identity(change)
    new, old = (change["value"], change["time"], 1), (change["old_value"], change["old_time"], -1)
    for value, time, sign in new, old:
        if value == value:
            mixed = scrambled(scrambled(scrambled(pair) + slot) + np.float32(value).view(np.int32))
            count, checksum = count + sign, checksum + sign * mixed
            timed += sign * scrambled(mixed + np.int64(time))
    return count, checksum, timed


@kernel
def scrambled(number: Any) -> int:
    """The mixing function of SplitMix64 (Steele, Lea and Flood, 2014). It is one to one."""
    mixed = np.uint64(number) + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64(mixed ^ mixed >> np.uint64(31))  # type: ignore[return-value]


@kernel
def columns_of(layer: Layer) -> tuple[Any, ...]:
    keys, partners = np.empty(len(layer), np.int32), np.empty(len(layer), np.int32)
    values, times = np.empty(len(layer), np.float32), np.empty(len(layer), np.uint32)
    kinds = np.empty(len(layer), np.uint8)
    size = 0
    for change in layer:
        keys[size], partners[size], kinds[size] = change["key"], change["partner"], change["kind"]
        values[size], times[size] = change["value"], change["time"]
        size += change["value"] == change["value"]
    return keys[:size], partners[:size], values[:size], times[:size], kinds[:size]
