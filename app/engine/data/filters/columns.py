"""An attribute as arrays by movie key, read as one kind.

Movies may disagree about the kind. A value of another kind is converted where it is spelt as one of
this kind, as 12 and "12" are. Any other counts as missing, and so passes no test.
"""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, Self

import numpy as np

from app.engine.data.row_table import padded
from app.records import Floats, Ints, Mask
from app.rules import AttributeValue, date_seconds

_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?", re.ASCII)


def as_number(value: AttributeValue) -> float | None:
    if isinstance(value, str):
        return float(value) if _NUMBER.fullmatch(value) else None
    return None if isinstance(value, bool | tuple) else value


def as_date(value: AttributeValue) -> float | None:
    return date_seconds(value) if isinstance(value, str) else None


def as_boolean(value: AttributeValue) -> bool | None:
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.lower())
    return value if isinstance(value, bool) else None


def as_texts(value: AttributeValue) -> tuple[str, ...]:
    if isinstance(value, tuple):
        return value
    return (value if isinstance(value, str) else str(value).lower().removesuffix(".0"),)


def as_folded_texts(value: AttributeValue) -> tuple[str, ...]:
    return tuple(text.casefold() for text in as_texts(value))


@dataclass(frozen=True)
class Numbers:
    """Numbers, booleans, or dates in epoch seconds."""

    read: Callable[[AttributeValue], float | None]
    values: Floats  # float64, NaN where missing

    @classmethod
    def empty(cls, read: Callable[[Any], Any]) -> Self:
        return cls(read, np.empty(0))

    def changed(self, keys: Ints, values: Sequence[AttributeValue | None], size: int) -> Self:
        column = padded(self.values, size)
        column[len(self.values) :] = math.nan
        column[keys] = [None if value is None else self.read(value) for value in values]
        return type(self)(self.read, column)

    @property
    def known(self) -> Mask:
        known: Mask = self.values == self.values
        return known

    def among(self, wanted: Iterable[AttributeValue]) -> Mask:
        return np.isin(self.values, np.array([*map(self.read, wanted)], float))


@dataclass(frozen=True)
class Texts:
    """Text and lists of text, as an inverted index. As in `IdIndex`, a hash stands for a text."""

    read: Callable[[AttributeValue], tuple[str, ...]]
    known: Mask
    hashes: Ints  # ascending
    keys: Ints  # the movie that has each of those

    @classmethod
    def empty(cls, read: Callable[[Any], Any]) -> Self:
        return cls(read, np.empty(0, bool), np.empty(0, np.int64), np.empty(0, np.int32))

    def changed(self, keys: Ints, values: Sequence[AttributeValue | None], size: int) -> Self:
        known = padded(self.known, size)
        known[keys] = [value is not None for value in values]
        hashed = lru_cache(4096, typed=True)(self._hashes_of)
        lists = [() if value is None else hashed(value) for value in values]
        hashes = np.fromiter(chain.from_iterable(lists), np.int64)
        order = hashes.argsort()
        hashes, owners = hashes[order], np.repeat(keys, [*map(len, lists)])[order]
        stays = np.arange(max(size, len(self.known))) < size
        stays[keys] = False
        kept = stays.take(self.keys)
        old_hashes, old_keys = self.hashes[kept], self.keys[kept]
        at = old_hashes.searchsorted(hashes)
        merged = np.insert(old_hashes, at, hashes), np.insert(old_keys, at, owners)
        return type(self)(self.read, known, *merged)

    def among(self, wanted: Iterable[AttributeValue]) -> Mask:
        """The movies that have any of these."""
        found = np.zeros(len(self.known), bool)
        for one in {*chain.from_iterable(map(self._hashes_of, wanted))}:
            start, end = self.hashes.searchsorted(one), self.hashes.searchsorted(one, "right")
            found.put(self.keys[start:end], True)
        return found

    def _hashes_of(self, value: AttributeValue) -> list[int]:
        return [hash(text.encode(errors="surrogatepass")) for text in self.read(value)]
