"""What a movie's entry says of it, as terms that other movies may share."""

import math
import re
import zlib
from collections.abc import Container

import orjson

from app.records import Movie

_WORD, _DATE = re.compile(r"\w\w+"), re.compile(r"\d{4}-\d\d(?=-\d\d)")
_YEAR_IN_TITLE = re.compile(r"\(\d{4}\)\s*$")
_LONGEST_LABEL = 60  # shorter text, such as a director or a brand, is also a term as a whole
_MOST_CHARACTERS = 2_000  # of a description; its opening says as much as all of it
_BINS = 2, 6  # in each factor of e, so that near numbers share a coarse bin and perhaps a fine one


def terms_of(movie: Movie, names: Container[str] | None = None) -> list[list[str]]:
    """Terms in groups: first the plain facts, and then a group for each text or list.

    A term is spelt `name:value`. With `names`, any other attribute is passed over.
    """
    facts = [f"genre:{genre}" for genre in genres_of(movie)]
    if movie.year:  # two overlapping decades make the steps between years smaller
        facts += [f"decade:{movie.year - (movie.year - shift) % 10}" for shift in (0, 5)]
        facts.append(f"year:{movie.year}")
    groups = [facts, _words("title", _YEAR_IN_TITLE.sub("", movie.title or ""))]
    for name, value in movie.attributes.items():
        if names is not None and name.partition(":")[0] not in names:
            continue
        facts.append(f"{name}:")
        if isinstance(value, tuple):
            groups.append([f"{name}:={item.casefold()}" for item in value])
        elif isinstance(value, str) and (month := _DATE.match(value)):
            facts += [f"{name}:={month[0]}", f"{name}:={month[0][:4]}"]
        elif isinstance(value, str):
            label = [f"{name}:={value.casefold()}"] if len(value) <= _LONGEST_LABEL else []
            groups.append(label + _words(name, value))
        elif isinstance(value, bool) or not value:
            facts.append(f"{name}:={bool(value)}")
        else:
            size = math.log(abs(value))
            facts += [f"{name}:{value > 0}/{bins}/{round(size * bins)}" for bins in _BINS]
    return [list(dict.fromkeys(group)) for group in groups]


def genres_of(movie: Movie) -> list[str]:
    """A movie's genres as they are compared: without case, each once, in a fixed order."""
    return sorted({genre.casefold() for genre in movie.genres})


def signature_of(movie: Movie) -> int:
    """A checksum of what the terms come from, the same in every process, and 0 for nothing.

    Its upper half leaves out the values of numbers and booleans, which change all day.
    """
    if not (movie.title or movie.genres or movie.year or movie.attributes):
        return 0
    lasting = {k: v if isinstance(v, str | tuple) else 0 for k, v in movie.attributes.items()}
    upper = zlib.crc32(orjson.dumps((movie.title, movie.genres, movie.year, lasting)))
    return (upper >> 1) << 32 | zlib.crc32(orjson.dumps(movie.attributes))


def _words(name: str, text: str) -> list[str]:
    return [f"{name}:{word}" for word in _WORD.findall(text[:_MOST_CHARACTERS].casefold())]
