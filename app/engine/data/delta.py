"""Changed ratings as a log-structured merge tree (O'Neil et al., 1996) of three sorted layers.

Each change remembers what it replaced, so any count or sum over the current ratings is that of
the base plus, for every change in every layer, the new less the old.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from app.engine.jit import kernel
from app.records import Floats, Ints, pack_pairs

# A layer is sorted by `key` and then `partner`: a user and a movie, or the other way round.
# A value of NaN means no rating.
CHANGE = np.dtype(
    [
        ("key", np.int32),
        ("partner", np.int32),
        ("value", np.float32),
        ("time", np.uint32),
        ("old_value", np.float32),
        ("old_time", np.uint32),
    ],
    align=True,
)
Layer: TypeAlias = NDArray[Any]
Layers: TypeAlias = tuple[Layer, Layer, Layer]  # oldest and largest first

_MOST_RECENT, _MOST_MIDDLE = 1 << 10, 1 << 16


def no_layers() -> Layers:
    empty = np.empty(0, CHANGE)
    return empty, empty, empty


def layer_of(keys: Ints, partners: Ints, values: Floats, times: Ints) -> Layer:
    """Changes in order of arrival, as a layer that holds the last for each pair."""
    pairs = pack_pairs(keys, partners)
    order = pairs.argsort(kind="stable")
    pairs = pairs[order]
    is_last = np.ones(len(pairs), bool)
    is_last[:-1] = pairs[1:] != pairs[:-1]
    order = order[is_last]
    layer = np.empty(len(order), CHANGE)
    layer["key"], layer["partner"] = keys[order], partners[order]
    layer["value"], layer["time"] = values[order], times[order]
    layer["old_value"], layer["old_time"] = np.nan, 0
    return layer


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


@kernel
def merge(older: Layer, newer: Layer) -> Layer:
    if len(older) == 0:
        return newer
    if len(newer) == 0:
        return older
    merged = np.empty(len(older) + len(newer), CHANGE)
    i = size = 0
    for change in newer:
        pair = np.int64(change["key"]) << 32 | change["partner"]
        while i < len(older) and np.int64(older[i]["key"]) << 32 | older[i]["partner"] < pair:
            merged[size] = older[i]
            i, size = i + 1, size + 1
        merged[size] = change
        if i < len(older) and np.int64(older[i]["key"]) << 32 | older[i]["partner"] == pair:
            merged[size]["old_value"] = older[i]["old_value"]
            merged[size]["old_time"] = older[i]["old_time"]
            i += 1
        size += 1
    for rest in range(i, len(older)):
        merged[size] = older[rest]
        size += 1
    return merged[:size]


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
def difference(change: Any) -> tuple[int, int, int]:
    """What a change adds to a count of ratings, and to checksums without and with their times."""
    count = checksum = timed = 0
    new, old = (change["value"], change["time"], 1), (change["old_value"], change["old_time"], -1)
    for value, time, sign in new, old:
        if value == value:
            # The mixing function of SplitMix64 (Steele, Lea and Flood, 2014), twice over.
            mixed = np.int64(change["key"]) << 32 | change["partner"]
            for _ in range(2):
                mixed = (mixed ^ mixed >> 30) * -0x40A7B892E31B1A47
                mixed = (mixed ^ mixed >> 27) * -0x6B2FB644ECCEEE15
                mixed ^= (mixed >> 31) + np.float32(value).view(np.int32)
            count, checksum = count + sign, checksum + sign * mixed
            timed += sign * mixed * (2 * np.int64(time) + 1)
    return count, checksum, timed
