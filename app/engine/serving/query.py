"""What a list is asked for with, and what it is made of."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from app.engine.serving.mmr import POOL
from app.engine.top_k import top_k
from app.records import Floats, Ints, Movie

# Why a movie is in a list: for what the user did, for being liked by all, or for its attributes.
REASONS = HISTORY, TRENDING, ALIKE = "history", "trending", "content"


class ListQuery(NamedTuple):
    n: int = 10
    offset: int = 0
    genres: Sequence[str] = ()  # any one matches, in any case
    exclude: Sequence[int] = ()  # movie keys
    candidates: Sequence[int] | None = None  # movie keys; nothing else is listed
    sort: Literal["score", "rating"] = "score"
    diversity: float = 0.0
    explain: bool = False
    fallback: bool = False
    repeat: bool = False  # let in what the user has had before
    at: int = 2**33  # epoch seconds; by default, long after any feedback

    @property
    def depth(self) -> int:
        """How many of the best movies the page is drawn from."""
        stop = self.offset + self.n
        return max(stop, POOL) if self.diversity else stop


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
    reason: str
    because: Sequence[Cause] = ()


class Listing(NamedTuple):
    source: str
    items: list[Item]


class Scored(NamedTuple):
    rows: Ints
    keys: Ints
    scores: Floats
    ratings: Floats

    def take(self, which: Ints) -> "Scored":
        rows, keys, scores, ratings = self
        return Scored(rows.take(which), keys.take(which), scores.take(which), ratings.take(which))

    def order(self, count: int, id_ranks: Ints) -> Ints:
        """Where the highest scores are. Ties go to the higher rating, and then to the lower id."""
        top = top_k(self.scores, count + 1)
        if len(set(self.scores.take(top).tolist())) < len(top):
            tied = np.flatnonzero(self.scores >= self.scores[top[-1]])
            _, keys, scores, ratings = self.take(tied)
            top = tied[np.lexsort((id_ranks[keys], -ratings, -scores))]
        return top[:count]


class TopLists(NamedTuple):
    """The lists of some users as columns, user by user and best first."""

    user_keys: Ints
    ranks: Ints  # from 1
    movie_keys: Ints
    scores: Floats
    ratings: Floats
