"""Tables by key that are copied, never changed, so that readers need no lock."""

from dataclasses import dataclass
from typing import Generic, Self, TypeVar

import numpy as np

Key = TypeVar("Key")
Value = TypeVar("Value")

_MOST_RECENT = 1024


@dataclass(frozen=True, slots=True)
class Overlay(Generic[Key, Value]):
    """A mapping in two parts, so that a small update copies only the small one."""

    settled: dict[Key, Value]
    recent: dict[Key, Value]

    def updated(self, changes: dict[Key, Value]) -> Self:
        recent = self.recent | changes
        if len(recent) > _MOST_RECENT:
            return type(self)(self.settled | recent, {})
        return type(self)(self.settled, recent)

    def __contains__(self, key: Key) -> bool:
        return key in self.recent or key in self.settled

    def __getitem__(self, key: Key) -> Value:
        return self.recent[key] if key in self.recent else self.settled[key]

    def get(self, key: Key) -> Value | None:
        return self.recent[key] if key in self.recent else self.settled.get(key)

    def merged(self) -> dict[Key, Value]:
        return self.settled | self.recent if self.recent else self.settled


def padded(array: np.ndarray, size: int) -> np.ndarray:
    """A copy with `size` entries, cut short or filled up with zeros."""
    copy = np.empty(size, array.dtype)
    copy[: len(array)] = array[:size]
    copy[len(array) :] = 0
    return copy


def for_kernels(array: np.ndarray, dtype: type) -> np.ndarray:
    """The one layout that kernels are compiled for; any other would compile during a request."""
    return np.require(array, dtype, ["C", "A", "W", "E"])
