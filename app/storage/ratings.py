"""Storing, deleting and looking up ratings."""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, cast

import numpy as np
from sqlalchemy import (
    Delete,
    Executable,
    Integer,
    Result,
    bindparam,
    delete,
    func,
    literal_column,
    null,
    select,
)

from app.records import Feedback, Ints, Mask, Ratings, unpack_pairs, winners
from app.rules import MAX_SECONDS_AHEAD, NO_TIMESTAMP, Scale
from app.storage import change_log
from app.storage.database import Transaction
from app.storage.dialects import Dialect
from app.storage.schema import movies, ratings, users

_MOVIE_BITS = 0xFFFFFFFF
_ROW = np.dtype([("pair", "i8"), ("rating", "f8"), ("timestamp", "i8")])
_PAIR = ratings.c.pair
_IN_SPAN = _PAIR.between(bindparam("first"), bindparam("last"))
_DELETE_SPAN = delete(ratings).where(_IN_SPAN).returning(ratings)
_USER_ID = select(users.c.id).where(users.c.key == _PAIR.op(">>")(literal_column("32", Integer)))
_MOVIE_ID = select(movies.c.id).where(movies.c.key == _PAIR.op("&")(_MOVIE_BITS))
_NAMED = select(
    _PAIR,
    _USER_ID.scalar_subquery().label("user_id"),
    _MOVIE_ID.scalar_subquery().label("movie_id"),
    ratings.c.rating,
    ratings.c.timestamp,
).order_by(_PAIR)
_PAGE = _NAMED.where(_IN_SPAN).limit(bindparam("limit"))
_PAGE_OF_USER = _PAGE.with_only_columns(
    _PAIR, null().label("user_id"), *list(_NAMED.selected_columns)[2:]
)


class StoredRating(NamedTuple):
    """A row of `_NAMED`. Rows are passed on as they come, since copying them is slow."""

    pair: int
    user_id: str
    movie_id: str
    rating: float
    timestamp: int


def put(transaction: Transaction, given: Ratings, first_new_user_key: int) -> Mask:
    """Store ratings given in order of arrival. Returns which of them now stand.

    Users from `first_new_user_key` on were added by this transaction, so none of their ratings
    need be looked for.
    """
    now = int(transaction.state.now)
    pairs = given.pairs()
    old_pairs, old_times = _stored(transaction, pairs[given.user_keys < first_new_user_key])
    # Only a clock that jumped can have stamped such a time, and it must not outrank real ones.
    old_times = np.where(old_times > now + MAX_SECONDS_AHEAD, 0, old_times)
    standing = winners(np.append(old_pairs, pairs), np.append(old_times, given.times), now)
    won = standing[standing >= len(old_pairs)] - len(old_pairs)
    replaced = np.delete(old_pairs, standing[standing < len(old_pairs)])

    new = given[won]
    times = np.where(new.times == NO_TIMESTAMP, now, new.times)
    if len(replaced):
        statement = _delete_pairs(transaction.dialect)
        transaction.execute(statement, transaction.listing(replaced.tolist()))
    transaction.insert(ratings, pairs[won].tolist(), new.values.tolist(), times.tolist())
    change_log.append(transaction, Feedback.of(replace(new, times=times)))
    transaction.state.ratings += len(new) - len(replaced)

    stands = np.zeros(len(given), bool)
    stands[won] = True
    return stands


def remove(transaction: Transaction, user_key: int, movie_key: int | None = None) -> Ratings:
    """Delete one rating, or all of a user's. Returns them."""
    return _removed(transaction, transaction.execute(_DELETE_SPAN, _span(user_key, movie_key)))


def remove_these(transaction: Transaction, given: Ratings) -> None:
    statement = _delete_pairs(transaction.dialect).returning(ratings)
    pairs = transaction.listing(given.pairs().tolist())
    _removed(transaction, transaction.execute(statement, pairs))


def _removed(transaction: Transaction, deleted: Result[Any]) -> Ratings:
    rows = np.array([*map(tuple, deleted.all())], _ROW)
    gone = Ratings(*unpack_pairs(rows["pair"]), rows["rating"], rows["timestamp"])
    change_log.append(transaction, Feedback.of(replace(gone, values=np.full(len(gone), np.nan))))
    transaction.state.ratings -= len(gone)
    return gone


def page(
    transaction: Transaction,
    after: int,
    limit: int,
    user_key: int | None = None,
    movie_key: int | None = None,
) -> list[StoredRating]:
    """Ratings past the pair `after`: anyone's, one user's, or that user's of one movie.

    One user's come without that user's id, which would be looked up again for each row.
    """
    span = _span(user_key, movie_key)
    span |= {"first": max(span["first"], after + 1), "limit": limit}
    statement = _PAGE if user_key is None else _PAGE_OF_USER
    return cast(list[StoredRating], transaction.execute(statement, span).all())


def among(transaction: Transaction, pairs: list[int]) -> list[StoredRating]:
    rows = transaction.execute(_named_among(transaction.dialect), transaction.listing(pairs))
    return cast(list[StoredRating], rows.all())


def extent(transaction: Transaction) -> Scale | None:
    """The lowest and highest rating stored. This reads them all."""
    transaction.allow_slow(3600)
    statement = select(func.min(ratings.c.rating), func.max(ratings.c.rating))
    return Scale(*transaction.execute(statement).one()) if transaction.state.ratings else None


def _span(user_key: int | None, movie_key: int | None) -> dict[str, int]:
    """The parameters of `_IN_SPAN`."""
    if user_key is None:
        return {"first": 0, "last": 2**63 - 1}
    first, last = (0, _MOVIE_BITS) if movie_key is None else (movie_key, movie_key)
    return {"first": user_key << 32 | first, "last": user_key << 32 | last}


def _stored(transaction: Transaction, pairs: Ints) -> tuple[Ints, Ints]:
    """Those of `pairs` that are stored, and their timestamps."""
    rows = []
    if len(pairs):
        statement = _timestamps(transaction.dialect)
        rows = [
            *map(tuple, transaction.execute(statement, transaction.listing(pairs.tolist())).all())
        ]
    columns = np.array(rows, np.int64).reshape(-1, 2)
    return columns[:, 0], columns[:, 1]


@cache
def _named_among(dialect: Dialect) -> Executable:
    return _NAMED.where(dialect.among(_PAIR))


@cache
def _timestamps(dialect: Dialect) -> Executable:
    return select(_PAIR, ratings.c.timestamp).where(dialect.among(_PAIR))


@cache
def _delete_pairs(dialect: Dialect) -> Delete:
    return delete(ratings).where(dialect.among(_PAIR))
