"""Movies: every one that has been rated or listed."""

from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import msgspec
import orjson
from sqlalchemy import Executable, bindparam, delete, select

from app.errors import Conflict, InvalidRequest, MatineeError
from app.records import NO_ATTRIBUTES, Attributes, Movie
from app.rules import AttributeValue, canonical_movie_id, size_refusal
from app.storage import former_attributes
from app.storage.database import Transaction
from app.storage.dialects import Dialect
from app.storage.schema import deleted_movies, movies

_ROWS_AT_ONCE = 1_000  # psycopg holds the GIL while it makes a whole result into rows
_MOVIES = select(*(movies.c[name] for name in Movie._fields))
_SINCE = _MOVIES.where(movies.c.version > bindparam("version"))
_DELETED_SINCE = select(deleted_movies.c.key).where(deleted_movies.c.version > bindparam("version"))
_ATTRIBUTES = msgspec.json.Decoder(dict[str, AttributeValue])
_LONGEST_LABEL = 40  # longer text is taken for prose


class Edit(NamedTuple):
    """Add a movie, or change only these fields and any year given.

    Of the field "attributes", only those that are named change, and None removes one. They must
    have passed `attributes_refusal`.
    """

    movie: Movie
    fields: Collection[str]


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
        if "attributes" in fields:
            values["attributes"] = merged = _merged(self.movie.attributes, given.attributes)
            if refusal := size_refusal(merged):
                raise InvalidRequest(f'Cannot change the movie "{given.id}": {refusal}.')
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


def deleted_since(transaction: Transaction, version: int) -> list[int]:
    """Their keys. Whoever holds keys from an earlier moment must ask, before writing with them."""
    if transaction.state.movies_version <= version:
        return []
    return [*transaction.execute(_DELETED_SINCE, {"version": version}).scalars()]


def all_ids(transaction: Transaction) -> Sequence[str | None]:
    """By key, with None for a deleted movie."""
    ids: list[str | None] = [None] * (transaction.state.last_movie_key + 1)
    statement = select(movies.c.key, movies.c.id).execution_options(yield_per=_ROWS_AT_ONCE)
    for key, movie_id in transaction.execute(statement):
        ids[key] = movie_id
    return ids


def canonical_ids(transaction: Transaction, titled: bool) -> set[str]:
    """Of the movies that have a title, or of those that have none."""
    statement = select(movies.c.canonical_id).where(movies.c.title.is_not(None) == titled)
    return {*transaction.execute(statement.execution_options(yield_per=_ROWS_AT_ONCE)).scalars()}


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
    """Make an `Edit` of each, or raise the first refusal. Returns them as now stored."""
    stored = []
    for outcome in edit(transaction, [Edit(movie, fields) for movie in given]):
        if isinstance(outcome, MatineeError):
            raise outcome
        stored.append(outcome)
    return stored


def edit(transaction: Transaction, edits: Sequence[Edit]) -> list[Movie | MatineeError]:
    """For each in turn, the movie as it left it, or why it was refused and changed nothing."""
    state, outcomes = transaction.state, list[Movie | MatineeError]()
    canonical_ids = [canonical_movie_id(movie.id) for movie, _ in edits]
    before = _stored(transaction, set(canonical_ids))
    after = dict(before)
    for name, (movie, fields) in zip(canonical_ids, edits, strict=True):
        stored = after.get(name) or _Stored(Movie(state.last_movie_key + 1, movie.id))
        try:
            after[name] = stored.changed(movie, fields) if fields else stored
        except MatineeError as refusal:
            outcomes.append(refusal)
        else:
            state.last_movie_key = max(state.last_movie_key, stored.movie.key)
            outcomes.append(after[name].movie)

    changed = {name: stored for name, stored in after.items() if _differs(stored, before.get(name))}
    if replaced := [name for name in changed if name in before]:
        transaction.execute(_delete_by_ids(transaction.dialect), transaction.listing(replaced))
        pairs = ((before[name].movie.attributes, after[name].movie.attributes) for name in replaced)
        former_attributes.note(transaction, pairs)
    if changed:
        rows = [_row(name, stored, state.version) for name, stored in changed.items()]
        transaction.insert(movies, *map(list, zip(*rows, strict=True)))
        state.movies_version = state.version
        state.movie_changes += sum(
            _teaches_more(stored.movie, before.get(name)) for name, stored in changed.items()
        )
    return outcomes


def remove(transaction: Transaction, movie: Movie) -> None:
    """Call this after removing its feedback. If the id comes back, it gets a new key."""
    state = transaction.state
    transaction.execute(delete(movies).where(movies.c.key == movie.key))
    transaction.insert(deleted_movies, [movie.key], [state.version])
    former_attributes.note(transaction, [(movie.attributes, NO_ATTRIBUTES)])
    state.movies_version = state.version


def _merged(stored: Attributes, given: Attributes) -> Attributes:
    """In order of name, so that the order of the changes leaves no trace."""
    merged = {**stored, **given}
    return {name: merged[name] for name in sorted(merged) if merged[name] is not None}


def _differs(new: _Stored, old: _Stored | None) -> bool:
    """To Python, True equals 1, so attributes that seem the same are compared as JSON too."""
    if new is old or old is None or new != old:
        return new is not old
    return orjson.dumps(new.movie.attributes) != orjson.dumps(old.movie.attributes)


def _teaches_more(movie: Movie, stored: _Stored | None) -> bool:
    """Whether this change is a reason to retrain.

    A new attribute is, and so is a change of genres, year, a list or prose. Prices, stock, dates
    and labels such as "sold out" change all day, and wait for a retrain that comes anyway.
    """
    before = stored.movie if stored else Movie(movie.key, movie.id)
    return (movie.genres, movie.year) != (before.genres, before.year) or any(
        name not in before.attributes or (value != before.attributes[name] and _describes(value))
        for name, value in movie.attributes.items()
    )


def _describes(value: AttributeValue | None) -> bool:
    return isinstance(value, tuple) or (isinstance(value, str) and len(value) > _LONGEST_LABEL)


def _stored(transaction: Transaction, canonical_ids: Collection[str]) -> dict[str, _Stored]:
    statement = _by_ids(transaction.dialect)
    rows = transaction.execute(statement, transaction.listing(list(canonical_ids)))
    return {name: _Stored(_movie(*columns), titled_as) for *columns, titled_as, name in rows.all()}


@cache
def _by_ids(dialect: Dialect) -> Executable:
    statement = _MOVIES.add_columns(movies.c.titled_as, movies.c.canonical_id)
    return statement.where(dialect.among(movies.c.canonical_id))


@cache
def _delete_by_ids(dialect: Dialect) -> Executable:
    return delete(movies).where(dialect.among(movies.c.canonical_id))


def _movie(
    key: int, id: str, title: str, genres: str, year: int, hidden: bool, attributes: str
) -> Movie:
    return Movie(key, id, title, _genres(genres), year, hidden, _attributes(attributes))


def _attributes(text: str) -> Attributes:
    found = _ATTRIBUTES.decode(text)
    return dict(zip(found, map(_shared, found.values()), strict=True)) or NO_ATTRIBUTES


@lru_cache(2**14, typed=True)
def _shared(value: AttributeValue) -> AttributeValue:
    """Movies with the same value share it in memory."""
    return value


@lru_cache(4096)
def _genres(text: str) -> tuple[str, ...]:
    """Cached, so that movies with the same genres share them in memory."""
    return tuple(orjson.loads(text))


def _row(canonical_id: str, stored: _Stored, version: int) -> tuple[Any, ...]:
    key, id, title, genres, year, hidden, attributes = stored.movie
    listed, named = orjson.dumps(genres).decode(), orjson.dumps(attributes).decode()
    return key, canonical_id, id, title, listed, year, hidden, version, stored.titled_as, named
