"""Ratings, events, movies and lists as a stream of bytes, a page at a time."""

from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa

from app.errors import NoModel
from app.files.writing import EVENTS, MOVIES, RATINGS, RECOMMENDATIONS, Format, write_table
from app.records import TYPE_OF_KIND, Kind, Movie, Ratings
from app.services.float32 import as_float32_list
from app.services.stalls import closed_on_stall
from app.services.store import Store
from app.storage import bulk_read, movies, users
from app.storage.database import Transaction
from app.storage.state import State

if TYPE_CHECKING:
    from app.engine.serving.query import TopLists

ByteStream: TypeAlias = Generator[bytes, None, None]


def export_ratings(store: Store, format: Format) -> ByteStream:
    return _of_one_moment(store, _rating_batches, RATINGS, format)


def export_events(store: Store, format: Format) -> ByteStream:
    return _of_one_moment(store, _event_batches, EVENTS, format)


def export_movies(store: Store, format: Format) -> ByteStream:
    with store.database.read() as transaction:
        listed = sorted(movies.changed_since(transaction, 0))
    yield from write_table([_movie_batch(listed)], MOVIES, format)


def export_recommendations(store: Store, format: Format, n: int) -> ByteStream:
    from app.services.replica.follower import (
        Replica,  # brings in Numba, which the other exports can do without
    )

    snapshot = Replica(store).snapshot
    if snapshot.recommender is None:
        raise NoModel("There is no model yet. Run `matinee train` first.")
    by_key = _movie_batch(list(snapshot.catalogue))
    batches = (
        _list_batch(store, snapshot.state, lists, by_key)
        for lists in snapshot.recommender.top_lists(n, at=int(snapshot.state.now))
    )
    yield from write_table(batches, RECOMMENDATIONS, format)


def _of_one_moment(
    store: Store,
    batches: Callable[[Transaction], Iterator[pa.RecordBatch]],
    schema: pa.Schema,
    format: Format,
) -> ByteStream:
    def chunks() -> ByteStream:
        with store.database.read() as transaction:
            yield from write_table(batches(transaction), schema, format)

    return closed_on_stall(chunks(), store.settings.stall_seconds)


def _list_batch(
    store: Store, state: State, lists: "TopLists", by_key: pa.RecordBatch
) -> pa.RecordBatch:
    keys = lists.user_keys.tolist()
    with store.database.read(after=state) as transaction:
        user_ids = dict(users.in_range(transaction, keys[0], keys[-1])) if keys else {}
    columns = {
        "user": pa.array(map(user_ids.get, keys), pa.string()),
        "rank": lists.ranks,
        "movie": by_key["movie"].take(lists.movie_keys),
        "title": by_key["title"].take(lists.movie_keys),
        "score": as_float32_list(lists.scores),
        "rating": as_float32_list(lists.ratings),
    }
    return pa.record_batch(columns).filter(columns["user"].is_valid())  # some may be gone by now


def _rating_batches(transaction: Transaction) -> Iterator[pa.RecordBatch]:
    movie_ids = pa.array(movies.all_ids(transaction), pa.string())
    for page in bulk_read.rating_pages(transaction):
        columns = [*_ids(transaction, page, movie_ids), page.values, page.times]
        yield pa.record_batch(columns, schema=RATINGS)


def _event_batches(transaction: Transaction) -> Iterator[pa.RecordBatch]:
    movie_ids = pa.array(movies.all_ids(transaction), pa.string())
    types = pa.array(map(TYPE_OF_KIND.get, Kind), pa.string())
    for page in bulk_read.event_pages(transaction):
        facts = types.take(page.kinds), page.times, page.values.astype(np.int64)
        yield pa.record_batch([*_ids(transaction, page, movie_ids), *facts], schema=EVENTS)


def _ids(transaction: Transaction, page: Ratings, movie_ids: pa.Array) -> list[pa.Array]:
    """The user and the movie of each row."""
    user_keys, positions = np.unique(page.user_keys, return_inverse=True)
    user_ids = pa.array(users.ids_of(transaction, user_keys), pa.string())
    return [user_ids.take(positions), movie_ids.take(page.movie_keys)]


def _movie_batch(listed: Sequence[Movie]) -> pa.RecordBatch:
    """Movies are never deleted, so when all are sorted by key, a key is a position."""
    columns = [[getattr(movie, field) for movie in listed] for field in Movie._fields[1:6]]
    return pa.record_batch(columns, schema=MOVIES)
