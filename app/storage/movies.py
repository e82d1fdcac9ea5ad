"""Movies: every one that has been rated or listed."""

from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Executable, bindparam, delete, select

from app.errors import Conflict
from app.records import Movie
from app.rules import canonical_movie_id
from app.storage.database import Transaction
from app.storage.dialects import Dialect
from app.storage.schema import movies

_ROWS_AT_ONCE = 1_000  # psycopg holds the GIL while it makes a whole result into rows
_MOVIES = select(*(movies.c[name] for name in Movie._fields))
_SINCE = _MOVIES.where(movies.c.version > bindparam("version"))


class _Stored(NamedTuple):
    movie: Movie
    titled_as: str | None = None

    def clash(self, given: Movie) -> str | None:
        """Another spelling with another title is most likely another movie, from another source."""
        movie = self.movie
        if movie.title in (None, given.title) or given.id in (movie.id, self.titled_as):
            return None
        return (
            f'the movie "{given.id}" is the same as the stored "{movie.id}", since leading zeros'
            f' do not count, but that has the title "{movie.title}". To rename it, spell its id'
            f' "{movie.id}"'
        )

    def changed(self, given: Movie, fields: Collection[str]) -> "_Stored":
        values = {field: getattr(given, field) for field in fields}
        if given.year is not None:  # as from a title, where the lack of one says nothing
            values["year"] = given.year
        movie = self.movie._replace(**values)
        if movie.title == self.movie.title or given.id == movie.id:
            return _Stored(movie, self.titled_as)
        if clash := self.clash(given):
            raise Conflict(f"Cannot change the title: {clash}.")
        return _Stored(movie, given.id)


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
    stored = _stored(transaction, [canonical_id]).get(canonical_id)
    return stored.movie if stored else None


def clashes(transaction: Transaction, given: Sequence[Movie]) -> list[str | None]:
    """For each of these titled movies, why `put` would refuse it, or None."""
    canonical_ids = [canonical_movie_id(movie.id) for movie in given]
    stored = _stored(transaction, set(canonical_ids))
    return [
        stored[name].clash(movie) if name in stored else None
        for name, movie in zip(canonical_ids, given, strict=True)
    ]


def keys_of(transaction: Transaction, movie_ids: Sequence[str]) -> list[int]:
    """The key of each movie, adding those that are new."""
    stored = put(transaction, [Movie(0, movie_id) for movie_id in movie_ids], fields=())
    return [movie.key for movie in stored]


def put(transaction: Transaction, given: Sequence[Movie], fields: Collection[str]) -> list[Movie]:
    """Add movies, or change only `fields` and any year given. Returns them as now stored."""
    state = transaction.state
    canonical_ids = [canonical_movie_id(movie.id) for movie in given]
    before = _stored(transaction, set(canonical_ids))
    after = dict(before)
    for canonical_id, movie in zip(canonical_ids, given, strict=True):
        if canonical_id not in after:
            state.last_movie_key += 1
            after[canonical_id] = _Stored(Movie(state.last_movie_key, movie.id))
        if fields:
            after[canonical_id] = after[canonical_id].changed(movie, fields)

    changed = {name: stored for name, stored in after.items() if stored != before.get(name)}
    if replaced := [name for name in changed if name in before]:
        statement = delete(movies).where(transaction.dialect.among(movies.c.canonical_id))
        transaction.execute(statement, transaction.listing(replaced))
    if changed:
        rows = [_row(name, stored, state.version) for name, stored in changed.items()]
        transaction.insert(movies, *map(list, zip(*rows, strict=True)))
        state.movies_version = state.version
        state.movie_changes += sum(
            _teaches_more(stored.movie, before.get(name)) for name, stored in changed.items()
        )
    return [after[canonical_id].movie for canonical_id in canonical_ids]


def _teaches_more(movie: Movie, stored: _Stored | None) -> bool:
    """Whether a retrain would learn from this change. Titles and hiding play no part in one."""
    before = stored.movie if stored else Movie(movie.key, movie.id)
    return movie._replace(title=before.title, hidden=before.hidden) != before


def _stored(transaction: Transaction, canonical_ids: Collection[str]) -> dict[str, _Stored]:
    statement = _by_ids(transaction.dialect)
    rows = transaction.execute(statement, transaction.listing(list(canonical_ids)))
    return {name: _Stored(_movie(*columns), titled_as) for *columns, titled_as, name in rows.all()}


@cache
def _by_ids(dialect: Dialect) -> Executable:
    statement = _MOVIES.add_columns(movies.c.titled_as, movies.c.canonical_id)
    return statement.where(dialect.among(movies.c.canonical_id))


def _movie(key: int, id: str, title: str, genres: str, year: int, hidden: bool) -> Movie:
    return Movie(key, id, title, _genres(genres), year, hidden)


@lru_cache(4096)
def _genres(text: str) -> tuple[str, ...]:
    """Cached, so that movies with the same genres share them in memory."""
    return tuple(orjson.loads(text))


def _row(canonical_id: str, stored: _Stored, version: int) -> tuple[Any, ...]:
    key, id, title, genres, year, hidden = stored.movie
    listed = orjson.dumps(genres).decode()
    return key, canonical_id, id, title, listed, year, hidden, version, stored.titled_as
