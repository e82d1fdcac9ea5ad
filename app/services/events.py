"""Deleting and listing events."""

import numpy as np
from typing_extensions import TypedDict

from app.records import KIND_OF_TYPE, TYPE_OF_KIND, Kind
from app.rules import EventType
from app.services.replica.follower import Replica
from app.services.replica.reader import Reading
from app.storage import events, movies, users
from app.storage.database import Transaction
from app.storage.events import Place, StoredEvent


class EventReceipt(TypedDict):
    """`repeated` counts the events that were stored already, and so added nothing."""

    stored: int
    repeated: int


class Event(TypedDict):
    user: str
    movie: str
    type: EventType
    timestamp: int
    count: int


class EventPage(TypedDict):
    """Pass `next` as `cursor` for the following page. It is null on the last."""

    items: list[Event]
    next: str | None


def delete_events(
    replica: Replica, user_id: str, movie_id: str | None = None, type: EventType | None = None
) -> None:
    with replica.write() as transaction:
        if keys := _keys(transaction, user_id, movie_id):
            events.remove(transaction, *keys, KIND_OF_TYPE[type] if type else None)


def list_events(
    reading: Reading,
    user_id: str | None = None,
    movie_id: str | None = None,
    type: EventType | None = None,
    limit: int = 100,
    cursor: str | None = None,
) -> EventPage:
    after = Place(*map(int, cursor.split("-"))) if cursor else Place()
    kind = KIND_OF_TYPE[type] if type else None
    if user_id is None and movie_id is not None:
        found = _of_movie(reading, movie_id, kind, after, limit + 1)
    else:
        transaction = reading.transaction
        keys = (None, None) if user_id is None else _keys(transaction, user_id, movie_id)
        found = events.page(transaction, after, limit + 1, *keys, kind=kind) if keys else []
    last = found[limit - 1] if len(found) > limit else None
    return {
        "items": [described(event) for event in found[:limit]],
        "next": f"{last.series}-{last.timestamp}" if last else None,
    }


def described(event: StoredEvent) -> Event:
    return {
        "user": event.user_id,
        "movie": event.movie_id,
        "type": TYPE_OF_KIND[event.kind],
        "timestamp": event.timestamp,
        "count": event.occurrences,
    }


def _keys(
    transaction: Transaction, user_id: str, movie_id: str | None
) -> tuple[int, int | None] | None:
    """The keys of a user and of any movie that is named, or None if either is unknown."""
    if (user_key := users.find(transaction, user_id)) is None:
        return None
    if movie_id is None:
        return user_key, None
    movie = movies.find(transaction, movie_id)
    return (user_key, movie.key) if movie else None


def _of_movie(
    reading: Reading, movie_id: str, kind: Kind | None, after: Place, limit: int
) -> list[StoredEvent]:
    """The table is ordered by user, so memory says whose events to fetch."""
    snapshot = reading.snapshot
    held = snapshot.feedback.of_movie(snapshot.movie_key(movie_id)).events()
    series = np.unique(events.series_of(held[held.kinds == kind] if kind else held))
    # The cursor's own series may have nothing left, and any other may just have been deleted.
    series = series[series >= after.series]
    found: list[StoredEvent] = []
    while len(series) and len(found) < limit:
        found += events.among(reading.transaction, series[:limit].tolist(), after, limit)
        series = series[limit:]
    return found
