"""Selecting the highest of many scores."""

from typing import Any

import numpy as np

from app.engine.jit import kernel
from app.records import Floats, Ints

_LOW_BITS = 0xFFFFFFFF


@kernel
def top_k(scores: Floats, k: int) -> Ints:
    """The positions of the `k` highest float32 scores, highest first, but of none that is −∞.

    Of equal scores, the earlier comes first. Each entry of the heap packs a score and a position
    into one integer that sorts in just that way.
    """
    size = min(k, len(scores))
    heap = np.empty(size + 2, np.int64)  # from place 1, which holds the least
    for place in range(len(heap)):
        heap[place] = np.iinfo(np.int64).min
    found, bar = 0, np.float32(-np.inf)
    for at in range(len(scores) if size else 0):
        if scores[at] > bar:
            bits = np.int64(np.float32(scores[at]).view(np.int32))
            _replace_least(heap, size, (bits ^ bits >> 31 & 0x7FFFFFFF) << 32 | _LOW_BITS - at)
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
