"""What a list is asked for with, and what it is made of."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from app.engine.serving.mmr import POOL
from app.records import Floats, Ints, Movie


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

    @property
    def depth(self) -> int:
        """How many of the best movies the page is drawn from."""
        stop = self.offset + self.n
        return max(stop, POOL) if self.diversity else stop


class Item(NamedTuple):
    movie: Movie
    score: float  # what the list is sorted by; like the rating, a float32
    rating: float  # predicted for the user, or for a typical one where the list has none
    because: Sequence[tuple[Movie, float]] = ()


class Listing(NamedTuple):
    source: str
    items: list[Item]


class TopLists(NamedTuple):
    """The lists of some users as columns, user by user and best first."""

    user_keys: Ints
    ranks: Ints  # from 1
    movie_keys: Ints
    scores: Floats
    ratings: Floats
