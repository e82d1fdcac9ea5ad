"""Predicted ratings, from ids to answers. All of it is read from memory."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, repeat, starmap
from typing import Any, Literal, cast

import numpy as np
from msgspec import defstruct
from typing_extensions import TypedDict

from app.engine.data.id_index import UNKNOWN
from app.errors import MatineeError, NoModel, NoRatings, UnknownMovie, UnknownUser
from app.services.float32 import as_float32, as_float32_list
from app.services.replica.snapshot import Snapshot
from app.services.schemas import Source

FOLD_INS_IN_A_SLICE = 32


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


def predict(
    snapshot: Snapshot, user_id: str, movie_id: str, fallback: bool = False, at: int | None = None
) -> Prediction:
    if not (snapshot.recommender and snapshot.model):
        raise why_no_answer(snapshot, user_id, movie_id)
    movie = snapshot.catalogue.find(movie_id)
    try:
        found = snapshot.recommender.predictor.predict(
            snapshot.user_key(user_id), movie.key if movie else UNKNOWN, or_now(at), fallback
        )
    except (UnknownUser, UnknownMovie):
        raise why_no_answer(snapshot, user_id, movie_id) from None
    except NoRatings:
        raise why_no_answer(snapshot) from None
    return {
        "user": user_id,
        "movie": movie_id,
        "title": movie.title if movie else None,
        "rating": as_float32(found.rating),
        "std": as_float32(found.std),
        "source": cast(Source, found.source),
        "model": snapshot.model.id,
    }


def predict_in_slices(
    snapshot: Snapshot,
    user_ids: Sequence[str],
    movie_ids: Sequence[str],
    fallback: bool = False,
    at: int | None = None,
) -> Iterator[tuple[list[Any], Mapping[str, int]]]:
    """The items of `Predictions`, for msgspec to write, and how many have each source or code.

    They come in slices of a few milliseconds' work, between which the caller can see to others.
    """
    if not (snapshot.recommender and snapshot.model):
        if len(snapshot.feedback):
            raise why_no_answer(snapshot)
        colds = map(_ColdItem, user_ids, movie_ids, repeat(UnknownUser.code))
        yield list(colds), {UnknownUser.code: len(user_ids)}
        return
    if not snapshot.recommender.model.rating:
        raise why_no_answer(snapshot)
    at = or_now(at)
    predictor, model = snapshot.recommender.predictor, repeat(snapshot.model.id)
    user_keys, movie_keys = (
        snapshot.user_index.keys(user_ids),
        snapshot.catalogue.keys_of(movie_ids),
    )
    costly = np.flatnonzero(predictor.takes_work(user_keys, movie_keys, at))
    cuts = [0, *costly[FOLD_INS_IN_A_SLICE::FOLD_INS_IN_A_SLICE].tolist(), len(user_ids)]
    for part in starmap(slice, pairwise(cuts)):
        users, movies = user_ids[part], movie_ids[part]
        found = predictor.predict_many(user_keys[part], movie_keys[part], at, fallback)
        titles, sources = snapshot.catalogue.titles_of(movie_keys[part]), found.sources.tolist()
        numbers = map(as_float32_list, (found.ratings, found.stds))
        items = list(map(_Item, users, movies, titles, *numbers, sources, model))
        for place in np.flatnonzero(found.cold).tolist():
            items[place] = _ColdItem(users[place], movies[place], sources[place])
        yield items, Counter(sources)


def or_now(at: int | None) -> int:
    return int(time.time()) if at is None else at


def why_no_answer(
    snapshot: Snapshot, user_id: str | None = None, movie_id: str | None = None
) -> MatineeError:
    """The error to raise: an unknown user or movie, or else no model that can answer."""
    feedback = snapshot.feedback
    advice = "Post one, or ask with fallback=true." if snapshot.model else "Post one first."
    if user_id is not None and not feedback.user_count(snapshot.user_key(user_id)):
        return UnknownUser(f"User {user_id} has no ratings or events. {advice}")
    if movie_id is not None and not feedback.movie_count(snapshot.movie_key(movie_id)):
        if not snapshot.catalogue.find(movie_id):
            advice = "It is not in the catalogue either."
        return UnknownMovie(f"Movie {movie_id} has no ratings or events. {advice}")
    if not snapshot.model:
        return NoModel("There is no model yet. GET /jobs shows how training is going.")
    if feedback.ratings:
        return NoModel(
            "This model was trained before the first rating. The next will predict them."
        )
    return NoRatings(
        "Predicting a rating needs ratings to learn from, and this store has only events."
        " Lists need none: use /recommend, sorted by score."
    )
