"""Finding the movies of one person's export in the catalogue: by id, or else by title and year."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from app.files.titles import own_id, year_in_title
from app.records import Movie
from app.rules import canonical_movie_id

_ARTICLES = r"the|an?|l[aeo]s?|l'|el|il|der|die|das"


class TitleMatcher:
    """A match is never a guess: where two movies fit equally well, neither is taken."""

    def __init__(self, movies: Iterable[Movie]) -> None:
        self._by_id = {canonical_movie_id(movie.id): movie for movie in movies}
        self._by_name: dict[str, list[Movie]] = defaultdict(list)
        for movie in self._by_id.values():
            for name in _names(movie.title or ""):
                self._by_name[name].append(movie)
        self.matched: set[str] = set()
        self._unmatched: dict[str, str] = {}  # the id that it goes by -> its title and year

    def identify(self, movie_id: str, title: str, year: int | None) -> str:
        """The catalogue's id for a movie, or else one of its own."""
        same_id = self._by_id.get(canonical_movie_id(movie_id or title))
        # Every site numbers its movies from 1, so the same number alone proves nothing.
        if same_id and movie_id.isdecimal() and title and same_id.title:
            is_same = set(_names(title)) & set(_names(same_id.title))
            same_id, movie_id = (same_id, movie_id) if is_same else (None, "")
        if found := same_id or self._by_title(title, year or year_in_title(title)):
            self.matched.add(found.id)
            return found.id
        if unknown := own_id(movie_id, title, year):
            self._unmatched[unknown] = own_id("", title, year) or movie_id
        return unknown

    def unmatched_among(self, ids: Iterable[str]) -> list[str]:
        """Their titles and years. With no catalogue, there was nothing to match."""
        return [self._unmatched[each] for each in ids if each in self._unmatched and self._by_name]

    def _by_title(self, title: str, year: int | None) -> Movie | None:
        """Sites often differ by a year, since one counts from a festival and one from a release."""
        named = [movie for name in _names(title)[:1] for movie in self._by_name.get(name, ())]
        gaps = [abs(movie.year - year) if movie.year and year else 1 for movie in named]
        least = min([*gaps, 1])
        nearest = [movie for movie, gap in zip(named, gaps, strict=True) if gap == least]
        return nearest[0] if len(nearest) == 1 else None


def _names(title: str) -> list[str]:
    """`Postman, The (Postino, Il) (1994)` goes by "postman", and also by "postino"."""
    letters = unicodedata.normalize("NFKD", title.casefold().replace("&", "and"))
    parts = re.split(r"(?<=\S) \((?:a\.k\.a\. )?|\)$|\) \(", letters.strip())
    others = (part for part in parts[1:] if not re.match(r"\d{4}\b", part))
    bare = (re.sub(rf"^({_ARTICLES}) |, ({_ARTICLES})$", "", p) for p in [parts[0], *others])
    return list(dict.fromkeys(filter(None, (re.sub(r"[\W_]", "", name) for name in bare))))
