"""Ratings and movies in the shapes that storage, files and the engine all understand.

Users and movies go by three names. An *id* is the caller's text. A *key* is a small number that
stands for an id and is never reused. A *row* is a position in one model's arrays.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from app.rules import NO_TIMESTAMP, AttributeValue, EventType

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

# Called with the name of a stage and the share that is done. It may raise, to cancel the work.
OnProgress: TypeAlias = Callable[[str, float], None]

# By name. Only in a change that is on its way in can a value be None, which removes the attribute.
Attributes: TypeAlias = Mapping[str, AttributeValue | None]
NO_ATTRIBUTES: Attributes = {}


class Movie(NamedTuple):
    """A movie that has been rated or listed in the catalogue."""

    key: int
    id: str
    title: str | None = None
    genres: tuple[str, ...] = ()
    year: int | None = None
    hidden: bool = False
    attributes: Attributes = NO_ATTRIBUTES


@dataclass(frozen=True)
class Ratings:
    """Ratings as columns of equal length. In a list of changes, a NaN value is a deletion.

    On the way in, values are float64 and times int64, with `NO_TIMESTAMP` where none was given.
    Everything that is learnt from or served holds them as float32 and uint32.
    """

    user_keys: Ints  # int32
    movie_keys: Ints  # int32
    values: Floats
    times: Ints  # epoch seconds

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, which: Ints | Mask | slice) -> Self:
        return type(self)(*(column[which] for column in self.columns()))

    def columns(self) -> tuple[Any, ...]:
        return tuple(vars(self).values())

    @classmethod
    def empty(cls) -> Self:
        keys = np.empty(0, np.int32)
        return cls(keys, keys, np.empty(0, np.float32), np.empty(0, np.uint32))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) < 2:
            return parts[0] if parts else cls.empty()
        return cls(*map(np.concatenate, zip(*(part.columns() for part in parts), strict=True)))

    def pairs(self) -> Ints:
        return pack_pairs(self.user_keys, self.movie_keys)


class Kind(IntEnum):
    """A rating, or the type of an event. These numbers are stored, so none may ever change."""

    RATING = 0
    VIEW = 1
    SAVE = 2
    PLAY = 3
    PURCHASE = 4
    LIKE = 5
    DISMISS = 6


KIND_OF_TYPE: dict[EventType, Kind] = {name: Kind[name.upper()] for name in get_args(EventType)}
TYPE_OF_KIND = {kind: name for name, kind in KIND_OF_TYPE.items()}


@dataclass(frozen=True)
class Feedback(Ratings):
    """Ratings and events together. The value of an event is its count.

    A rating is known by its user and movie, and an event by its user, movie, kind and time. So in
    a list of changes, the deletion of an event carries the event's time.
    """

    kinds: Ints  # uint8, each a `Kind`

    @classmethod
    def of(cls, ratings: Ratings) -> Self:
        if isinstance(ratings, cls):
            return ratings
        kinds = np.zeros(len(ratings), np.uint8)
        return cls(ratings.user_keys, ratings.movie_keys, ratings.values, ratings.times, kinds)

    @classmethod
    def empty(cls) -> Self:
        return cls.of(Ratings.empty())

    def ratings(self) -> Self:
        return self[self.kinds == Kind.RATING]

    def events(self) -> Self:
        return self[self.kinds != Kind.RATING]


def pack_pairs(user_keys: Ints, movie_keys: Ints) -> Ints:
    """One int64 for each user and movie, which sorts by user and then by movie."""
    return user_keys.astype(np.int64) << 32 | movie_keys


def unpack_pairs(pairs: Ints) -> tuple[Ints, Ints]:
    return (pairs >> 32).astype(np.int32), (pairs & 0xFFFFFFFF).astype(np.int32)


def winners(pairs: Ints, times: Ints, now: int) -> Ints:
    """The position of the rating that stands for each pair, in the order of the pairs.

    Ratings are given in order of arrival. One with no timestamp counts as made `now` and replaces
    whatever came before it. Otherwise the newer wins, and on a tie the later arrival.
    """
    order = np.argsort(pairs, kind="stable")
    is_last = np.diff(pairs[order], append=-1) != 0
    if is_last.all():
        return order
    undated = times[order] == NO_TIMESTAMP
    # Each new pair and each undated rating opens an era; only a pair's last era matters.
    era = np.cumsum(np.roll(is_last, 1) | undated)
    by_age, contested = np.arange(len(order)), np.flatnonzero(~(is_last & np.roll(is_last, 1)))
    ages = np.where(undated, now, times[order])
    by_age[contested] = contested[np.lexsort((ages[contested], era[contested]))]
    standing: Ints = order[by_age[is_last]]
    return standing
