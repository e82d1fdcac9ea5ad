"""Predicted ratings, from ids to answers. All of it is read from memory."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, Literal, TypeAlias, TypeVar, cast

import numpy as np
from msgspec import defstruct
from typing_extensions import TypedDict

from app.engine.data.id_index import UNKNOWN
from app.errors import MatineeError, NoModel, UnknownMovie, UnknownUser
from app.services.float32 import as_float32, as_float32_list
from app.services.replica.snapshot import Snapshot

Source: TypeAlias = Literal["model", "fold_in", "content", "popular"]
Result = TypeVar("Result")

_TURN_SECONDS = 0.002


class Prediction(TypedDict):
    """Nine real ratings in ten lie within 1.645 `std` of `rating`."""

    user: str
    movie: str
    title: str | None
    rating: float
    std: float
    source: Source
    model: int


class ColdPair(TypedDict):
    user: str
    movie: str
    code: Literal["unknown_user", "unknown_movie"]


class Predictions(TypedDict):
    items: list[Prediction | ColdPair]


# The same fields, in objects that are twice as quick to make and to write as dictionaries.
_Item = defstruct("Item", list(Prediction.__annotations__), gc=False)
_ColdItem = defstruct("ColdItem", list(ColdPair.__annotations__), gc=False)


def predict(snapshot: Snapshot, user_id: str, movie_id: str, fallback: bool = False) -> Prediction:
    if not (snapshot.recommender and snapshot.model):
        raise why_no_answer(snapshot, user_id, movie_id)
    movie = snapshot.catalogue.find(movie_id)
    try:
        found = snapshot.recommender.predict(
            snapshot.user_key(user_id), movie.key if movie else UNKNOWN, fallback
        )
    except (UnknownUser, UnknownMovie):
        raise why_no_answer(snapshot, user_id, movie_id) from None
    return {
        "user": user_id,
        "movie": movie_id,
        "title": movie.title if movie else None,
        "rating": as_float32(found.rating),
        "std": as_float32(found.std),
        "source": cast(Source, found.source),
        "model": snapshot.model.id,
    }


async def predict_many(
    snapshot: Snapshot, user_ids: Sequence[str], movie_ids: Sequence[str], fallback: bool = False
) -> tuple[list[Any], Mapping[str, int]]:
    """The items of `Predictions`, for msgspec to write, and how many have each source or code."""
    if not (snapshot.recommender and snapshot.model):
        if len(snapshot.feedback):
            raise why_no_answer(snapshot)
        colds = map(_ColdItem, user_ids, movie_ids, repeat(UnknownUser.code))
        return list(colds), {UnknownUser.code: len(user_ids)}
    movie_keys = snapshot.catalogue.keys_of(movie_ids)
    steps = snapshot.recommender.predict_in_steps(
        snapshot.user_index.keys(user_ids), movie_keys, fallback
    )
    found = await _in_turns(steps)
    titles, sources = snapshot.catalogue.titles_of(movie_keys), found.sources.tolist()
    numbers, model = map(as_float32_list, (found.ratings, found.stds)), repeat(snapshot.model.id)
    items = list(map(_Item, user_ids, movie_ids, titles, *numbers, sources, model))
    for at in np.flatnonzero(found.cold).tolist():
        items[at] = _ColdItem(user_ids[at], movie_ids[at], sources[at])
    return items, Counter(sources)


async def _in_turns(steps: Iterator[Result | None]) -> Result:
    """Share the event loop. In a thread, the steps would fight other requests for the GIL."""
    turn_ends = time.perf_counter() + _TURN_SECONDS
    while (result := next(steps)) is None:
        if time.perf_counter() > turn_ends:
            await asyncio.sleep(0)
            turn_ends = time.perf_counter() + _TURN_SECONDS
    return result


def why_no_answer(
    snapshot: Snapshot, user_id: str | None = None, movie_id: str | None = None
) -> MatineeError:
    """The user's cold start comes first, then the movie's, then the lack of a model."""
    advice = (
        "Post a rating, or ask with fallback=true." if snapshot.model else "Post a rating first."
    )
    if user_id is not None and not snapshot.feedback.user_count(snapshot.user_key(user_id)):
        return UnknownUser(f"User {user_id} has no ratings. {advice}")
    if movie_id is not None and not snapshot.feedback.movie_count(snapshot.movie_key(movie_id)):
        return UnknownMovie(f"Movie {movie_id} has no ratings. {advice}")
    return NoModel("There is no model yet. GET /jobs shows how training is going.")
