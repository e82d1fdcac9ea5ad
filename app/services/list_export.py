"""Every user's list as a file, made as `/recommend` makes it and in bounded memory."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from app.engine.data.filters import columns
from app.engine.serving.query import Item, ListQuery
from app.errors import NoModel
from app.files.writing import RECOMMENDATIONS, Format, write_table
from app.rules import AttributeKind
from app.services.exports import ByteStream
from app.services.float32 import as_float32_list
from app.services.list_schemas import RecommendOptions
from app.services.recommendations import REASONS, explore_seed, list_query
from app.services.replica.follower import Replica
from app.services.replica.snapshot import Snapshot
from app.services.store import Store
from app.storage import users

_ROWS_AT_ONCE = 20_000
_TEXTS = pa.list_(pa.string())
_EXPLAINED = {"reason": pa.string(), "because": _TEXTS, "because_titles": _TEXTS}
_AS_TEXT = pa.string(), lambda value: "|".join(columns.as_texts(value))
# A column has one type, so the few values of another kind are converted as a filter would.
_FIELDS: dict[AttributeKind, tuple[pa.DataType, Callable[[Any], Any]]] = {
    "number": (pa.float64(), columns.as_number),
    "boolean": (pa.bool_(), columns.as_boolean),
    "list": (_TEXTS, columns.as_texts),
    "date": _AS_TEXT,
    "text": _AS_TEXT,
}


def export_recommendations(store: Store, format: Format, options: RecommendOptions) -> ByteStream:
    snapshot = Replica(store).snapshot
    if snapshot.recommender is None:
        raise NoModel("There is no model yet. Run `matinee train` first.")
    query, kinds = list_query(snapshot, None, options), snapshot.catalogue.attribute_kinds
    fields = {name: _FIELDS[kinds[name]] for name in options.fields}
    more = {f"attributes.{name}": kind for name, (kind, _) in fields.items()}
    schema = pa.schema(
        [*RECOMMENDATIONS, *(_EXPLAINED.items() if options.explain else ()), *more.items()]
    )

    def batch(lists: list[tuple[str, list[Item]]]) -> pa.RecordBatch:
        items = [item for _, own in lists for item in own]
        table: list[list[Any]] = [
            [user_id for user_id, own in lists for _ in own],
            [query.offset + 1 + at for _, own in lists for at in range(len(own))],
            [item.movie.id for item in items],
            [item.movie.title for item in items],
            as_float32_list(np.array([item.score for item in items])),
            as_float32_list(np.array([item.rating for item in items])),
        ]
        if options.explain:
            causes = [[cause.movie for cause in item.because] for item in items]
            table.append([REASONS[item.reason] for item in items])
            table.append([[movie.id for movie in own] for own in causes])
            table.append([[movie.title or movie.id for movie in own] for own in causes])
        for name, (_, convert) in fields.items():
            values = (item.movie.attributes.get(name) for item in items)
            table.append([None if value is None else convert(value) for value in values])
        return pa.record_batch(table, schema=schema)

    yield from write_table(map(batch, _lists(store, snapshot, query)), schema, format)


def _lists(
    store: Store, snapshot: Snapshot, query: ListQuery
) -> Iterator[list[tuple[str, list[Item]]]]:
    """For some users at a time. One who has been deleted meanwhile is left out."""
    recommender = snapshot.recommender
    assert recommender

    def items(key: int, user_id: str) -> list[Item]:
        seed = explore_seed([user_id], query.at)
        return recommender.recommend(key, query._replace(seed=seed)).items

    everyone, step = snapshot.feedback.user_keys().tolist(), max(_ROWS_AT_ONCE // query.n, 1)
    for start in range(0, len(everyone), step):
        with store.database.read(after=snapshot.state) as transaction:
            ids = users.ids_among(transaction, everyone[start : start + step])
        yield [(user_id, items(key, user_id)) for key, user_id in sorted(ids.items())]
