"""Storing, deleting and looking up events.

A *series* is all the events of one user, movie and kind. It goes by one integer, which sorts in
that order, so an event is known by its series and its time.
"""

from dataclasses import replace
from functools import cache
from itertools import chain, starmap
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import (
    BigInteger,
    Executable,
    Integer,
    Result,
    bindparam,
    delete,
    literal_column,
    select,
    tuple_,
    update,
)

from app.records import Feedback, Ints, Kind, Mask
from app.rules import MAX_COUNT, NO_TIMESTAMP
from app.storage import change_log
from app.storage.database import Transaction
from app.storage.dialects import Dialect
from app.storage.schema import events, movies, users

_KIND_BITS = 4
_KIND_MASK = 2**_KIND_BITS - 1
_LOW_MASK = 2**32 - 1
_SERIES, _TIME = events.c.series, events.c.timestamp
_USER_KEY = _SERIES.op(">>")(literal_column("32", Integer))
_MOVIE_KEY = _SERIES.op("&")(_LOW_MASK).op(">>")(literal_column(str(_KIND_BITS), Integer))
KIND = _SERIES.op("&")(_KIND_MASK)
_NAMED = select(
    _SERIES,
    _TIME,
    select(users.c.id).where(users.c.key == _USER_KEY).scalar_subquery(),
    select(movies.c.id).where(movies.c.key == _MOVIE_KEY).scalar_subquery(),
    events.c.count,
).order_by(_SERIES, _TIME)
_MATCHES = (
    _SERIES.between(bindparam("first"), bindparam("last")),
    KIND.between(bindparam("first_kind", type_=Integer), bindparam("last_kind", type_=Integer)),
)
_IS_PAST = tuple_(_SERIES, _TIME) > tuple_(
    bindparam("series", type_=BigInteger), bindparam("timestamp", type_=BigInteger)
)
_PAGE = _NAMED.where(_IS_PAST, *_MATCHES).limit(bindparam("limit", type_=BigInteger))
_DELETE = delete(events).where(*_MATCHES).returning(events)
_RECOUNT = update(events).where(bindparam("of") == _SERIES, bindparam("at") == _TIME)


class Place(NamedTuple):
    """Where an event stands in the order of the table. By default, before the first."""

    series: int = -1
    timestamp: int = 0


class StoredEvent(NamedTuple):
    series: int
    timestamp: int
    user_id: str
    movie_id: str
    occurrences: int  # its count, which is the name of a method of tuples

    @property
    def kind(self) -> Kind:
        return Kind(self.series & _KIND_MASK)


def series_of(feedback: Feedback) -> Ints:
    low = feedback.movie_keys.astype(np.int64) << _KIND_BITS | feedback.kinds
    return feedback.user_keys.astype(np.int64) << 32 | low


def from_series(series: Ints, times: Ints, counts: Ints) -> Feedback:
    user_keys, movie_keys = series >> 32, (series & _LOW_MASK) >> _KIND_BITS
    keys = user_keys.astype(np.int32), movie_keys.astype(np.int32)
    return Feedback(*keys, counts.astype(np.float64), times, (series & _KIND_MASK).astype(np.uint8))


def put(transaction: Transaction, given: Feedback, first_new_user_key: int) -> Mask:
    """Store events. Returns which of them added anything.

    Of several that share a series and a timestamp, the one with the highest count stands, so a
    repeat adds nothing. One with no timestamp happens now and is never a repeat: it adds to the
    count of this second. Users from `first_new_user_key` on have no events to look for.
    """
    if not len(given):
        return np.zeros(0, bool)
    undated = given.times == NO_TIMESTAMP
    times = np.where(undated, int(transaction.state.now), given.times)
    series, counts = series_of(given), given.values.astype(np.int64)
    known = series[given.user_keys < first_new_user_key]
    old = _stored(transaction, known, int(times.min()), int(times.max()))
    olds = old.shape[1]
    series, times, counts = np.hstack([old, [series, times, counts]])
    undated = np.append(np.zeros(olds, bool), undated)

    # The sort is stable, so among equal counts the stored event stays first.
    order = np.lexsort((np.where(undated, 0, -counts), times, series))
    series, times = series[order], times[order]
    is_first = (np.diff(series, prepend=-1) != 0) | (np.diff(times, prepend=-1) != 0)
    starts, counted, is_old = np.flatnonzero(is_first), is_first | undated[order], order < olds
    totals = np.minimum(np.add.reduceat(counts[order] * counted, starts), MAX_COUNT)
    changed = np.logical_or.reduceat(counted & ~is_old, starts)
    existed = np.logical_or.reduceat(is_old, starts)

    rows = np.array([series[starts], times[starts], totals])
    added, recounted = rows[:, ~existed], rows[:, existed & changed]
    transaction.insert(events, *added.tolist())
    if recounted.size:
        updates = [{"of": of, "at": at, "count": count} for of, at, count in recounted.T.tolist()]
        transaction.execute(_RECOUNT, updates)
    change_log.append(transaction, from_series(*rows[:, changed]))
    transaction.state.events += added.shape[1]

    stands = np.zeros(len(order), bool)
    stands[order] = counted
    return stands[olds:]


def beyond_stored(transaction: Transaction, given: Feedback) -> Feedback:
    """These events, less as many of the undated ones as their series already holds.

    Undated rows of a file say how often a thing has happened in all, so the same rows, read
    again, come to nothing.
    """
    at = np.flatnonzero(given.times == NO_TIMESTAMP)
    if not len(at):
        return given
    series = series_of(given)
    at = at[np.argsort(series[at], kind="stable")]
    distinct, starts, which = np.unique(series[at], return_index=True, return_inverse=True)
    old_series, _, old_counts = _stored(transaction, distinct, 0, _LOW_MASK)
    held = np.bincount(distinct.searchsorted(old_series), old_counts, len(distinct))
    counts = given.values.copy()
    running = counts[at].cumsum()
    running -= (running - counts[at])[starts][which]  # so that each series counts from zero
    counts[at] = np.clip(np.minimum(running, MAX_COUNT) - held[which], 0, counts[at])
    return replace(given, values=counts)[counts > 0]


def remove(
    transaction: Transaction, user_key: int, movie_key: int | None = None, kind: Kind | None = None
) -> Feedback:
    """Delete a user's events: all, or those of one movie, or of one kind. Returns them."""
    return _removed(transaction, transaction.execute(_DELETE, _matching(user_key, movie_key, kind)))


def remove_series(transaction: Transaction, given: Feedback) -> None:
    """Delete every event that is of the same series as one of these."""
    statement = delete(events).where(transaction.dialect.among(_SERIES)).returning(events)
    series = transaction.listing(np.unique(series_of(given)).tolist())
    _removed(transaction, transaction.execute(statement, series))


def _removed(transaction: Transaction, deleted: Result[Any]) -> Feedback:
    gone = from_series(*_columns(deleted))
    change_log.append(transaction, replace(gone, values=np.full(len(gone), np.nan)))
    transaction.state.events -= len(gone)
    return gone


def page(
    transaction: Transaction,
    after: Place,
    limit: int,
    user_key: int | None = None,
    movie_key: int | None = None,
    *,
    kind: Kind | None = None,
) -> list[StoredEvent]:
    """Events past `after`: anyone's, one user's, or that user's of one movie."""
    if user_key is None and kind is not None:
        transaction.allow_slow()  # a rare kind is found only by a scan
    parameters = _matching(user_key, movie_key, kind) | after._asdict() | {"limit": limit}
    # Or SQLite would begin each page at the first of the span, and pass over all that came before.
    parameters["first"] = max(parameters["first"], after.series)
    return [*starmap(StoredEvent, transaction.execute(_PAGE, parameters).all())]


def among(
    transaction: Transaction, series: list[int], after: Place, limit: int
) -> list[StoredEvent]:
    statement = _NAMED.where(transaction.dialect.among(_SERIES), _IS_PAST).limit(limit)
    parameters = transaction.listing(series) | after._asdict()
    return [*starmap(StoredEvent, transaction.execute(statement, parameters))]


def at(transaction: Transaction, places: list[Place]) -> list[StoredEvent]:
    """The test on the series alone is what lets both databases use the key."""
    statement = _NAMED.where(transaction.dialect.among(_SERIES), tuple_(_SERIES, _TIME).in_(places))
    series = transaction.listing([place.series for place in places])
    return [*starmap(StoredEvent, transaction.execute(statement, series))]


def _matching(user_key: int | None, movie_key: int | None, kind: Kind | None) -> dict[str, int]:
    """The parameters of `_MATCHES`."""
    first, last = 0, 2**63 - 1
    if user_key is not None:
        first = user_key << 32 | (movie_key or 0) << _KIND_BITS
        last = first | (_LOW_MASK if movie_key is None else _KIND_MASK)
    kinds = (0, _KIND_MASK) if kind is None else (int(kind), int(kind))
    return {"first": first, "last": last, "first_kind": kinds[0], "last_kind": kinds[1]}


def _stored(transaction: Transaction, series: Ints, first: int, last: int) -> Ints:
    """The events of these series, from time `first` to time `last`, as `_columns`."""
    if not len(series):
        return np.empty((3, 0), np.int64)
    parameters = transaction.listing(np.sort(series).tolist()) | {"first": first, "last": last}
    return _columns(transaction.execute(_in_period(transaction.dialect), parameters))


def _columns(rows: Result[Any]) -> Ints:
    """The series, times and counts, int64 (3, events)."""
    return np.fromiter(chain.from_iterable(rows.all()), np.int64).reshape(-1, 3).T


@cache
def _in_period(dialect: Dialect) -> Executable:
    period = _TIME.between(bindparam("first"), bindparam("last"))
    return select(events).where(dialect.among(_SERIES), period)
