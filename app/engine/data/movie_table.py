"""Movies by key, in pages, so that a change copies one page and shares the rest."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, count
from typing import NamedTuple, Self

import numpy as np

from app.engine.data.row_table import padded
from app.records import Ints, Movie
from app.rules import AttributeKind, AttributeValue, kind_of

# A movie's own fields, which an expression reads as it reads attributes.
OWN_FIELDS: dict[str, AttributeKind] = {
    "title": "text",
    "genres": "list",
    "year": "number",
    "hidden": "boolean",
}

_PAGE = 512
_NO_MOVIE = Movie(-1, "")
_stamps = count(1)  # one for the process, so that no two tables share a stamp
_kind_of = lru_cache(4096, typed=True)(kind_of)


class Field(NamedTuple):
    stamp: int  # changes when any movie's value does
    kinds: dict[AttributeKind, int]  # how many movies have a value of each kind; 0 for a former one


@dataclass(frozen=True)
class MovieTable:
    """Immutable. By its stamps, what was derived from another table can catch up with this one."""

    _pages: list[list[Movie | None]] = field(default_factory=list)
    stamps: Ints = field(default_factory=lambda: np.empty(0, np.uint32))  # of each movie, by key
    roster_stamp: int = 0  # changes when a movie is added or deleted
    fields: dict[str, Field] = field(
        default_factory=lambda: {name: Field(0, {kind: 1}) for name, kind in OWN_FIELDS.items()}
    )

    def __len__(self) -> int:
        """One more than the highest key."""
        return len(self.stamps)

    def __iter__(self) -> Iterator[Movie]:
        return filter(None, chain.from_iterable(self._pages))

    def get(self, key: int) -> Movie | None:
        return self._pages[key // _PAGE][key % _PAGE] if 0 <= key < len(self.stamps) else None

    def id_of(self, key: int) -> str:
        return (self._pages[key // _PAGE][key % _PAGE] or _NO_MOVIE).id

    def values(self, name: str, keys: Ints) -> list[AttributeValue | None]:
        """An attribute or an own field of these movies."""
        pages = self._pages
        movies = [pages[key // _PAGE][key % _PAGE] for key in keys.tolist()]
        if name in OWN_FIELDS:
            return [movie and getattr(movie, name) for movie in movies]
        return [movie.attributes.get(name) if movie else None for movie in movies]

    def differing_from(self, stamps: Ints) -> Ints:
        """The keys whose movies may not be those of the table that had these stamps."""
        if len(stamps) != len(self):
            stamps = padded(stamps, len(self))
        return np.flatnonzero(stamps != self.stamps)

    def changed(self, movies: Mapping[int, Movie | None]) -> Self:
        """None deletes the movie with that key."""
        stamp, size = next(_stamps), max(len(self), max(movies) + 1)
        pages = self._pages + [[None] * _PAGE] * (-(-size // _PAGE) - len(self._pages))
        for page in {key // _PAGE for key in movies}:
            pages[page] = pages[page].copy()
        pairs = [(self.get(key), movie) for key, movie in movies.items()]
        for key, movie in movies.items():
            pages[key // _PAGE][key % _PAGE] = movie
        stamps = padded(self.stamps, size)
        stamps[list(movies)] = stamp % 2**32
        same_roster = all(old and new for old, new in pairs)
        fields = self._fields_after(pairs, stamp)
        return type(self)(pages, stamps, self.roster_stamp if same_roster else stamp, fields)

    def knowing(self, former: Iterable[tuple[str, AttributeKind]]) -> Self:
        """With these names and kinds among its fields, though no movie may have them now."""
        fields, stamp = dict(self.fields), next(_stamps)
        for name, kind in former:
            if kind not in (kinds := fields[name].kinds if name in fields else {}):
                fields[name] = Field(stamp, {**kinds, kind: 0})
        return replace(self, fields=fields)

    def _fields_after(
        self, pairs: list[tuple[Movie | None, Movie | None]], stamp: int
    ) -> dict[str, Field]:
        fields = dict(self.fields)
        for name in OWN_FIELDS:
            if any(not (a and b) or getattr(a, name) != getattr(b, name) for a, b in pairs):
                fields[name] = fields[name]._replace(stamp=stamp)
        tally = Counter(chain.from_iterable(_kinds_only_in(new, old) for old, new in pairs))
        tally.subtract(chain.from_iterable(_kinds_only_in(old, new) for old, new in pairs))
        for (name, kind), change in tally.items():
            kinds = dict(fields[name].kinds) if name in fields else {}
            kinds[kind] = kinds.get(kind, 0) + change
            fields[name] = Field(stamp, kinds)
        return fields


def _kinds_only_in(movie: Movie | None, other: Movie | None) -> Iterator[tuple[str, AttributeKind]]:
    """The name and kind of each value that `other` does not share. True is not 1 here."""
    own, others = (movie or _NO_MOVIE).attributes, (other or _NO_MOVIE).attributes
    if others:
        own = {
            name: value
            for name, value in own.items()
            if value != (theirs := others.get(name)) or type(value) is not type(theirs)
        }
    return zip(own, map(_kind_of, own.values()), strict=True)
