"""Tables that are indexed by key."""

import numpy as np

from app.records import Ints


def row_table(keys: Ints) -> Ints:
    """The row of each key, int32, with -1 for a key that has none. Its last entry is always -1."""
    table = np.full(int(keys.max(initial=-1)) + 2, -1, np.int32)
    table[keys] = np.arange(len(keys))
    return table


def look_up(table: Ints, keys: Ints) -> Ints:
    """Rows from a `row_table`; -1 for any key that it lacks, and for a key of -1."""
    return table.take(np.minimum(keys, len(table) - 1))


def look_up_one(table: Ints, key: int) -> int:
    return table.item(key) if 0 <= key < len(table) else -1


def padded(array: np.ndarray, size: int) -> np.ndarray:
    """A copy with `size` entries, cut short or filled up with zeros."""
    copy = np.empty(size, array.dtype)
    copy[: len(array)] = array[:size]
    copy[len(array) :] = 0
    return copy
