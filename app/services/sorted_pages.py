"""One user's or one movie's ratings and events, the newest or the highest first.

The tables have no index for these orders, so memory does the sorting and says which rows to fetch.
A cursor is the number of rows that come before its page.
"""

from typing import Literal, TypeAlias

import numpy as np

from app.errors import InvalidRequest
from app.records import KIND_OF_TYPE, Feedback, Kind
from app.rules import EventType
from app.services.events import EventPage
from app.services.events import described as described_event
from app.services.ratings import RatingPage
from app.services.ratings import described as described_ratings
from app.services.replica.reader import Reading
from app.services.replica.snapshot import Snapshot
from app.storage import events, ratings

RatingOrder: TypeAlias = Literal["newest", "highest"]


def sorted_ratings(
    reading: Reading,
    user_id: str | None,
    movie_id: str | None,
    sort: RatingOrder,
    limit: int,
    cursor: str | None = None,
) -> RatingPage:
    """Among equal ratings, the newest comes first."""
    held = _held(reading.snapshot, user_id, movie_id)
    held = held[held.kinds == Kind.RATING]
    keys = held.pairs(), held.times, *([held.values] if sort == "highest" else [])
    shown, following = _page(held[np.lexsort(keys)[::-1]], limit, cursor)
    pairs = shown.pairs().tolist()
    found = {rating.pair: rating for rating in ratings.among(reading.transaction, pairs)}
    items = described_ratings(found[pair] for pair in pairs if pair in found)
    return {"items": items, "next": following}


def newest_events(
    reading: Reading,
    user_id: str | None,
    movie_id: str | None,
    type: EventType | None,
    limit: int,
    cursor: str | None = None,
) -> EventPage:
    held = _held(reading.snapshot, user_id, movie_id)
    held = held[held.kinds == KIND_OF_TYPE[type]] if type else held.events()
    order = np.lexsort((events.series_of(held), held.times))[::-1]
    shown, following = _page(held[order], limit, cursor)
    places = [*map(events.Place, events.series_of(shown).tolist(), shown.times.tolist())]
    found = {event[:2]: event for event in events.at(reading.transaction, places)}
    items = [described_event(found[place]) for place in places if place in found]
    return {"items": items, "next": following}


def _held(snapshot: Snapshot, user_id: str | None, movie_id: str | None) -> Feedback:
    if user_id is not None:
        held = snapshot.feedback.of_user(snapshot.user_key(user_id))
        if movie_id is not None:
            held = held[held.movie_keys == snapshot.movie_key(movie_id)]
    elif movie_id is not None:
        held = snapshot.feedback.of_movie(snapshot.movie_key(movie_id))
    else:
        raise InvalidRequest("sort: this needs a `user` or a `movie`")
    return held


def _page(ordered: Feedback, limit: int, cursor: str | None) -> tuple[Feedback, str | None]:
    if cursor and not cursor.isdigit():
        raise InvalidRequest("cursor: this one is of a call without `sort`")
    start = int(cursor or 0)
    end = start + limit
    return ordered[start:end], str(end) if end < len(ordered) else None
