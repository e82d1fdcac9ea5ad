"""Every movie, by key, by id, by genre, by its attributes and by the words of its title."""

import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from app.engine.data.attribute_values import Summaries, Summary
from app.engine.data.filters.matcher import Matcher
from app.engine.data.genre_vectors import Genres, GenreVectors
from app.engine.data.id_index import UNKNOWN, IdIndex
from app.engine.data.movie_table import OWN_FIELDS, MovieTable
from app.engine.data.row_table import padded
from app.engine.data.search.index import TitleIndex
from app.engine.data.search.ranking import best_matches
from app.engine.data.terms import genres_of, signature_of
from app.records import Floats, Ints, Mask, Movie
from app.rules import AttributeKind, canonical_movie_id, commonest_kind

Objects: TypeAlias = NDArray[np.object_]

_DELETED = Movie(UNKNOWN, "", hidden=True)
_NO_KEYS = np.empty(0, np.int32)
_NO_COUNTS = np.zeros(1, np.int32)


@dataclass(frozen=True)
class Catalogue:
    """Immutable. Its arrays are indexed by movie key, and each stays the same object until a value
    in it changes, so that caches can go by identity.
    """

    _keys: IdIndex  # by canonical id
    _movies: MovieTable
    _titles: Objects
    _genres: Genres
    _keys_in_id_order: Ints
    _newest_year: Callable[[], float]
    # These three are shared with the catalogues that follow from this one, and work on demand.
    _matcher: Matcher
    _title_index: TitleIndex
    _summaries: Summaries
    id_ranks: Ints  # the place of each movie when all are sorted by id
    visible: Mask  # False too for a key that no movie has
    years: Floats  # 0 where unknown
    signatures: Ints  # of what each movie's entry says of it

    @classmethod
    def of(cls, movies: Iterable[Movie]) -> Self:
        empty = cls(
            _keys=IdIndex(),
            _movies=MovieTable(),
            _titles=np.empty(0, object),
            _genres=Genres(),
            _keys_in_id_order=_NO_KEYS,
            _newest_year=float,
            _matcher=Matcher(),
            _title_index=TitleIndex(),
            _summaries=Summaries(),
            id_ranks=_NO_KEYS,
            visible=np.empty(0, bool),
            years=np.empty(0, np.float32),
            signatures=np.empty(0, np.int64),
        )
        return empty.with_movies(movies)

    def with_movies(self, changed: Iterable[Movie]) -> Self:
        """Add movies, or replace those with the same keys. A key keeps its id for good."""
        return self._changed({movie.key: movie for movie in changed})

    def without(self, keys: Iterable[int]) -> Self:
        """Delete movies. The arrays go on to reach these keys, which a model may still hold."""
        return self._changed(dict.fromkeys(keys))

    def knowing(self, former: Iterable[tuple[str, AttributeKind]]) -> Self:
        """An expression may go on naming these attributes, which movies have had."""
        return replace(self, _movies=self._movies.knowing(former))

    def __len__(self) -> int:
        return len(self._keys_in_id_order)

    def __iter__(self) -> Iterator[Movie]:
        """In order of key."""
        return iter(self._movies)

    def __getitem__(self, key: int) -> Movie:
        if (movie := self._movies.get(key)) is None:
            raise KeyError(key)
        return movie

    def get(self, key: int) -> Movie | None:
        return self._movies.get(key)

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

    @property
    def newest_year(self) -> float:
        return self._newest_year()

    @cached_property
    def kind_counts(self) -> dict[str, dict[AttributeKind, int]]:
        """For each attribute, in order of name, how many movies have a value of each kind."""
        fields = self._movies.fields
        return {name: fields[name].kinds for name in sorted(fields) if name not in OWN_FIELDS}

    @property
    def attribute_kinds(self) -> dict[str, AttributeKind]:
        """The kind of most of each attribute's values. Some may be of another."""
        return {name: commonest_kind(counts) for name, counts in self.kind_counts.items()}

    def attribute_summaries(self) -> dict[str, Summary]:
        """This reads every movie, unless no attribute has changed since the last time."""
        return self._summaries.of(self._movies)

    def matching(self, expression: str, now: int, option: str = "filter") -> Mask:
        """By key, the movies for which an expression holds. It is not to be written to.

        It is the same object for as long as the answer is the same. A mistake raises
        InvalidRequest, with a message that begins with the name of the `option`.
        """
        return self._matcher.matching(self._movies, expression, now, option)

    def is_matching_slow(self, expression: str | None, now: int) -> bool:
        """Whether `matching` must first read many movies, as at an attribute's first use."""
        return expression is not None and self._matcher.is_slow(self._movies, expression, now)

    def in_genre(self, genre: str) -> Ints:
        return self._genres.get(genre.casefold(), _NO_KEYS)

    def genre_names(self) -> list[str]:
        """Each genre that some movie has, as the first such movie spells it."""
        firsts = {name: self[keys.min()] for name, keys in self._genres.items() if len(keys)}
        return [
            next(genre for genre in firsts[name].genres if genre.casefold() == name)
            for name in sorted(firsts)
        ]

    def page(self, after: str, limit: int, allowed: Mask | None = None) -> list[Movie]:
        """In order of id, from the first that is past the id `after`."""
        keys = self._keys_in_id_order
        keys = keys[bisect.bisect(keys.data, after, key=self._movies.id_of) :]
        if allowed is not None:
            keys = keys[np.flatnonzero(allowed.take(keys))[:limit]]
        return [self[key] for key in keys[:limit].tolist()]

    @property
    def is_search_slow(self) -> bool:
        """Whether the next search must first index many titles."""
        return self._title_index.is_far_behind(self._movies)

    def search(
        self, text: str, limit: int, counts: Ints = _NO_COUNTS, allowed: Mask | None = None
    ) -> list[Movie]:
        """The movies with this very title, the one with this id, and then the best matches."""
        titles = self._title_index.of(self._movies)
        matches = best_matches(titles, text, limit, counts, self.id_ranks, allowed)
        keys, by_id = matches.keys.tolist(), self.key_of(text.strip())
        if by_id != UNKNOWN and (allowed is None or allowed[by_id]):
            keys.insert(matches.named, by_id)
        return [self[key] for key in dict.fromkeys(keys)][:limit]

    def _changed(self, movies: Mapping[int, Movie | None]) -> Self:
        if not movies:
            return self
        table, keys = self._movies.changed(movies), np.fromiter(movies, np.int32)
        entries = [movie or _DELETED for movie in movies.values()]

        def column(old: np.ndarray, values: Iterable[object]) -> np.ndarray:
            given = np.fromiter(values, old.dtype)
            if len(old) == len(table) and np.array_equal(old[keys], given):
                return old
            new = padded(old, len(table))
            new[keys] = given
            return new

        years = column(self.years, [m.year or 0 for m in entries])
        same_years = years is self.years
        after = replace(
            self,
            _movies=table,
            _titles=column(self._titles, [m.title for m in entries]),
            _genres=self._regrouped(movies),
            _newest_year=self._newest_year if same_years else cache(partial(_newest, years)),
            visible=column(self.visible, [not m.hidden for m in entries]),
            years=years,
            signatures=column(self.signatures, map(signature_of, entries)),
        )
        if table.roster_stamp == self._movies.roster_stamp:
            return after
        added = [movie for key, movie in movies.items() if movie and not self.get(key)]
        gone = [old for key, movie in movies.items() if not movie and (old := self.get(key))]
        return after._reindexed(added, gone)

    def _reindexed(self, added: list[Movie], gone: list[Movie]) -> Self:
        added = sorted(added, key=lambda movie: movie.id)
        keys = np.delete(self._keys_in_id_order, self.id_ranks[[movie.key for movie in gone]])
        places = [bisect.bisect(keys.data, m.id, key=self._movies.id_of) for m in added]
        keys = np.insert(keys, places, [movie.key for movie in added]) if added else keys
        id_ranks = np.zeros(len(self._movies), np.int32)
        id_ranks[keys] = np.arange(len(keys), dtype=np.int32)
        entries = [(UNKNOWN, m.id) for m in gone] + [(m.key, m.id) for m in added]
        index = self._keys.including((key, canonical_movie_id(id_)) for key, id_ in entries)
        return replace(self, _keys=index, _keys_in_id_order=keys, id_ranks=id_ranks)

    def _regrouped(self, movies: Mapping[int, Movie | None]) -> Genres:
        left: dict[str, list[int]] = defaultdict(list)
        joined: dict[str, list[int]] = defaultdict(list)
        for key, movie in movies.items():
            if old := self.get(key):
                for genre in genres_of(old):
                    left[genre].append(key)
            for genre in genres_of(movie or _DELETED):
                joined[genre].append(key)
        if left == joined:
            return self._genres
        genres = Genres(self._genres)
        for genre in left.keys() | joined.keys():
            keys = genres.get(genre, _NO_KEYS)
            kept = keys[~np.isin(keys, left[genre])] if genre in left else keys
            genres[genre] = np.append(kept, np.array(joined[genre], np.int32))
        return genres


def _newest(years: Floats) -> float:
    """The year that one movie in two hundred has reached, so that a mistyped one is ignored."""
    known = years[years > 0]
    return float(np.partition(known, at := len(known) * 199 // 200)[at]) if len(known) else 0.0
