"""Arrays that gain rows without a copy each time, while earlier versions stay as they were."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from app.records import Ints


class GrowingRows:
    """Immutable. Its `arrays` have one length, and are the starts of buffers with room to spare.

    As with a slice in Go, the next version writes into that room. Only one version can have it.
    """

    def __init__(self, buffers: Sequence[np.ndarray], length: int) -> None:
        self.arrays = [buffer[:length] for buffer in buffers]
        self._room = [buffers]  # `pop` hands it to one thread alone

    def __len__(self) -> int:
        return len(self.arrays[0])

    def extended(self, more: Sequence[np.ndarray]) -> Self | None:
        """None if there is no room."""
        end = len(self) + len(more[0])
        try:
            buffers = self._room.pop()
        except IndexError:
            return None
        if end > len(buffers[0]):
            return None
        for buffer, rows in zip(buffers, more, strict=True):
            buffer[len(self) : end] = rows
        return type(self)(buffers, end)

    def compacted(self, kept: Ints, more: Sequence[np.ndarray]) -> Self:
        """The rows `kept` and then `more`, with room for as many again."""
        buffers, end = [], len(kept) + len(more[0])
        for array, rows in zip(self.arrays, more, strict=True):
            buffers.append(np.empty((2 * end, *rows.shape[1:]), rows.dtype))
            np.concatenate([array[kept], rows], out=buffers[-1][:end])
        return type(self)(buffers, end)
