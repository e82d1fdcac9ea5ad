"""An inverted index of titles, as sorted arrays.

A term is a title from one of its words on, with the spaces taken out: a suffix array over word
boundaries. So one range of terms answers a word, the start of one, a phrase, and words that were
typed without their spaces or dots, as "starwars" and "LA" are.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.engine.data.search.words import STOP_WORDS, Title, canonical, gist
from app.records import Ints, Mask

WIDTH = 24  # bytes that are kept of a term
OPENS_NAME = 1  # the lowest bit of `marks`; bit n says that a word ends after n bytes
_ROW = np.dtype([("term", f"S{WIDTH}"), ("key", np.int32), ("marks", np.uint32)])


def label(kind: str, text: str) -> bytes:
    """A term that matches only as a whole. No word begins with its first character."""
    return b"#%x#" % hash(f"{kind} {text}".encode())


class Terms(NamedTuple):
    terms: NDArray[np.bytes_]  # ascending
    keys: Ints
    marks: Ints

    @classmethod
    def of(cls, titles: Iterable[tuple[int, Title, int | None]]) -> Self:
        """From the key, title and year of each movie."""
        rows = np.fromiter((row for each in titles for row in _rows(*each)), _ROW)
        order = rows["term"].argsort()
        return cls(*(rows[name][order] for name in ("term", "key", "marks")))

    def merged(self, other: Self) -> Self:
        at = self.terms.searchsorted(other.terms)
        return type(self)(*(np.insert(a, at, b) for a, b in zip(self, other, strict=True)))

    def without(self, is_gone: Mask) -> Self:
        kept = ~is_gone[self.keys]
        return type(self)(self.terms[kept], self.keys[kept], self.marks[kept])

    def starting(self, prefix: bytes) -> tuple[Ints, Ints]:
        """The keys and marks of the terms that begin so."""
        prefix = prefix[:WIDTH]
        start = self.terms.searchsorted(prefix)
        end = self.terms.searchsorted(prefix.ljust(WIDTH, b"\xff"), "right")
        return self.keys[start:end], self.marks[start:end]


def _rows(key: int, title: Title, year: int | None) -> Iterator[tuple[bytes, int, int]]:
    for each in {title.year, year and str(year)}:
        if each:
            yield label("year", each), key, 0
    for words in title.names:
        yield label("name", "".join(words)), key, 0
        yield label("gist", gist(words)), key, 0
        yield from _suffixes(key, words)
        if (respelt := canonical(words)) != words:
            yield from _suffixes(key, respelt)
            if len(words) > 1:  # "7" alone is more likely an id than "Seven"
                yield label("name", "".join(respelt)), key, 0


def _suffixes(key: int, words: Sequence[str]) -> Iterator[tuple[bytes, int, int]]:
    term, ends = b"", 0
    for at in range(len(words) - 1, -1, -1):
        word = words[at].encode()
        term, ends = (word + term)[:WIDTH], ((ends | 1) << len(word)) % 2**WIDTH
        opens = at == 0 or (at == 1 and words[0] in STOP_WORDS)
        yield term, key, ends | 1 << WIDTH | opens  # a word that was cut short counts as whole
