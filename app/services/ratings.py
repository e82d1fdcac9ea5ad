"""Storing, deleting and listing ratings."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from typing_extensions import TypedDict

from app.engine.data.catalogue import Catalogue
from app.engine.data.id_index import UNKNOWN
from app.errors import InvalidRequest
from app.records import Ints, Ratings
from app.rules import MAX_SECONDS_AHEAD, NO_TIMESTAMP
from app.services.replica.follower import Replica
from app.services.schemas import NewRating
from app.services.store import Store
from app.storage import movies, ratings, users
from app.storage.database import Transaction
from app.storage.state import State


class Receipt(TypedDict):
    """`superseded` counts the ratings that lost to a newer one for the same user and movie."""

    stored: int
    superseded: int


class Rating(TypedDict):
    user: str
    movie: str
    rating: float
    timestamp: int


class RatingPage(TypedDict):
    """Pass `next` as `cursor` for the following page. It is null on the last."""

    items: list[Rating]
    next: str | None


def store_batches(
    store: Store, replica: Replica, batches: Sequence[Sequence[NewRating]]
) -> list[Receipt | InvalidRequest]:
    """Commit several requests together. Each is stored whole, or refused without harming others."""
    with store.database.write() as transaction:
        refusals = [_refusal(batch, transaction.state) for batch in batches]
        accepted = [[] if no else batch for batch, no in zip(batches, refusals, strict=True)]
        given = [rating for batch in accepted for rating in batch]
        stands = _put(transaction, given, replica.snapshot.catalogue)
    replica.refresh()
    spans = pairwise(accumulate(map(len, accepted), initial=0))
    return [
        refusal or _receipt(stands[start:end])
        for refusal, (start, end) in zip(refusals, spans, strict=True)
    ]


def delete_rating(store: Store, replica: Replica, user_id: str, movie_id: str) -> None:
    with store.database.write() as transaction:
        user_key, movie = users.find(transaction, user_id), movies.find(transaction, movie_id)
        if user_key is not None and movie:
            ratings.remove(transaction, user_key, movie.key)
    replica.refresh()


def delete_user(store: Store, replica: Replica, user_id: str) -> None:
    with store.database.write() as transaction:
        if (user_key := users.find(transaction, user_id)) is not None:
            ratings.remove(transaction, user_key)
            users.forget(transaction, user_key)
    replica.refresh()


def list_ratings(
    store: Store,
    replica: Replica,
    user_id: str | None = None,
    movie_id: str | None = None,
    limit: int = 100,
    cursor: str | None = None,
) -> RatingPage:
    after = int(cursor) if cursor else -1
    if movie_id is not None and user_id is None:
        # The table is ordered by user, so memory says whose ratings to fetch.
        replica.refresh()
        snapshot = replica.snapshot
        raters = snapshot.feedback.of_movie(snapshot.movie_key(movie_id)).pairs()
        pairs = raters[raters > after][: limit + 1].tolist()
        with store.database.read() as transaction:
            found = ratings.among(transaction, pairs[:limit])
    else:
        with store.database.read() as transaction:
            found = _page(transaction, user_id, movie_id, after, limit + 1)
        pairs = [rating.pair for rating in found]
    return {
        "items": [
            {"user": user, "movie": movie, "rating": rating, "timestamp": timestamp}
            for _, user, movie, rating, timestamp in found[:limit]
        ],
        "next": str(pairs[limit - 1]) if len(pairs) > limit else None,
    }


def _page(
    transaction: Transaction, user_id: str | None, movie_id: str | None, after: int, limit: int
) -> list[ratings.StoredRating]:
    if user_id is None:
        return ratings.page(transaction, after, limit)
    if (user_key := users.find(transaction, user_id)) is None:
        return []
    if movie_id is None:
        return ratings.page(transaction, after, limit, user_key)
    movie = movies.find(transaction, movie_id)
    return ratings.page(transaction, after, limit, user_key, movie.key) if movie else []


def _refusal(batch: Sequence[NewRating], state: State) -> InvalidRequest | None:
    scale, latest = state.scale, state.now + MAX_SECONDS_AHEAD
    for index, rating in enumerate(batch):
        if rating["rating"] not in scale:
            problem = f"rating: {scale.refusal(rating['rating'])}"
        elif (rating.get("timestamp") or 0) > latest:
            problem = "timestamp: more than a day ahead; give it in epoch seconds"
        else:
            continue
        return InvalidRequest(f"{index}.{problem}" if len(batch) > 1 else problem)
    return None


def _put(transaction: Transaction, given: list[NewRating], catalogue: Catalogue) -> list[bool]:
    first_new_user_key = transaction.state.last_user_key + 1
    times = [rating.get("timestamp") for rating in given]
    keyed = Ratings(
        np.array(users.keys_of(transaction, [rating["user"] for rating in given]), np.int32),
        _movie_keys(transaction, [rating["movie"] for rating in given], catalogue),
        np.array([rating["rating"] for rating in given], np.float64),
        np.array([NO_TIMESTAMP if time is None else time for time in times], np.int64),
    )
    stands: list[bool] = ratings.put(transaction, keyed, first_new_user_key).tolist()
    return stands


def _movie_keys(transaction: Transaction, movie_ids: list[str], catalogue: Catalogue) -> Ints:
    """A movie keeps its key for good, so only those that memory lacks are asked for."""
    keys = catalogue.keys_of(movie_ids)
    if new := np.flatnonzero(keys == UNKNOWN).tolist():
        keys[new] = movies.keys_of(transaction, [movie_ids[at] for at in new])
    return keys


def _receipt(stands: list[bool]) -> Receipt:
    return {"stored": stands.count(True), "superseded": stands.count(False)}
