"""Users: nothing but an id and its key."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from sqlalchemy import Executable, Text, bindparam, cast, delete, func, select

from app.records import Ints
from app.storage.database import Transaction
from app.storage.dialects import Dialect
from app.storage.schema import users

_PAGE = 20_000
_KEY = select(users.c.key).where(users.c.id == bindparam("id"))
# Joined into two texts, a page is read several times as fast. No id holds a line break.
_JOINED = select(
    func.aggregate_strings(cast(users.c.key, Text), ","), func.aggregate_strings(users.c.id, "\n")
)
_IN_RANGE = _JOINED.where(users.c.key.between(bindparam("first"), bindparam("last")))


def find(transaction: Transaction, user_id: str) -> int | None:
    return transaction.execute(_KEY, {"id": user_id}).scalar()


def keys_of(transaction: Transaction, user_ids: Sequence[str]) -> list[int]:
    """The key of each user, adding those who are new."""
    distinct = list(dict.fromkeys(user_ids))
    found = transaction.execute(_by_ids(transaction.dialect), transaction.listing(distinct))
    keys = {user_id: key for key, user_id in _split(*found.one())}
    if len(keys) < len(distinct):
        new_ids = [user_id for user_id in distinct if user_id not in keys]
        keys.update(zip(new_ids, add(transaction, new_ids), strict=True))
    return [keys[user_id] for user_id in user_ids]


def add(transaction: Transaction, new_ids: list[str]) -> list[int]:
    first = transaction.state.last_user_key + 1
    keys = list(range(first, first + len(new_ids)))
    transaction.insert(users, keys, new_ids)
    transaction.state.last_user_key += len(new_ids)
    return keys


def in_range(transaction: Transaction, first: int, last: int) -> Iterator[tuple[int, str]]:
    """Keys and ids, from key `first` to key `last`."""
    for start in range(first, last + 1, _PAGE):
        page = {"first": start, "last": min(start + _PAGE - 1, last)}
        yield from _split(*transaction.execute(_IN_RANGE, page).one())


def ids_by_key(transaction: Transaction) -> dict[int, str]:
    return dict(in_range(transaction, 0, transaction.state.last_user_key))


def ids_among(transaction: Transaction, keys: Sequence[int]) -> dict[int, str]:
    """By key, for those of these users who are still there."""
    statement = _JOINED.where(transaction.dialect.among(users.c.key))
    return dict(_split(*transaction.execute(statement, transaction.listing(keys)).one()))


def ids_of(transaction: Transaction, keys: Ints) -> Iterator[str]:
    """The id of each of these keys, which must ascend."""
    for start in range(0, len(keys), _PAGE):
        page = keys[start : start + _PAGE].tolist()
        ids = dict(in_range(transaction, page[0], page[-1]))
        yield from (ids[key] for key in page)


def forget(transaction: Transaction, user_key: int) -> None:
    """Keys are never reused, so if this user returns, no model takes them for who they were.

    Call this after removing their feedback. The next purge sees to the rest.
    """
    transaction.state.erased_position = transaction.state.position
    transaction.execute(delete(users).where(users.c.key == user_key))


def ask_for_purge(transaction: Transaction) -> None:
    state = transaction.state
    state.erased_version = state.version
    if state.erased_at is None:
        state.erased_at = state.clock


def _split(keys: str | None, ids: str) -> Iterable[tuple[int, str]]:
    return zip(map(int, keys.split(",")), ids.split("\n"), strict=True) if keys else ()


@cache
def _by_ids(dialect: Dialect) -> Executable:
    return _JOINED.where(dialect.among(users.c.id))
