"""The log of changes to ratings and events, from which a process keeps its copy up to date."""

import numpy as np
from sqlalchemy import bindparam, delete, select

from app.records import Feedback
from app.storage.database import Transaction
from app.storage.schema import changes

# The top four bits of `movie` hold the kind, and so are zero for a rating.
_KIND_SHIFT = 28
_FIELDS = {"user": "<i4", "movie": "<i4", "value": "<f4", "time": "<u4"}
_RECORD = np.dtype(list(_FIELDS.items()))
_SINCE = (
    select(changes.c.packed)
    .where(changes.c.position > bindparam("position"))
    .order_by(changes.c.position)
)
_STREAMED = _SINCE.execution_options(yield_per=64)
_PRUNED_AT_ONCE = 1_000_000


def append(transaction: Transaction, changed: Feedback) -> None:
    if len(changed):
        transaction.state.position += len(changed)
        movies = changed.kinds.astype(np.int32) << _KIND_SHIFT | changed.movie_keys
        columns = changed.user_keys, movies, changed.values, changed.times
        packed = np.rec.fromarrays(columns, dtype=_RECORD).tobytes()
        transaction.insert(changes, [transaction.state.position], [packed])


def since(transaction: Transaction, position: int) -> Feedback:
    """The changes after `position`, in commit order. It must not be before the pruned position."""
    count = transaction.state.position - position
    columns = [np.empty(count, kind) for kind in _FIELDS.values()]
    filled = 0
    statement = _STREAMED if count > 100_000 else _SINCE
    for packed in transaction.execute(statement, {"position": position}).scalars():
        records = np.frombuffer(packed, _RECORD)
        for column, name in zip(columns, _FIELDS, strict=True):
            column[filled : filled + len(records)] = records[name]
        filled += len(records)
    if filled != count:
        raise LookupError(f"the change log has {filled} of the {count} changes since {position}")
    user_keys, movies, values, times = columns
    kinds = (movies >> _KIND_SHIFT).astype(np.uint8)
    movies &= 2**_KIND_SHIFT - 1
    return Feedback(user_keys, movies, values, times, kinds)


def prune_towards(transaction: Transaction, position: int) -> None:
    """Drop a part of the log before `position`, small enough not to hold up other writes."""
    state = transaction.state
    state.pruned_position += max(0, min(position - state.pruned_position, _PRUNED_AT_ONCE))
    transaction.execute(delete(changes).where(changes.c.position <= state.pruned_position))
