"""Lists of movies, from ids to answers. All of it is read from memory."""

import zlib
from collections.abc import Callable, Sequence
from typing import TypeAlias, cast

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.id_index import UNKNOWN
from app.engine.serving import query as engine
from app.engine.serving.query import Listing, ListQuery, Viewer
from app.engine.serving.recommender import Recommender
from app.errors import InvalidRequest, NoRatings, UnknownMovie, UnknownUser
from app.records import KIND_OF_TYPE, TYPE_OF_KIND, Feedback, Kind
from app.services.catalogue import genre_notes
from app.services.float32 import as_float32
from app.services.list_schemas import (
    Cause,
    Group,
    ListOptions,
    MovieList,
    Recipient,
    Recommendations,
    RecommendOptions,
    Visitor,
)
from app.services.predictions import or_now, why_no_answer
from app.services.replica.snapshot import Snapshot
from app.services.schemas import MAX_TIME, Source

# The movies to rank, where a request names them.
Shortlist: TypeAlias = Sequence[str] | None

REASONS = [reason.name.lower() for reason in engine.Reason]
_SECONDS_BETWEEN_DRAWS = 600  # for which a user's explored movies stay the same


def recommend(
    snapshot: Snapshot, who: Recipient, options: RecommendOptions, shortlist: Shortlist = None
) -> Recommendations:
    query = list_query(snapshot, who, options, shortlist)
    viewers = _viewers(snapshot, who, query.at, must_know=not options.fallback)
    cold = UnknownUser("None of the visitor's movies has ratings or events here.")
    if not snapshot.recommender:
        if isinstance(who, Visitor) and not len(snapshot.feedback):
            raise cold
        raise why_no_answer(snapshot, *_user_ids(who)[:1])
    try:
        listing = snapshot.recommender.recommend_to(viewers, query)
    except UnknownMovie:
        raise cold from None
    except NoRatings:
        raise why_no_answer(snapshot) from None
    return {"user": who if isinstance(who, str) else None, **_answer(snapshot, listing, options)}


def similar(
    snapshot: Snapshot,
    who: Recipient,
    options: ListOptions,
    shortlist: Shortlist = None,
    *,
    movie_id: str,
) -> MovieList:
    query, key = list_query(snapshot, who, options, shortlist), snapshot.movie_key(movie_id)
    if not snapshot.recommender:
        raise why_no_answer(snapshot, movie_id=movie_id)
    try:
        listing = snapshot.recommender.similar(key, query, _viewers(snapshot, who, query.at))
    except UnknownMovie:
        raise why_no_answer(snapshot, movie_id=movie_id) from None
    return _answer(snapshot, listing, options)


def popular(
    snapshot: Snapshot,
    who: Recipient,
    options: ListOptions,
    shortlist: Shortlist = None,
    *,
    days: float | None = None,
) -> MovieList:
    def make(recommender: Recommender, query: ListQuery, viewers: list[Viewer]) -> Listing:
        since = None if days is None else max(0, int(query.at - days * 86_400))
        return recommender.popular(query, since, viewers)

    return _for_anyone(snapshot, make, who, options, shortlist)


def onboarding(
    snapshot: Snapshot, who: Recipient, options: ListOptions, shortlist: Shortlist = None
) -> MovieList:
    return _for_anyone(snapshot, Recommender.onboarding, who, options, shortlist)


def list_query(
    snapshot: Snapshot, who: Recipient, options: ListOptions, shortlist: Shortlist = None
) -> ListQuery:
    """The options as the engine takes them. Raises `InvalidRequest` for a mistake in one."""
    catalogue, at = snapshot.catalogue, or_now(options.at)
    for name in options.fields:
        if name not in catalogue.kind_counts:
            raise InvalidRequest(f'fields: no movie has the attribute "{name}"')
    personal = options if isinstance(options, RecommendOptions) else None
    return ListQuery(
        options.n,
        options.offset,
        options.genre,
        _keys(catalogue, options.exclude),
        candidates=None if shortlist is None else _keys(catalogue, shortlist),
        filter=None if options.filter is None else catalogue.matching(options.filter, at),
        boost=None if options.boost is None else catalogue.matching(options.boost, at, "boost"),
        boost_by=options.boost_by,
        sort=personal.sort if personal else "score",
        diversity=options.diversity,
        explore=options.explore,
        seed=explore_seed(_user_ids(who), at) if options.explore else 0,
        explain=personal.explain if personal else False,
        fallback=options.fallback,
        repeat=options.repeat,
        baseline=options.baseline,
        at=at,
    )


def explore_seed(user_ids: Sequence[str], at: int) -> int:
    """The same in every process, and for long enough that the pages of a list join up."""
    return zlib.crc32(repr((*user_ids, at // _SECONDS_BETWEEN_DRAWS)).encode())


def _for_anyone(
    snapshot: Snapshot,
    make: Callable[[Recommender, ListQuery, list[Viewer]], Listing],
    who: Recipient,
    options: ListOptions,
    shortlist: Shortlist,
) -> MovieList:
    """A list that needs no known user. It is empty while the store is."""
    query, listing = list_query(snapshot, who, options, shortlist), Listing("popular", [])
    if snapshot.recommender:
        make = Recommender.liked_now if options.baseline else make
        listing = make(snapshot.recommender, query, _viewers(snapshot, who, query.at))
    elif len(snapshot.feedback):
        raise why_no_answer(snapshot)
    return _answer(snapshot, listing, options)


def _user_ids(who: Recipient) -> list[str]:
    return (
        [who] if isinstance(who, str) else sorted(set(who.users)) if isinstance(who, Group) else []
    )


def _viewers(snapshot: Snapshot, who: Recipient, at: int, must_know: bool = False) -> list[Viewer]:
    """Users with no feedback are passed over unless they must be known."""
    recommender, viewers = snapshot.recommender, []
    if isinstance(who, Visitor):
        feedback = _visitor_feedback(snapshot, who, at)
        return [recommender.visitor(feedback, at)] if recommender else []
    for user_id in _user_ids(who):
        try:
            viewers += [recommender.viewer(snapshot.user_key(user_id), at)] if recommender else []
        except UnknownUser:
            if must_know:
                raise why_no_answer(snapshot, user_id) from None
    return viewers


def _visitor_feedback(snapshot: Snapshot, visitor: Visitor, at: int) -> Feedback:
    """A movie that the service does not know gets a key of -1."""
    (ratings, events), scale = visitor, snapshot.state.scale
    for index, given in enumerate(ratings):
        if given["rating"] not in scale:
            raise InvalidRequest(f"ratings.{index}.rating: {scale.refusal(given['rating'])}")
    keys = snapshot.catalogue.keys_of([one["movie"] for one in (*ratings, *events)])
    values = [one["rating"] for one in ratings] + [1] * len(events)
    times = [at] * len(ratings) + [min(one.get("timestamp") or at, MAX_TIME) for one in events]
    kinds = [Kind.RATING] * len(ratings) + [KIND_OF_TYPE[one["type"]] for one in events]
    columns = np.array(values, np.float32), np.array(times, np.uint32), np.array(kinds, np.uint8)
    return Feedback(np.zeros_like(keys), keys, *columns)


def _keys(catalogue: Catalogue, movie_ids: Sequence[str]) -> list[int]:
    keys = catalogue.keys_of(movie_ids).tolist() if movie_ids else []
    return [key for key in keys if key != UNKNOWN]


def _answer(snapshot: Snapshot, listing: Listing, options: ListOptions) -> MovieList:
    has_ratings, fields = (
        bool(snapshot.recommender and snapshot.recommender.model.rating),
        options.fields,
    )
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
                "reason": REASONS[reason],  # type: ignore[typeddict-item]
                "because": [*map(_cause, because)] if because else [],
                "attributes": {name: movie.attributes.get(name) for name in fields}
                if fields
                else {},
            }
            for movie, score, rating, reason, because in listing.items
        ],
        "notes": _notes(snapshot, listing, options),
        "variant": None,  # these two are filled in when the API gives the list out
        "list": "",
    }


def _notes(snapshot: Snapshot, listing: Listing, options: ListOptions) -> list[str]:
    notes = genre_notes(snapshot, options.genre) if options.genre else []
    if listing.withheld:
        count = f"{listing.withheld:,}"
        notes.append(
            f"Movies with no feedback were left out ({count}); fallback=true lets them in."
        )
    return notes


def _cause(cause: engine.Cause) -> Cause:
    return {
        "movie": cause.movie.id,
        "title": cause.movie.title,
        "rating": as_float32(cause.value) if cause.kind == Kind.RATING else None,
        "type": TYPE_OF_KIND.get(Kind(cause.kind)),
        "strength": cause.strength,
    }
