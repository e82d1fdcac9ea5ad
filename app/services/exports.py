"""Ratings, events and movies as a stream of bytes, a page at a time."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import orjson
import pyarrow as pa

from app.files.attributes import read_attribute
from app.files.writing import EVENTS, MOVIES, RATINGS, Format, csv_text, write_table
from app.records import TYPE_OF_KIND, Kind, Movie, Ratings
from app.services.stalls import closed_on_stall
from app.services.store import Store
from app.storage import bulk_read, movies, users
from app.storage.database import Transaction

ByteStream: TypeAlias = Generator[bytes, None, None]


def export_ratings(store: Store, format: Format) -> ByteStream:
    return _of_one_moment(store, _rating_batches, RATINGS, format)


def export_events(store: Store, format: Format) -> ByteStream:
    return _of_one_moment(store, _event_batches, EVENTS, format)


def export_movies(store: Store, format: Format) -> ByteStream:
    with store.database.read() as transaction:
        listed = sorted(movies.changed_since(transaction, 0))
    batch = _movie_batch(listed)
    for name in sorted({name for movie in listed for name in movie.attributes}):
        values = [movie.attributes.get(name) for movie in listed]
        batch = batch.append_column(*_attribute_column(name, values, is_text=format == "csv"))
    yield from write_table([batch], batch.schema, format)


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
    columns = [[getattr(movie, field) for movie in listed] for field in Movie._fields[1:6]]
    return pa.record_batch(columns, schema=MOVIES)


def _attribute_column(name: str, values: list[Any], is_text: bool) -> tuple[str, pa.Array]:
    """The plainest header and column that an import reads back as these values."""
    types = {type(value) for value in values if value is not None}
    if len(types) == 1 or types == {int, float}:
        column = pa.array(values, pa.list_(pa.string()) if tuple in types else None)
        cells = (csv_text(column) if is_text else column).to_pylist()
        for header in name, f"{name}:{'list' if tuple in types else 'text'}":
            with suppress(ValueError):
                written = csv_text(pa.array([header]))[0].as_py() if is_text else header
                if read_attribute(written, cells, is_text) == (name, values):
                    return header, column
    as_json = [None if value is None else orjson.dumps(value) for value in values]
    return f"{name}:json", pa.array(as_json, pa.string())
