"""Lists of movies, from ids to answers. All of it is read from memory."""

import time
from collections.abc import Sequence
from itertools import starmap
from typing import Any, Literal, cast

import numpy as np
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from app.engine.data.id_index import UNKNOWN
from app.engine.serving.query import Listing, ListQuery
from app.errors import InvalidRequest, UnknownMovie, UnknownUser
from app.records import Movie
from app.services.float32 import as_float32
from app.services.predictions import Source, why_no_answer
from app.services.replica.snapshot import Snapshot
from app.services.schemas import MAX_BATCH, MAX_LIST, Fallback, Genre, Id, VisitorRating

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


class ListOptions(Filters):
    sort: Literal["score", "rating"] = Field(
        "score", description="`score` is would-watch × would-like; `rating` is would-like alone."
    )
    diversity: float = Field(0, ge=0, le=1, description="Trades score for variety.")
    explain: bool = Field(False, description="Fill in `because`.")
    fallback: Fallback = False


class Reason(TypedDict):
    movie: str
    title: str | None
    rating: float


class ListItem(TypedDict):
    """`rating` is predicted: for the user, or where the list has none, for a typical one."""

    movie: str
    title: str | None
    genres: tuple[str, ...]
    score: float
    rating: float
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
    return {"user": user_id, **_answer(snapshot, listing)}


def for_visitor(
    snapshot: Snapshot,
    ratings: Sequence[VisitorRating],
    options: ListOptions,
    candidates: Sequence[str] | None = None,
) -> Recommendations:
    """Ratings of movies that the service does not know are passed over."""
    scale = snapshot.state.scale
    for index, given in enumerate(ratings):
        if given["rating"] not in scale:
            raise InvalidRequest(f"ratings.{index}.rating: {scale.refusal(given['rating'])}")
    cold = UnknownUser("The visitor has rated no movie that has ratings here.")
    if not snapshot.recommender:
        raise why_no_answer(snapshot) if len(snapshot.feedback) else cold
    keys = snapshot.catalogue.keys_of([given["movie"] for given in ratings])
    values = np.array([given["rating"] for given in ratings], np.float32)
    query = _personal_query(snapshot, options, candidates)
    try:
        listing = snapshot.recommender.recommend_for(keys, values, query)
    except (UnknownUser, UnknownMovie):
        raise cold from None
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
    since = None if days is None else max(0, int(time.time() - days * 86_400))
    return _answer(snapshot, snapshot.recommender.popular(_query(snapshot, filters), since))


def _query(snapshot: Snapshot, filters: Filters, **more: Any) -> ListQuery:
    return ListQuery(
        filters.n, filters.offset, filters.genre, _keys(snapshot, filters.exclude), **more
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
    )


def _keys(snapshot: Snapshot, movie_ids: Sequence[str]) -> list[int]:
    keys = snapshot.catalogue.keys_of(movie_ids).tolist() if movie_ids else []
    return [key for key in keys if key != UNKNOWN]


def _answer(snapshot: Snapshot, listing: Listing) -> MovieList:
    return {
        "source": cast(Source, listing.source),
        "model": snapshot.model.id if snapshot.model else None,
        "items": [
            {
                "movie": movie.id,
                "title": movie.title,
                "genres": movie.genres,
                "score": score,
                "rating": rating,
                "because": [*starmap(_reason, because)],
            }
            for movie, score, rating, because in listing.items
        ],
    }


def _reason(movie: Movie, rating: float) -> Reason:
    return {"movie": movie.id, "title": movie.title, "rating": as_float32(rating)}
