"""Movies: every one that has been rated or listed."""

from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from typing import Any

import orjson
from sqlalchemy import Executable, bindparam, delete, select

from app.records import Movie
from app.rules import canonical_movie_id
from app.storage.database import Transaction
from app.storage.dialects import Dialect
from app.storage.schema import movies

_ROWS_AT_ONCE = 1_000  # psycopg holds the GIL while it makes a whole result into rows
_MOVIES = select(*(movies.c[name] for name in Movie._fields))
_SINCE = _MOVIES.where(movies.c.version > bindparam("version"))


def changed_since(transaction: Transaction, version: int) -> list[Movie]:
    """With a version of 0, every movie."""
    statement = _SINCE if version else _SINCE.execution_options(yield_per=_ROWS_AT_ONCE)
    return [_movie(*row) for row in transaction.execute(statement, {"version": version})]


def all_ids(transaction: Transaction) -> Sequence[str]:
    """Movies are never deleted, so a key is a position in this."""
    statement = select(movies.c.id).order_by(movies.c.key)
    return [*transaction.execute(statement.execution_options(yield_per=_ROWS_AT_ONCE)).scalars()]


def find(transaction: Transaction, movie_id: str) -> Movie | None:
    canonical_id = canonical_movie_id(movie_id)
    return _stored(transaction, [canonical_id]).get(canonical_id)


def keys_of(transaction: Transaction, movie_ids: Sequence[str]) -> list[int]:
    """The key of each movie, adding those that are new."""
    stored = put(transaction, [Movie(0, movie_id) for movie_id in movie_ids], fields=())
    return [movie.key for movie in stored]


def put(transaction: Transaction, given: Sequence[Movie], fields: Collection[str]) -> list[Movie]:
    """Add movies, or change only `fields` of those that exist. Returns them as now stored."""
    state = transaction.state
    canonical_ids = [canonical_movie_id(movie.id) for movie in given]
    before = _stored(transaction, set(canonical_ids))
    after = dict(before)
    for canonical_id, movie in zip(canonical_ids, given, strict=True):
        if canonical_id not in after:
            state.last_movie_key += 1
            after[canonical_id] = Movie(state.last_movie_key, movie.id)
        if fields:
            values = {field: getattr(movie, field) for field in fields}
            after[canonical_id] = after[canonical_id]._replace(**values)

    changed = {name: movie for name, movie in after.items() if movie != before.get(name)}
    if replaced := [name for name in changed if name in before]:
        statement = delete(movies).where(transaction.dialect.among(movies.c.canonical_id))
        transaction.execute(statement, transaction.listing(replaced))
    if changed:
        rows = [_row(name, movie, state.version) for name, movie in changed.items()]
        transaction.insert(movies, *map(list, zip(*rows, strict=True)))
        state.movies_version = state.version
        state.movie_changes += sum(
            _teaches_more(movie, before.get(name)) for name, movie in changed.items()
        )
    return [after[canonical_id] for canonical_id in canonical_ids]


def _teaches_more(movie: Movie, before: Movie | None) -> bool:
    """Whether a retrain would learn from this change. Titles and hiding play no part in one."""
    before = before or Movie(movie.key, movie.id)
    return movie._replace(title=before.title, hidden=before.hidden) != before


def _stored(transaction: Transaction, canonical_ids: Collection[str]) -> dict[str, Movie]:
    statement = _by_ids(transaction.dialect)
    rows = transaction.execute(statement, transaction.listing(list(canonical_ids)))
    return {canonical_id: _movie(*columns) for *columns, canonical_id in rows.all()}


@cache
def _by_ids(dialect: Dialect) -> Executable:
    return _MOVIES.add_columns(movies.c.canonical_id).where(dialect.among(movies.c.canonical_id))


def _movie(key: int, id: str, title: str, genres: str, year: int, hidden: bool) -> Movie:
    return Movie(key, id, title, _genres(genres), year, hidden)


@lru_cache(4096)
def _genres(text: str) -> tuple[str, ...]:
    """Cached, so that movies with the same genres share them in memory."""
    return tuple(orjson.loads(text))


def _row(canonical_id: str, movie: Movie, version: int) -> tuple[Any, ...]:
    genres = orjson.dumps(movie.genres).decode()
    return movie.key, canonical_id, movie.id, movie.title, genres, movie.year, movie.hidden, version
