"""Selecting the highest of many scores."""

from typing import Any

import numpy as np

from app.engine.jit import kernel
from app.records import Floats, Ints, Mask

_LOW_BITS = 0xFFFFFFFF
_LEAST_TO_SAMPLE, _STRIDE, _BLOCK = 50, 16, 64


@kernel
def top_k(scores: Floats, k: int) -> Ints:
    """The positions of the `k` highest float32 scores, highest first, but of none that is −∞.

    Of equal scores, the earlier comes first.
    """
    return top_k_among(scores, k, np.empty(0, np.int32), np.empty(0, np.bool_))


@kernel
def top_k_among(scores: Floats, k: int, keys: Ints, allowed: Mask) -> Ints:
    """`top_k` of the positions where `allowed[keys]` holds, or of all if there are no `keys`.

    A sample gives a bar that few scores will clear, and only those are looked up in the mask. If
    fewer than `k` do, the search is made again without it.
    """
    never = np.float32(-np.inf)
    if k >= _LEAST_TO_SAMPLE and len(scores) >= _STRIDE * k:
        sample, sample_keys = scores[::_STRIDE].copy(), keys[::_STRIDE].copy()
        best = _top_k_above(sample, 3 * k // (2 * _STRIDE) + 4, never, sample_keys, allowed)
        if len(best):
            found = _top_k_above(scores, k, sample[best[-1]], keys, allowed)
            if len(found) == k:
                return found
    return _top_k_above(scores, k, never, keys, allowed)


@kernel
def first_allowed(keys: Ints, allowed: Mask, count: int) -> Ints:
    """The first `count` of these keys for which `allowed` holds."""
    found, size = np.empty(count + 1, np.int32), 0
    for key in keys:
        found[size] = key
        size += allowed[key]
        if size == count:
            break
    return found[:size]


def with_ties(scores: Floats, top: Ints) -> Ints:
    """The positions of all scores that are as high as the last of `top`."""
    return (scores >= scores[top[-1]]).nonzero()[0] if len(top) else top


@kernel
def _top_k_above(scores: Floats, k: int, bar: Any, keys: Ints, allowed: Mask) -> Ints:
    """Each entry of the heap packs a score and a position into one integer that sorts as both."""
    size, found = min(k, len(scores)), 0
    heap = np.empty(size + 2, np.int64)  # from place 1, which holds the least
    for place in range(len(heap)):
        heap[place] = np.iinfo(np.int64).min
    for first in range(0, len(scores) if size else 0, _BLOCK):
        block, above = scores[first : first + _BLOCK], np.int32(0)
        for at in range(len(block)):  # this vectorises, and most blocks need no more
            above |= np.int32(block[at] > bar)
        for at in range(len(block) if above else 0):
            if block[at] > bar and (len(keys) == 0 or allowed[keys[first + at]]):
                bits = np.int64(np.float32(block[at]).view(np.int32))
                entry = (bits ^ bits >> 31 & 0x7FFFFFFF) << 32 | _LOW_BITS - first - at
                _replace_least(heap, size, entry)
                found += 1
                if found >= size:
                    bar = scores[_LOW_BITS - (heap[1] & _LOW_BITS)]
    positions = np.empty(size, np.int32)
    for last in range(size, 0, -1):
        positions[last - 1] = _LOW_BITS - (heap[1] & _LOW_BITS)
        _replace_least(heap, last - 1, heap[last])
    return positions[: min(found, size)]


@kernel
def _replace_least(heap: Ints, size: int, entry: Any) -> None:
    place = 1
    while 2 * place <= size:
        child = 2 * place
        child += (child < size) & (heap[child + 1] < heap[child])
        if heap[child] >= entry:
            break
        heap[place], place = heap[child], child
    heap[place] = entry
