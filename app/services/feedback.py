"""Storing what is posted. Ratings and events share one commit."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.id_index import UNKNOWN
from app.errors import InvalidRequest
from app.records import KIND_OF_TYPE, Feedback, Ints, Kind, Mask
from app.rules import MAX_SECONDS_AHEAD, NO_TIMESTAMP
from app.services.ratings import Receipt
from app.services.replica.follower import Replica
from app.services.schemas import Batch
from app.storage import events, movies, ratings, users
from app.storage.database import Transaction
from app.storage.state import State


def store_batches(replica: Replica, batches: Sequence[Batch]) -> list[Receipt | InvalidRequest]:
    """Commit several requests together. Each is stored whole, or refused without harming others."""
    with replica.write() as transaction:
        refusals = [_refusal(batch, transaction.state) for batch in batches]
        accepted = [[] if no else batch for batch, no in zip(batches, refusals, strict=True)]
        first_new_user_key = transaction.state.last_user_key + 1
        given = [item for batch in accepted for item in batch]
        keyed = _keyed(transaction, given, replica.snapshot.catalogue)
        stands = put(transaction, keyed, first_new_user_key).tolist()
    spans = pairwise(accumulate(map(len, accepted), initial=0))
    return [
        refusal or _receipt(stands[start:end])
        for refusal, (start, end) in zip(refusals, spans, strict=True)
    ]


def put(transaction: Transaction, given: Feedback, first_new_user_key: int) -> Mask:
    """Store each rating and event in its table. Returns which of them changed anything."""
    stands, is_rating = np.zeros(len(given), bool), given.kinds == Kind.RATING
    for table, rows in (ratings, is_rating), (events, ~is_rating):
        if rows.any():
            stands[rows] = table.put(transaction, given[rows], first_new_user_key)
    return stands


def _refusal(batch: Sequence[Any], state: State) -> InvalidRequest | None:
    scale, latest = state.scale, state.now + MAX_SECONDS_AHEAD
    for index, item in enumerate(batch):
        if "rating" in item and item["rating"] not in scale:
            problem = f"rating: {scale.refusal(item['rating'])}"
        elif (item.get("timestamp") or 0) > latest:
            problem = "timestamp: more than a day ahead; give it in epoch seconds or ISO 8601"
        else:
            continue
        return InvalidRequest(f"{index}.{problem}" if len(batch) > 1 else problem)
    return None


def _keyed(transaction: Transaction, given: list[Any], catalogue: Catalogue) -> Feedback:
    times = [item.get("timestamp") for item in given]
    kinds = [KIND_OF_TYPE[item["type"]] if "type" in item else Kind.RATING for item in given]
    return Feedback(
        np.array(users.keys_of(transaction, [item["user"] for item in given]), np.int32),
        _movie_keys(transaction, [item["movie"] for item in given], catalogue),
        np.array([item.get("rating", item.get("count") or 1) for item in given], np.float64),
        np.array([NO_TIMESTAMP if time is None else time for time in times], np.int64),
        np.frombuffer(bytes(kinds), np.uint8),
    )


def _movie_keys(transaction: Transaction, movie_ids: list[str], catalogue: Catalogue) -> Ints:
    """A movie keeps its key for good, so only those that memory lacks are asked for."""
    keys = catalogue.keys_of(movie_ids)
    if new := np.flatnonzero(keys == UNKNOWN).tolist():
        keys[new] = movies.keys_of(transaction, [movie_ids[at] for at in new])
    return keys


def _receipt(stands: list[bool]) -> Receipt:
    return {"stored": stands.count(True), "superseded": stands.count(False)}
