"""Every movie, by key, by id, by genre and by the words of its title."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from app.engine.data.genre_vectors import Genres, GenreVectors
from app.engine.data.id_index import UNKNOWN, IdIndex
from app.engine.data.row_table import padded
from app.engine.data.title_search import best_matches, searchable
from app.records import Floats, Ints, Mask, Movie
from app.rules import canonical_movie_id

Objects: TypeAlias = NDArray[np.object_]

_NO_KEYS = np.empty(0, np.int32)
_NO_COUNTS = np.zeros(1, np.int32)


@dataclass(frozen=True)
class Catalogue:
    """Immutable. Its arrays are indexed by movie key."""

    _keys: IdIndex  # by canonical id
    _movies: Objects  # 0 for a key that no movie has
    _titles: Objects
    _words: Objects  # each title as `searchable` text
    _genres: Genres
    _keys_in_id_order: Ints
    id_ranks: Ints  # the place of each movie when all are sorted by id
    visible: Mask
    years: Floats  # 0 where unknown
    signatures: Ints  # changes when a movie's genres or year do

    @classmethod
    def of(cls, movies: Iterable[Movie]) -> Self:
        empty = cls(
            _keys=IdIndex(),
            _movies=np.empty(0, object),
            _titles=np.empty(0, object),
            _words=np.empty(0, object),
            _genres=Genres(),
            _keys_in_id_order=_NO_KEYS,
            id_ranks=_NO_KEYS,
            visible=np.empty(0, bool),
            years=np.empty(0, np.float32),
            signatures=np.empty(0, np.int64),
        )
        return empty.with_movies(movies)

    def with_movies(self, changed: Iterable[Movie]) -> Self:
        """Add movies, or replace those with the same keys. A key keeps its id for good."""
        movies = {movie.key: movie for movie in changed}
        if not movies:
            return self
        keys, size = np.fromiter(movies, np.int32), max(len(self.visible), max(movies) + 1)

        def column(old: np.ndarray, values: Iterable[object]) -> np.ndarray:
            new = padded(old, size)
            new[keys] = np.fromiter(values, old.dtype)
            return new

        entries = movies.values()
        added = [m for m in entries if not self.get(m.key)]
        in_id_order = self._in_id_order(added)
        id_ranks = np.zeros(size, np.int32)
        id_ranks[in_id_order] = np.arange(len(in_id_order), dtype=np.int32)
        return type(self)(
            _keys=self._keys.including((m.key, canonical_movie_id(m.id)) for m in added),
            _movies=column(self._movies, entries),
            _titles=column(self._titles, [m.title for m in entries]),
            _words=column(self._words, [searchable(m.title or "") for m in entries]),
            _genres=self._regrouped(movies),
            _keys_in_id_order=in_id_order,
            id_ranks=id_ranks,
            visible=column(self.visible, [not m.hidden for m in entries]),
            years=column(self.years, [m.year or 0 for m in entries]),
            signatures=column(self.signatures, [hash(ascii((m.genres, m.year))) for m in entries]),
        )

    def __len__(self) -> int:
        return len(self._keys_in_id_order)

    def __iter__(self) -> Iterator[Movie]:
        """In order of key."""
        return filter(None, self._movies.tolist())

    def __getitem__(self, key: int) -> Movie:
        movie: Movie = self._movies[key]
        return movie

    def get(self, key: int) -> Movie | None:
        return (self._movies[key] or None) if 0 <= key < len(self._movies) else None

    def find(self, movie_id: str) -> Movie | None:
        return self.get(self.key_of(movie_id))

    def key_of(self, movie_id: str) -> int:
        return self._keys.key(canonical_movie_id(movie_id))

    def keys_of(self, movie_ids: Sequence[str]) -> Ints:
        """`key_of` for each. Most ids are canonical as they come, and found at the first try."""
        keys = self._keys.keys(movie_ids)
        if missed := np.flatnonzero(keys == UNKNOWN).tolist():
            keys[missed] = self._keys.keys([canonical_movie_id(movie_ids[at]) for at in missed])
        return keys

    def titles_of(self, keys: Ints) -> list[str | None]:
        titles = np.full(len(keys), None)
        titles[keys >= 0] = self._titles.take(keys[keys >= 0])
        listed: list[str | None] = titles.tolist()
        return listed

    @property
    def genre_vectors(self) -> GenreVectors:
        return self._genres.vectors

    @cached_property
    def newest_year(self) -> float:
        """The year that one movie in two hundred has reached, so that a mistyped one is ignored."""
        known = self.years[self.years > 0]
        return float(np.partition(known, at := len(known) * 199 // 200)[at]) if len(known) else 0.0

    def in_genre(self, genre: str) -> Ints:
        return self._genres.get(genre.casefold(), _NO_KEYS)

    def search(self, text: str, limit: int, counts: Ints = _NO_COUNTS) -> list[Movie]:
        """The movie with this id, then the best matches among the titles."""
        if not text.strip():
            return [self[key] for key in self._keys_in_id_order[:limit].tolist()]
        found = [self[key] for key in best_matches(text, self._words.tolist(), counts, limit)]
        if exact := self.find(text.strip()):
            found = [exact, *(movie for movie in found if movie.key != exact.key)]
        return found[:limit]

    def _in_id_order(self, added: list[Movie]) -> Ints:
        added = sorted(added, key=lambda movie: movie.id)
        keys = self._keys_in_id_order
        places = [bisect.bisect(keys.data, m.id, key=lambda key: self[key].id) for m in added]
        return np.insert(keys, places, [movie.key for movie in added]) if added else keys

    def _regrouped(self, movies: dict[int, Movie]) -> Genres:
        left: dict[str, list[int]] = defaultdict(list)
        joined: dict[str, list[int]] = defaultdict(list)
        for key, movie in movies.items():
            if old := self.get(key):
                for genre in genres_of(old):
                    left[genre].append(key)
            for genre in genres_of(movie):
                joined[genre].append(key)
        if left == joined:
            return self._genres
        genres = Genres(self._genres)
        for genre in left.keys() | joined.keys():
            keys = genres.get(genre, _NO_KEYS)
            kept = keys[~np.isin(keys, left[genre])] if genre in left else keys
            genres[genre] = np.append(kept, np.array(joined[genre], np.int32))
        return genres


def genres_of(movie: Movie) -> list[str]:
    """A movie's genres as they are compared: without case, each once, in a fixed order."""
    return sorted({genre.casefold() for genre in movie.genres})
