"""Which titles match a query, and in which order.

A title must match every word but the stop words. If none does, slips are forgiven, and then one
word. A score is the log of the amount of feedback, plus the points below: a title with one point
less needs e times the feedback to come first.
"""

from typing import NamedTuple

import numpy as np

from app.engine.data.row_table import look_up
from app.engine.data.search.index import Titles
from app.engine.data.search.terms import OPENS_NAME, WIDTH, label
from app.engine.data.search.words import STOP_WORDS, canonical, gist, read_title
from app.records import Ints, Mask

# For each word of the query, the best of these.
_WHOLE, _PREFIX, _YEAR = 9, 7, 4
_PER_SLIP = 2
# For the query as a whole, the sum of these.
_PHRASE, _OPENING, _GIST = 1, 2, 2
_NAME = 1_000  # the very name comes first, however little known it is
_MOST_WORDS = 16


class Matches(NamedTuple):
    keys: Ints  # the best first
    named: int  # how many of those have the query as their very name


def best_matches(
    titles: Titles, text: str, limit: int, counts: Ints, id_ranks: Ints, allowed: Mask | None
) -> Matches:
    query = read_title(text)
    if not query.names:
        return Matches(np.empty(0, np.int32), 0)
    name = query.names[0]
    words = [*name, query.year] if query.year else name
    keys, points = _candidates(titles, words)
    if allowed is not None:
        keys, points = keys[allowed[keys]], points[allowed[keys]]
    scores = points + _phrase_points(titles, name)[keys] + np.log1p(look_up(counts, keys))
    if len(keys) > limit:
        best = scores >= np.partition(scores, -limit)[-limit]
        keys, scores = keys[best], scores[best]
    order = np.lexsort((id_ranks[keys], titles.lengths[keys], -scores))[:limit]
    return Matches(keys[order], int(np.count_nonzero(scores[order] >= _NAME)))


def _candidates(titles: Titles, words: list[str]) -> tuple[Ints, Ints]:
    """The keys of the titles that match, and their points for the words."""
    spelt = dict(zip(words, canonical(words), strict=True))
    needed = [word for word in spelt if spelt[word] not in STOP_WORDS][:_MOST_WORDS] or words[:1]
    points = np.zeros((len(needed), len(titles.lengths)), np.uint8)
    for word, row in zip(needed, points, strict=True):
        row[titles.starting(label("year", word))[0]] = _YEAR
        keys, marks = titles.starting(word.encode())
        row.put(keys, _PREFIX)
        row.put(keys[marks & _end_of(word) > 0], _WHOLE)
        if spelt[word] != word:
            row.put(_whole(titles, spelt[word]), _WHOLE)
    if len(words) > 1:  # "bat man" is Batman
        points[:, _whole(titles, "".join(words))] = _WHOLE
    keys = np.flatnonzero(points.min(axis=0) > 0)
    # The rarest word is the likeliest slip, and mending it is most often enough.
    for at in [] if len(keys) else np.argsort([*map(np.count_nonzero, points)], kind="stable"):
        for other, slips in titles.vocabulary.near(needed[at]).items():
            found = _whole(titles, other)
            points[at, found] = np.maximum(points[at, found], _WHOLE - _PER_SLIP * slips)
        if len(keys := np.flatnonzero(points.min(axis=0) > 0)):
            break
    if not len(keys) and len(needed) > 1:
        keys = _matching_all_but_one(points == _WHOLE)
    return keys, points.take(keys, axis=1).sum(axis=0, dtype=np.int16)


def _matching_all_but_one(matches: Mask) -> Ints:
    """The commonest word says the least, so it is the first to be left out."""
    all_but_one = matches.sum(axis=0, dtype=np.uint8) == len(matches) - 1
    for row in sorted(matches, key=np.count_nonzero, reverse=True):
        if len(keys := np.flatnonzero(all_but_one & ~row)):
            break
    return keys


def _phrase_points(titles: Titles, words: list[str]) -> Ints:
    """By key. A number at the end may be a year, and so no part of the name."""
    points = np.zeros(len(titles.lengths), np.int16)
    phrase = words[1:] if len(words) > 1 and words[0] in STOP_WORDS else words
    keys, marks = titles.starting("".join(phrase).encode())
    points.put(keys, _PHRASE)
    points.put(keys[marks & OPENS_NAME > 0], _PHRASE + _OPENING)
    ends_in_year = len(words) > 1 and words[-1].isdigit() and len(words[-1]) == 4
    for name in [words, words[:-1]] if ends_in_year else [words]:
        points[titles.starting(label("gist", gist(name)))[0]] += _GIST
        points[titles.starting(label("name", "".join(name)))[0]] += _NAME
    return points


def _whole(titles: Titles, word: str) -> Ints:
    keys, marks = titles.starting(word.encode())
    whole: Ints = keys[marks & _end_of(word) > 0]
    return whole


def _end_of(word: str) -> int:
    return 1 << min(len(word.encode()), WIDTH)
