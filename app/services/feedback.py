"""Storing what is posted. Ratings and events share one commit."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, compress, pairwise
from typing import Any

import numpy as np

from app.engine.data.id_index import UNKNOWN
from app.errors import InvalidRequest
from app.records import Feedback, Ints, Kind, Mask
from app.rules import MAX_SECONDS_AHEAD
from app.services.batch import Batch
from app.services.ratings import Receipt
from app.services.replica.follower import Replica
from app.services.replica.snapshot import Snapshot
from app.services.results.list_ids import credit
from app.services.results.live_error import LiveError
from app.storage import events, movies, ratings, users
from app.storage.database import Transaction
from app.storage.state import State


def store_batches(
    replica: Replica, batches: Sequence[Batch], live_error: LiveError | None = None
) -> list[Receipt | InvalidRequest]:
    """Commit several requests together. Each is stored whole, or refused without harming others."""
    with replica.write() as transaction:
        refusals = [_refusal(batch, transaction.state) for batch in batches]
        accepted = [
            Batch.of([]) if no else batch for batch, no in zip(batches, refusals, strict=True)
        ]
        first_new_user_key = transaction.state.last_user_key + 1
        before = replica.snapshot
        keyed = _keyed(transaction, accepted, before)
        stands = put(transaction, keyed, first_new_user_key)
        if any(list_ids := _joined(each.list_ids for each in accepted)):
            echoes = compress(zip(list_ids, keyed.kinds.tolist(), strict=True), stands)
            credit(transaction, {(list_id, kind) for list_id, kind in echoes if list_id})
    if live_error:
        live_error.measure(before, keyed, stands)
    spans = pairwise(accumulate(map(len, accepted), initial=0))
    return [
        refusal or _receipt(stands[start:end].tolist())
        for refusal, (start, end) in zip(refusals, spans, strict=True)
    ]


def put(transaction: Transaction, given: Feedback, first_new_user_key: int) -> Mask:
    """Store each rating and event in its table. Returns which of them changed anything."""
    stands, is_rating = np.zeros(len(given), bool), given.kinds == Kind.RATING
    for table, rows in (ratings, is_rating), (events, ~is_rating):
        if rows.any():
            stands[rows] = table.put(transaction, given[rows], first_new_user_key)
    return stands


def _refusal(batch: Batch, state: State) -> InvalidRequest | None:
    if not batch:
        return None
    scale, latest = state.scale, max(batch.times)
    ends = (min(batch.values), max(batch.values)) if batch.is_ratings else ()
    if off_scale := [rating for rating in ends if rating not in scale]:
        index, problem = batch.values.index(off_scale[0]), f"rating: {scale.refusal(off_scale[0])}"
    elif latest > state.now + MAX_SECONDS_AHEAD:
        index = batch.times.index(latest)
        problem = "timestamp: more than a day ahead; give it in epoch seconds or ISO 8601"
    else:
        return None
    return InvalidRequest(f"{index}.{problem}" if len(batch) > 1 else problem)


def _keyed(transaction: Transaction, batches: list[Batch], snapshot: Snapshot) -> Feedback:
    return Feedback(
        np.array(users.keys_of(transaction, _joined(each.user_ids for each in batches)), np.int32),
        _movie_keys(transaction, _joined(each.movie_ids for each in batches), snapshot),
        np.array(_joined(each.values for each in batches), np.float64),
        np.array(_joined(each.times for each in batches), np.int64),
        np.frombuffer(bytes(_joined(each.kinds for each in batches)), np.uint8),
    )


def _joined(columns: Iterable[list[Any]]) -> list[Any]:
    return list(chain.from_iterable(columns))


def _movie_keys(transaction: Transaction, movie_ids: list[str], snapshot: Snapshot) -> Ints:
    """A movie keeps its key until it is deleted, so only those that memory lacks are asked for."""
    keys = snapshot.catalogue.keys_of(movie_ids)
    if deleted := movies.deleted_since(transaction, snapshot.state.movies_version):
        keys[np.isin(keys, deleted)] = UNKNOWN
    if new := np.flatnonzero(keys == UNKNOWN).tolist():
        keys[new] = movies.keys_of(transaction, [movie_ids[at] for at in new])
    return keys


def _receipt(stands: list[bool]) -> Receipt:
    return {"stored": stands.count(True), "superseded": stands.count(False)}
