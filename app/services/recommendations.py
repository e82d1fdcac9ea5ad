"""Lists of movies, from ids to answers. All of it is read from memory."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from app.engine.data.id_index import UNKNOWN
from app.engine.serving.query import Cause, Listing, ListQuery
from app.errors import InvalidRequest, NoRatings, UnknownMovie, UnknownUser
from app.records import KIND_OF_TYPE, TYPE_OF_KIND, Feedback, Kind
from app.rules import EventType
from app.services.float32 import as_float32
from app.services.predictions import Source, or_now, why_no_answer
from app.services.replica.snapshot import Snapshot
from app.services.schemas import (
    MAX_BATCH,
    MAX_LIST,
    MAX_TIME,
    At,
    Fallback,
    Genre,
    Id,
    VisitorEvent,
    VisitorRating,
)

MAX_OFFSET = 1_000_000


class Filters(BaseModel, extra="forbid"):
    n: int = Field(10, ge=1, le=MAX_LIST, description="How many movies.")
    offset: int = Field(0, ge=0, le=MAX_OFFSET, description="How many to pass over first.")
    genre: list[Genre] = Field(
        default_factory=list, max_length=100, description="Any one of these, in any case."
    )
    exclude: list[Id] = Field(
        default_factory=list, max_length=MAX_BATCH, description="Movies to leave out."
    )
    at: At = None


class ListOptions(Filters):
    sort: Literal["score", "rating"] = Field(
        "score", description="By how likely they are to choose and like it, or by rating alone."
    )
    diversity: float = Field(0, ge=0, le=1, description="Trades score for variety.")
    explain: bool = Field(False, description="Fill in `because`.")
    repeat: bool = Field(False, description="Let in what they have had before.")
    fallback: Fallback = False


class Visitor(NamedTuple):
    """Someone who is not stored, and whose feedback comes with the request."""

    ratings: Sequence[VisitorRating] = ()
    events: Sequence[VisitorEvent] = ()


class Reason(TypedDict):
    """A rating or an event of the user's. Without it, the score would be lower by `strength`."""

    movie: str
    title: str | None
    rating: float | None
    type: EventType | None
    strength: float


class ListItem(TypedDict):
    """`rating` is predicted, for the user or else a typical one. It is null without ratings."""

    movie: str
    title: str | None
    genres: tuple[str, ...]
    year: int | None
    score: float
    rating: float | None
    reason: Literal["history", "trending", "content"]
    because: list[Reason]


class MovieList(TypedDict):
    source: Source
    model: int | None
    items: list[ListItem]


class Recommendations(MovieList):
    user: str | None


def for_user(
    snapshot: Snapshot, user_id: str, options: ListOptions, candidates: Sequence[str] | None = None
) -> Recommendations:
    if not snapshot.recommender:
        raise why_no_answer(snapshot, user_id)
    query = _personal_query(snapshot, options, candidates)
    try:
        listing = snapshot.recommender.recommend(snapshot.user_key(user_id), query)
    except UnknownUser:
        raise why_no_answer(snapshot, user_id) from None
    except NoRatings:
        raise why_no_answer(snapshot) from None
    return {"user": user_id, **_answer(snapshot, listing)}


def for_visitor(
    snapshot: Snapshot,
    visitor: Visitor,
    options: ListOptions,
    candidates: Sequence[str] | None = None,
) -> Recommendations:
    """Movies that the service does not know are passed over."""
    scale = snapshot.state.scale
    for index, given in enumerate(visitor.ratings):
        if given["rating"] not in scale:
            raise InvalidRequest(f"ratings.{index}.rating: {scale.refusal(given['rating'])}")
    cold = UnknownUser("None of the visitor's movies has ratings or events here.")
    if not snapshot.recommender:
        raise why_no_answer(snapshot) if len(snapshot.feedback) else cold
    query = _personal_query(snapshot, options, candidates)
    try:
        feedback = _visitor_feedback(snapshot, visitor, query.at)
        listing = snapshot.recommender.recommend_for(feedback, query)
    except UnknownMovie:
        raise cold from None
    except NoRatings:
        raise why_no_answer(snapshot) from None
    return {"user": None, **_answer(snapshot, listing)}


def similar(
    snapshot: Snapshot, movie_id: str, filters: Filters, fallback: bool = False
) -> MovieList:
    if not snapshot.recommender:
        raise why_no_answer(snapshot, movie_id=movie_id)
    query = _query(snapshot, filters, fallback=fallback)
    try:
        return _answer(snapshot, snapshot.recommender.similar(snapshot.movie_key(movie_id), query))
    except UnknownMovie:
        raise why_no_answer(snapshot, movie_id=movie_id) from None


def popular(snapshot: Snapshot, filters: Filters, days: float | None = None) -> MovieList:
    if not snapshot.recommender:
        if len(snapshot.feedback):
            raise why_no_answer(snapshot)
        return _answer(snapshot, Listing("popular", []))
    since = None if days is None else max(0, int(or_now(filters.at) - days * 86_400))
    return _answer(snapshot, snapshot.recommender.popular(_query(snapshot, filters), since))


def _visitor_feedback(snapshot: Snapshot, visitor: Visitor, at: int) -> Feedback:
    ratings, events = visitor
    keys = snapshot.catalogue.keys_of([one["movie"] for one in (*ratings, *events)])
    values = [one["rating"] for one in ratings] + [1] * len(events)
    times = [at] * len(ratings) + [min(one.get("timestamp") or at, MAX_TIME) for one in events]
    kinds = [Kind.RATING] * len(ratings) + [KIND_OF_TYPE[one["type"]] for one in events]
    columns = np.array(values, np.float32), np.array(times, np.uint32), np.array(kinds, np.uint8)
    return Feedback(np.zeros_like(keys), keys, *columns)


def _query(snapshot: Snapshot, filters: Filters, **more: Any) -> ListQuery:
    return ListQuery(
        filters.n,
        filters.offset,
        filters.genre,
        _keys(snapshot, filters.exclude),
        at=or_now(filters.at),
        **more,
    )


def _personal_query(
    snapshot: Snapshot, options: ListOptions, candidates: Sequence[str] | None
) -> ListQuery:
    return _query(
        snapshot,
        options,
        candidates=None if candidates is None else _keys(snapshot, candidates),
        sort=options.sort,
        diversity=options.diversity,
        explain=options.explain,
        fallback=options.fallback,
        repeat=options.repeat,
    )


def _keys(snapshot: Snapshot, movie_ids: Sequence[str]) -> list[int]:
    keys = snapshot.catalogue.keys_of(movie_ids).tolist() if movie_ids else []
    return [key for key in keys if key != UNKNOWN]


def _answer(snapshot: Snapshot, listing: Listing) -> MovieList:
    has_ratings = bool(snapshot.recommender and snapshot.recommender.model.rating)
    return {
        "source": cast(Source, listing.source),
        "model": snapshot.model.id if snapshot.model else None,
        "items": [
            {
                "movie": movie.id,
                "title": movie.title,
                "genres": movie.genres,
                "year": movie.year,
                "score": score,
                "rating": rating if has_ratings else None,
                "reason": reason,  # type: ignore[typeddict-item]
                "because": [*map(_reason, because)],
            }
            for movie, score, rating, reason, because in listing.items
        ],
    }


def _reason(cause: Cause) -> Reason:
    return {
        "movie": cause.movie.id,
        "title": cause.movie.title,
        "rating": as_float32(cause.value) if cause.kind == Kind.RATING else None,
        "type": TYPE_OF_KIND.get(Kind(cause.kind)),
        "strength": cause.strength,
    }
