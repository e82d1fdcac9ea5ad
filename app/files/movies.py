"""A catalogue file: ids, and any of titles, genres, years, hidden flags and attributes."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app import rules
from app.errors import InvalidFile, TooLarge
from app.files.attributes import read_attribute, split_list
from app.files.cells import is_blank, matches, unguarded
from app.files.columns import OTHER
from app.files.ids import read_ids
from app.files.names import GENRES, MOVIES, plain, words
from app.files.options import ReadOptions
from app.files.reading import SAMPLE_ROWS, Reading, listed, quoted, shortened
from app.files.rows import open_rows
from app.files.table import Chunk, texts_of
from app.files.titles import year_in_cell, year_in_title
from app.records import Movie
from app.rules import canonical_movie_id

MAX_MOVIES = 5_000_000
FIELDS = ("title", "genres", "year", "hidden")
_FLAGS = {"0": False, "0.0": False, "": False, "None": False, "1": True, "1.0": True}

# For each movie, why it cannot be stored beside those that already are, or None.
FindClashes = Callable[[list[Movie]], list[str | None]]


class MovieFile(NamedTuple):
    fields: set[str]  # which of FIELDS the file has; an import leaves the others alone
    movies: list[Movie]  # each with key 0, and with None for an attribute that is blank
    reading: Reading


def read_movies(path: Path, options: ReadOptions, clashes: FindClashes | None = None) -> MovieFile:
    seen: dict[str, tuple[Movie, int]] = {}  # canonical id -> the movie and its line
    others: dict[str, list[Any]] = defaultdict(list)  # a cell for each movie seen
    with open_rows(path, MOVIES, options) as rows:
        reading = rows.reading
        separators = " " if reading.columns.get("genres", "").endswith(":token_seq") else ",;"
        genres = (chunk.columns["genres"] for chunk in rows.chunks() if "genres" in chunk.columns)
        if "genres" in reading.columns and any(matches(cells, r"\|").any() for cells in genres):
            separators = "|"  # and then a comma is part of a genre's name
        for chunk in rows.checked():
            movies, known = _movies(chunk, separators, reading), len(seen)
            causes = np.full(len(movies), None)
            if clashes and "title" in chunk.columns:
                causes[chunk.kept] = clashes(list(compress(movies, chunk.kept)))
            new_rows = []
            for row in np.flatnonzero(chunk.kept & ~causes.astype(bool)).tolist():
                movie, line = movies[row], int(chunk.lines[row])
                first, first_line = seen.setdefault(canonical_movie_id(movie.id), (movie, line))
                if first_line == line:
                    new_rows.append(row)
                elif first == movie or (first.id == movie.id and not any(movie[2:])):
                    reading.note("Of rows that repeat a movie, only the first is read.")
                else:
                    place = reading.place(first_line).lower()
                    zeros = f"as {quoted(first.id)}, since leading zeros do not count"
                    how = "with other details" if first.id == movie.id else zeros
                    causes[row] = f"the movie {quoted(movie.id)} is also at {place}, {how}"
            chunk.reject("movie", causes.astype(bool), causes.item)
            for key in (key for key in chunk.columns if key[0] == OTHER):
                new = chunk.columns[key].take(np.array(new_rows, int))
                new = new.cast(pa.string()) if pa.types.is_temporal(new.type) else new
                others[key[1:]] += [None] * (known - len(others[key[1:]])) + new.to_pylist()
            if len(seen) > MAX_MOVIES:
                raise TooLarge(f"The file has over {MAX_MOVIES:,} movies. Import it in parts.")
        return _whole([movie for movie, _ in seen.values()], others, reading)


def _whole(movies: list[Movie], others: dict[str, list[Any]], reading: Reading) -> MovieFile:
    """Add what only whole columns show: genres as columns of 0 and 1, and attributes."""
    fields, columns = set(reading.columns) & set(FIELDS), {}
    flags = [name for name, cells in others.items() if all(str(cell) in _FLAGS for cell in cells)]
    if "genres" not in fields and sum(plain(name) in words(GENRES).split() for name in flags) > 1:
        reading.note(f"The columns of 0 and 1 are genres: {listed(flags)}.")
        for at, row in enumerate(zip(*map(others.pop, flags), strict=True)):
            genres = compress(flags, (_FLAGS[str(cell)] for cell in row))
            movies[at] = movies[at]._replace(genres=tuple(genres))
        fields.add("genres")
    if "year" not in fields and any(movie.year for movie in movies):
        reading.note("Years are taken from the titles.")
        fields.add("year")
    for header, cells in others.items():
        try:
            name, values = read_attribute(header, cells, reading.is_text)
            refusals = filter(None, [rules.name_refusal(name), *map(rules.value_refusal, values)])
            if why := next(refusals, None):
                raise ValueError(f"it {why}")
            columns[name] = values
        except ValueError as error:  # which does not keep the rest from loading
            reading.note(f"The column {quoted(header)} is not used: {shortened(error)}.")
            reading.unused.append(shortened(header))
    for at, row in enumerate(zip(*columns.values(), strict=True)):
        movies[at] = movies[at]._replace(attributes=dict(zip(columns, row, strict=True)))
        if why := rules.attributes_refusal(movies[at].attributes):
            raise InvalidFile(f"{quoted(movies[at].id)}: {why}. Use `--columns skip=NAME`.")
    for movie in movies[:SAMPLE_ROWS]:
        shown = {field: getattr(movie, field) for field in FIELDS if field in fields}
        reading.sample.append({"movie": movie.id} | shown)
    return MovieFile(fields, movies, reading)


def _movies(chunk: Chunk, separators: str, reading: Reading) -> list[Movie]:
    def field(role: str, read: Callable[[Any], Any]) -> list[Any]:
        column = chunk.columns.get(role, pa.nulls(len(chunk.lines), pa.string()))
        if role == "title" and reading.is_text:  # only a title can be empty as well as absent
            column = pc.if_else(matches(column, "^$"), None, unguarded(column))
        cells: Any = column.cast(pa.string()).to_pylist() if role == "title" else texts_of(column)
        read, causes = lru_cache(2**12)(read), np.full(len(cells), None)
        for row, cell in enumerate(cells):
            try:
                cells[row] = read(cell)
            except ValueError as cause:
                cells[row], causes[row] = None, f"the {role} {quoted(cell)} {cause}"
        chunk.reject(role, causes.astype(bool), causes.item)
        return list(cells)

    if reading.header and reading.is_text:  # as in files that were joined
        same = [pc.equal(chunk.columns[role], name) for role, name in reading.columns.items()]
        chunk.reject("movie", np.all(same, axis=0), "repeats the header")
    ids, titles = read_ids(chunk, "movie", reading).to_pylist(), field("title", _title)
    genres = field("genres", partial(_genres, separators=separators))
    years = field("year", _year) if "year" in chunk.columns else map(year_in_title, titles)
    return list(map(partial(Movie, 0), ids, titles, genres, years, field("hidden", _hidden)))


def _title(cell: str | None, most: int = rules.MAX_TITLE_LENGTH) -> str | None:
    if cell and len(cell) > most:
        raise ValueError(f"holds a name longer than {most:,} characters")
    if cell and "\0" in cell:
        raise ValueError("holds a NUL, or a byte that needs another `--encoding`")
    return cell


def _genres(cell: str, separators: str) -> tuple[str | None, ...]:
    if len(genres := split_list(cell, separators)) > rules.MAX_GENRES:
        raise ValueError(f"are more than {rules.MAX_GENRES}")
    return tuple(_title(genre, rules.MAX_GENRE_LENGTH) for genre in genres)


def _year(cell: str) -> int | None:
    if (year := year_in_cell(cell)) is None and not is_blank(cell.strip()):
        raise ValueError("is not a year; to leave the years out, use `--columns year=`")
    return year if year is None or year >= 0 else None  # book lists go back to Homer


def _hidden(cell: str) -> bool:
    is_true = (word := cell.strip().lower()) in ("true", "t", "yes", "y", "x", "1", "1.0")
    if not (is_true or is_blank(word) or word in ("false", "f", "no", "n", "0", "0.0")):
        raise ValueError("is neither true nor false")
    return is_true
