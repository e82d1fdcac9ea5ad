"""The index of titles. It is built by the first search, and later ones bring it up to date."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from app.engine.data.movie_table import MovieTable
from app.engine.data.row_table import padded
from app.engine.data.search.terms import Terms
from app.engine.data.search.vocabulary import Vocabulary
from app.engine.data.search.words import Title, read_title
from app.records import Ints, Mask

_MOST_RECENT = 20_000  # terms
_FEW_MOVIES = 200


@dataclass(frozen=True)
class Titles:
    """Immutable. Changes gather in `recent`, so that each does not copy all of `main`."""

    vocabulary: Vocabulary
    main: Terms
    recent: Terms
    # By key:
    outdated: Mask = field(default_factory=lambda: np.empty(0, bool))  # in `main`
    stamps: Ints = field(default_factory=lambda: np.empty(0, np.uint32))
    checksums: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # of title and year
    lengths: Ints = field(default_factory=lambda: np.empty(0, np.int16))

    def starting(self, prefix: bytes) -> tuple[Ints, Ints]:
        """As `Terms.starting`."""
        keys, marks = self.main.starting(prefix)
        if not self._has_changes:
            return keys, marks
        kept, (new_keys, new_marks) = ~self.outdated[keys], self.recent.starting(prefix)
        return np.concatenate([keys[kept], new_keys]), np.concatenate([marks[kept], new_marks])

    @cached_property
    def _has_changes(self) -> bool:
        return bool(self.outdated.any())

    def caught_up(self, table: MovieTable) -> Self:
        size = max(len(table), len(self.stamps))  # an older table lacks some of these keys
        keys = np.append(table.differing_from(self.stamps), np.arange(len(table), size))
        movies = [*map(table.get, keys.tolist())]
        checksums, lengths = padded(self.checksums, size), padded(self.lengths, size)
        checksums[keys] = [hash(ascii((m.title, m.year))) if m else 0 for m in movies]
        lengths[keys] = [len(m.title or "") if m else 0 for m in movies]
        changed, words = checksums != padded(self.checksums, size), set[str]()

        def titles() -> Iterator[tuple[int, Title, int | None]]:
            for movie in movies:
                if movie and movie.title and changed[movie.key]:
                    title = read_title(movie.title)
                    words.update(*title.names)
                    yield movie.key, title, movie.year

        main, recent = self.main, self.recent.without(changed).merged(Terms.of(titles()))
        self.vocabulary.add(words)
        outdated = padded(self.outdated, size) | changed
        if len(recent.keys) > _MOST_RECENT:
            main, recent = main.without(outdated).merged(recent), Terms.of([])
            outdated = np.zeros(size, bool)
        stamps = padded(table.stamps, size)
        return type(self)(self.vocabulary, main, recent, outdated, stamps, checksums, lengths)


class TitleIndex:
    """One serves a catalogue and all that follow from it, in any order and from any thread."""

    def __init__(self) -> None:
        self._held: tuple[Any, Titles] = None, Titles(Vocabulary(), Terms.of([]), Terms.of([]))
        self._building = threading.Lock()

    def is_far_behind(self, table: MovieTable) -> bool:
        """Whether `of` would take more than a moment."""
        made_at, titles = self._held
        return made_at != _version(table) and (
            self._building.locked() or len(table.differing_from(titles.stamps)) > _FEW_MOVIES
        )

    def of(self, table: MovieTable) -> Titles:
        made_at, titles = self._held
        if made_at != _version(table):
            with self._building:
                titles = self._held[1].caught_up(table)
                self._held = _version(table), titles
        return titles


def _version(table: MovieTable) -> tuple[int, int]:
    return table.fields["title"].stamp, table.fields["year"].stamp
