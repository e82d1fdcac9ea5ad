"""Finding movies by the words of their titles."""

import heapq
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from app.engine.data.row_table import look_up
from app.records import Ints

# Accents, and the marks within a word that people leave out, as in Spider-Man and WALL·E.
_IGNORED = re.compile("[\u0300-\u036f'’·-]")
_WORD = re.compile(r"\w+")


def searchable(text: str) -> str:
    """The words of a text without case or accents, each between spaces."""
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", text)).casefold()
    return f" {' '.join(_WORD.findall(bare))} "


def best_matches(text: str, titles: Sequence[str], counts: Ints, limit: int) -> list[int]:
    """The keys whose `searchable` titles hold every word.

    Those that hold the very phrase come first, and among equals the most rated, by `counts`.
    """
    phrase = searchable(text)
    words = sorted(set(phrase.split()), key=len, reverse=True)
    keys = [key for key, title in enumerate(titles) if title and words[0] in title] if words else []
    for word in words[1:]:
        keys = [key for key in keys if word in titles[key]]
    rated = look_up(counts, np.array(keys, int)).tolist()
    closeness = (
        (phrase not in titles[key], -count, len(titles[key]), key)
        for key, count in zip(keys, rated, strict=True)
    )
    return [key for *_, key in heapq.nsmallest(limit, closeness)]
