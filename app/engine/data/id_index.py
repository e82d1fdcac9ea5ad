"""From an id to its key, in a sixth of the memory that a dictionary would take."""

from collections.abc import Iterable, Sequence
from copy import copy
from itertools import islice
from typing import Self

import numpy as np

from app.records import Ints

UNKNOWN = -1
_MOST_RECENT = 4_096
_END = np.iinfo(np.int64).max


class IdIndex:
    """Immutable. The ids that were added last are held as they are, and the rest by their hash.

    Python's hash is 64 bits under a secret that is new in each process. Among a million ids, the
    chance that any two share one is 3 in 100 million, and nobody can choose an id that does.
    It is that of the UTF-8 bytes: as text, "Ng" and "李" are the same in memory and hash alike.
    """

    def __init__(self, hashes: Ints | None = None, keys: Ints | None = None) -> None:
        # In order of hash, and closed by an entry that every search stops at.
        self._hashes = np.array([_END]) if hashes is None else hashes
        self._keys = np.array([UNKNOWN], np.int32) if keys is None else keys
        self._recent: dict[str, int] = {}
        # A search starts at the first hash with the same leading bits, a step or two from its goal.
        bits = max(len(self._hashes).bit_length() - 1, 1)
        self._shift, self._offset = 64 - bits, 1 << bits - 1
        sizes = np.bincount((self._hashes >> self._shift) + self._offset)
        self._starts = (sizes.cumsum() - sizes).astype(np.int32)

    def key(self, id_: str) -> int:
        if (key := self._recent.get(id_)) is not None:
            return key
        wanted = hash(id_.encode())
        at = self._starts.item((wanted >> self._shift) + self._offset)
        while (found := self._hashes.item(at)) < wanted:
            at += 1
        return self._keys.item(at) if found == wanted else UNKNOWN

    def keys(self, ids: Sequence[str]) -> Ints:
        """`key` for each, int32."""
        wanted = _hashes_of(ids)
        at = self._starts.take((wanted >> self._shift) + self._offset).astype(np.intp)
        while (short := (found := self._hashes.take(at)) < wanted).any():
            at += short
        keys = np.where(found == wanted, self._keys.take(at), UNKNOWN)
        if self._recent:
            keys = np.fromiter(map(self._recent.get, ids, keys.tolist()), np.int32, len(keys))
        return keys

    def including(self, entries: Iterable[tuple[int, str]]) -> Self:
        """With these keys and distinct ids. An id that was there before has its new key."""
        entries = iter(entries)
        page = self._recent | {id_: key for key, id_ in islice(entries, _MOST_RECENT)}
        if len(page) < min(_MOST_RECENT, len(self._keys)):
            after = copy(self)
            after._recent = page
            return after
        parts = [(self._hashes, self._keys)]
        while page:
            parts.append((_hashes_of(list(page)), np.fromiter(page.values(), np.int32)))
            page = {id_: key for key, id_ in islice(entries, _MOST_RECENT)}
        # The newest go first, since a search finds the first of equal hashes.
        hashes, keys = map(np.concatenate, zip(*reversed(parts), strict=True))
        order = np.argsort(hashes, kind="stable")
        return type(self)(hashes[order], keys[order])


def _hashes_of(ids: Sequence[str]) -> Ints:
    return np.fromiter(map(hash, map(str.encode, ids)), np.int64, len(ids))
