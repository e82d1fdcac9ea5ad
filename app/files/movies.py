"""A catalogue file: ids, and any of titles, genres, years and hidden flags."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import compress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import TooLarge
from app.files.arrays import as_text, is_empty
from app.files.columns import MOVIES
from app.files.formats import open_table
from app.files.genres import split_genres
from app.files.guards import unguarded
from app.files.ids import read_ids
from app.files.layout import GENRE_FLAGS
from app.files.numbers import NO_VALUE
from app.files.options import ReadOptions
from app.files.reading import SAMPLE_ROWS, Reading, quoted
from app.files.table import Chunk, Fault, invalid_rows, valid_rows
from app.files.titles import year_in_title
from app.records import Mask, Movie
from app.rules import MAX_GENRE_LENGTH, MAX_GENRES, MAX_TITLE_LENGTH, canonical_movie_id

MAX_MOVIES = 5_000_000
FIELDS = ("title", "genres", "year", "hidden")

_WHOLE_YEAR = r"(-?\d{1,4})(?:[.,]00?)?"
_YEAR_IN_DATE = r"(?<!\d)(1\d{3}|20\d\d)(?:[01]\d[0-3]\d)?(?!\d)"

# For each movie, why it cannot be stored beside those that already are, or None.
FindClashes: TypeAlias = Callable[[list[Movie]], list[str | None]]


@dataclass(frozen=True)
class MovieFile:
    fields: frozenset[str]  # which of FIELDS the file has; an import leaves the others alone
    movies: list[Movie]  # each with key 0
    reading: Reading

    @property
    def columns(self) -> frozenset[str]:
        """The fields in which a blank clears the stored value. A title with no year clears none."""
        return self.fields if "year" in self.reading.columns else self.fields - {"year"}


class _Wrong(ValueError):
    """What is wrong with a cell, in words that follow 'the title "x"'."""


def read_movies(
    path: Path, options: ReadOptions, find_clashes: FindClashes | None = None
) -> MovieFile:
    seen: dict[str, tuple[Movie, int]] = {}  # canonical id -> the movie and its line
    with open_table(path, MOVIES, options) as (chunks, reading):
        has_bars = any(_has_bars(chunk) for chunk in chunks())
        for chunk in chunks():
            movies, faults = _movies(chunk, has_bars, reading)
            if find_clashes and "title" in chunk.columns:
                faults.append(_clashing(movies, ~invalid_rows(chunk, faults), find_clashes))
            faults.append(_add_new(movies, chunk, faults, seen, reading))
            valid_rows(chunk, faults, reading, options.skip_invalid)
            if len(seen) > MAX_MOVIES:
                raise TooLarge(f"The file has over {MAX_MOVIES:,} movies. Import it in parts.")
    movies = [movie for movie, _ in seen.values()]
    fields = {"genres" if role in GENRE_FLAGS.split() else role for role in reading.columns}
    if "year" not in fields and any(movie.year for movie in movies):
        fields.add("year")
        reading.note("Years are taken from the titles.")
    shown = [field for field in FIELDS if field in fields]
    reading.sample = [
        {"movie": movie.id} | {field: getattr(movie, field) for field in shown}
        for movie in movies[:SAMPLE_ROWS]
    ]
    return MovieFile(frozenset(shown), movies, reading)


def _has_bars(chunk: Chunk) -> bool:
    cells = chunk.columns.get("genres")
    is_text = cells is not None and cells.type == pa.string()
    return is_text and bool(pc.any(pc.match_substring(cells, "|")).as_py())


def _movies(chunk: Chunk, has_bars: bool, reading: Reading) -> tuple[list[Movie], list[Fault]]:
    ids, faults = read_ids(chunk.columns["movie"], "movie", reading)

    def field(role: str, read: Callable[[Any], Any]) -> list[Any]:
        read, values, wrong = lru_cache(2**12)(read), [], dict[str, list[int]]()
        for row, cell in enumerate(_cells(chunk, role, reading)):
            try:
                values.append(read(cell))
            except _Wrong as cause:
                values.append(None)
                wrong.setdefault(str(cause), []).append(row)
        everyone = np.arange(len(values))
        faults.extend(Fault(role, np.isin(everyone, rows), why) for why, rows in wrong.items())
        return values

    if reading.header and reading.format in ("csv", "xlsx"):  # as in files that were joined
        same = [pc.equal(cells, reading.columns[role]) for role, cells in chunk.columns.items()]
        faults.insert(0, Fault("movie", np.all(same, axis=0), "repeats the header"))
    titles = field("title", _title)
    genres = field("genres", partial(_genres, has_bars=has_bars))
    years = field("year", _year) if "year" in chunk.columns else map(year_in_title, titles)
    rows = zip(ids.to_pylist(), titles, genres, years, field("hidden", _hidden), strict=True)
    return [Movie(0, *row) for row in rows], faults


def _cells(chunk: Chunk, role: str, reading: Reading) -> list[Any]:
    """A column as text, tuples of text, or None where there is no value."""
    if role == "genres" and (flags := [g for g in GENRE_FLAGS.split() if g in chunk.columns]):
        rows = zip(*(chunk.columns[genre].to_pylist() for genre in flags), strict=True)
        return [tuple(g for g, flag in zip(flags, row, strict=True) if flag == "1") for row in rows]
    if role not in chunk.columns:
        return [None] * len(chunk.lines)
    column = chunk.columns[role]
    if pa.types.is_list(column.type):
        return [tuple(filter(None, genres or ())) for genres in column.to_pylist()]
    if role == "title" and reading.format in ("csv", "xlsx"):
        column = pc.if_else(is_empty(as_text(column)), None, unguarded(column))
    return list(column.cast(pa.string()).to_pylist())


def _clashing(movies: list[Movie], valid: Mask, find_clashes: FindClashes) -> Fault:
    causes = np.full(len(movies), None)
    causes[valid] = find_clashes(list(compress(movies, valid)))
    return Fault("movie", causes.astype(bool), causes.item)


def _add_new(
    movies: list[Movie],
    chunk: Chunk,
    faults: list[Fault],
    seen: dict[str, tuple[Movie, int]],
    reading: Reading,
) -> Fault:
    """Add the valid movies to `seen`. A movie may be repeated, but not contradicted."""
    clashes, lines = np.zeros(len(movies), np.bool_), chunk.lines.tolist()
    for row in np.flatnonzero(~invalid_rows(chunk, faults)).tolist():
        movie, line = movies[row], lines[row]
        first, first_line = seen.setdefault(canonical_movie_id(movie.id), (movie, line))
        if first != movie:
            clashes[row] = True
        elif first_line != line:
            reading.note("Rows that repeat an earlier one are read once.")

    def cause(row: int) -> str:
        movie_id = movies[row].id
        first, line = seen[canonical_movie_id(movie_id)]
        place = reading.place(line).lower()
        if first.id == movie_id:
            return f"the movie {quoted(movie_id)} is also at {place}, with other details"
        return (
            f"the movie {quoted(movie_id)} is the same as {quoted(first.id)} at {place}, "
            "since leading zeros do not count"
        )

    return Fault("movie", clashes, cause)


def _title(cell: str | None) -> str | None:
    if cell and len(cell) > MAX_TITLE_LENGTH:
        raise _Wrong(f"is longer than {MAX_TITLE_LENGTH:,} characters")
    if cell and "\0" in cell:
        raise _Wrong("holds a NUL character")
    return cell


def _genres(cell: str | tuple[str, ...] | None, has_bars: bool) -> tuple[str, ...]:
    try:
        genres = split_genres(cell, has_bars) if isinstance(cell, str) else cell or ()
    except ValueError as error:
        raise _Wrong("are not a list of names") from error
    if len(genres) > MAX_GENRES:
        raise _Wrong(f"are more than {MAX_GENRES}")
    if any(len(genre) > MAX_GENRE_LENGTH or "\0" in genre for genre in genres):
        raise _Wrong(f"include one with a NUL or with more than {MAX_GENRE_LENGTH} characters")
    return genres


def _year(cell: str | None) -> int | None:
    """From a number, or from a date with all four digits of its year."""
    if cell is None or re.fullmatch(NO_VALUE, cell := cell.strip()):
        return None
    if not (found := re.fullmatch(_WHOLE_YEAR, cell) or re.search(_YEAR_IN_DATE, cell)):
        raise _Wrong("is not a year; --columns year= leaves that column out")
    return year if (year := int(found[1])) >= 0 else None  # book lists go back to Homer


def _hidden(cell: str | None) -> bool:
    word = (cell or "").strip().lower()
    if word in ("true", "t", "yes", "y", "x", "1", "1.0"):
        return True
    if word in ("false", "f", "no", "n", "0", "0.0") or re.fullmatch(NO_VALUE, word):
        return False
    raise _Wrong("is neither true nor false")
