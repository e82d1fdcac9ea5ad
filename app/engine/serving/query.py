"""What a list is asked for with, and what it is made of."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from app.engine.jit import for_kernels, kernel
from app.engine.ranking.history import History
from app.engine.rating.drift import Moment
from app.engine.rating.fold_in import FactorRow
from app.engine.serving.mmr import POOL
from app.records import Floats, Ints, Mask, Movie


class Reason(IntEnum):
    """Why a movie is in a list."""

    TRENDING = 0  # everyone likes it
    HISTORY = 1  # it follows from what users did
    CONTENT = 2  # its attributes speak for it
    BOOST = 3
    EXPLORE = 4


class ListQuery(NamedTuple):
    n: int = 10
    offset: int = 0
    genres: Sequence[str] = ()  # any one matches, in any case
    exclude: Sequence[int] = ()  # movie keys
    candidates: Sequence[int] | None = None  # movie keys; nothing else is listed
    filter: Mask | None = None  # by movie key; nothing else is listed
    boost: Mask | None = None  # by movie key; their scores are multiplied by `boost_by`
    boost_by: float = 2.0
    sort: Literal["score", "rating"] = "score"
    diversity: float = 0.0
    explore: float = 0.0  # the share of places for movies with little feedback
    seed: int = 0  # decides which of those are drawn
    explain: bool = False
    fallback: bool = False
    repeat: bool = False  # let in what the user has had before
    baseline: bool = False  # what is liked now, in place of a list for this user or movie
    at: int = 2**33  # epoch seconds; by default, long after any feedback

    @property
    def depth(self) -> int:
        """How many of the best movies the page is drawn from."""
        stop = self.offset + self.n
        return max(stop, POOL) if self.diversity else stop

    def boosted(self, keys: Ints, scores: Floats) -> Floats:
        """The scores of these movies after the boost, which raises a negative one too."""
        if self.boost is None:
            return scores
        return _boosted(keys, scores, for_kernels(self.boost, np.bool_), float(self.boost_by))


class Viewer(NamedTuple):
    """Whom a list is for. A model with no ratings gives them no factors and no moment."""

    history: History
    factors: FactorRow | None
    moment: Moment | None
    source: str = ""  # how the factors were found


class Scored(NamedTuple):
    """Some movies in no special order, among which are all that a page can hold."""

    keys: Ints
    scores: Floats  # float32
    reasons: Ints  # uint8, each a `Reason`

    @classmethod
    def of(cls, keys: Ints, scores: Floats, reason: Reason) -> Self:
        return cls(keys, scores, np.full(len(keys), reason, np.uint8))

    def take(self, which: Ints) -> Self:
        return type(self)(self.keys.take(which), self.scores.take(which), self.reasons.take(which))

    def joined(self, other: Self) -> Self:
        columns: Any = map(np.concatenate, zip(self, other, strict=True))
        return type(self)(*columns)

    def merged(self, other: Self) -> Self:
        """Each movie of either, with the higher of its scores."""
        if not len(other.keys):
            return self
        both = self.joined(other)
        order = np.lexsort((-both.scores, both.keys))
        return both.take(order[np.diff(both.keys[order], prepend=-1) != 0])


class Cause(NamedTuple):
    """One of the user's own interactions, which moved a pick."""

    movie: Movie
    kind: int
    value: float
    strength: float  # the share of the pick's score that would be lost without it


class Item(NamedTuple):
    movie: Movie
    score: float  # what the list is sorted by; like the rating, a float32
    rating: float  # for the user, or a typical one where the list has none; NaN without ratings
    reason: int  # a `Reason`
    because: Sequence[Cause] = ()


class Listing(NamedTuple):
    source: str
    items: list[Item]
    withheld: int = 0  # for a short page: how many movies only their want of feedback kept out


@kernel
def _boosted(keys: Ints, scores: Floats, is_boosted: Mask, factor: float) -> Floats:
    boosted = np.empty_like(scores)
    factors = np.array([1, 1, 1 / factor, factor], np.float32)  # looked up, to spare two branches
    for at in range(len(keys)):
        boosted[at] = scores[at] * factors[2 * is_boosted[keys[at]] + (scores[at] > 0)]
    return boosted
