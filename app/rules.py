"""What counts as an id, a rating, an event, a time and an attribute, whichever way it comes in."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from typing import Any, Literal, TypeAlias, get_args

import orjson

MAX_ID_LENGTH = 128
MAX_TITLE_LENGTH = 1_000
MAX_GENRES = 64
MAX_GENRE_LENGTH = 128
MAX_COUNT = 1_000_000  # of one event

MAX_ATTRIBUTES = 1_000  # of one movie
MAX_ATTRIBUTE_BYTES = 2**20  # of all of one movie's attributes, as JSON
MAX_NAME_LENGTH = 128
MAX_TEXT_LENGTH = 100_000
MAX_LIST_ITEMS = 10_000
MAX_INTEGER = 2**53  # filters compare in float64, which holds every integer up to this
# A movie's own fields. Attributes stand beside them, in expressions and in the columns of a file.
RESERVED_NAMES = ("movie", "title", "genres", "year", "hidden")

MAX_EXPRESSION_LENGTH = 10_000
MAX_EXPRESSION_PARTS = 100
MAX_EXPRESSION_DEPTH = 32

# These read the same in Pydantic, Arrow and JSON Schema.
ID_PATTERN = r"^[^\x00-\x1f\x7f-\x9f]*$"
TEXT_PATTERN = r"^[^\x00]*$"

# Timestamps are epoch seconds, from zero to this far past the present.
MAX_SECONDS_AHEAD = 86_400
NO_TIMESTAMP = -1

# Each is the name of a `Kind`, in lower case.
EventType: TypeAlias = Literal["view", "save", "play", "purchase", "like", "dismiss"]

AttributeValue: TypeAlias = bool | int | float | str | tuple[str, ...]  # a date is ISO 8601 text
AttributeKind: TypeAlias = Literal["number", "boolean", "date", "text", "list"]

_DATE = re.compile(
    r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d(:?\d\d)?)?)?", re.ASCII
)
_NOT_IN_NAMES = re.compile("[`\x00-\x1f\x7f-\x9f]")


def canonical_movie_id(movie_id: str) -> str:
    """The form in which movie ids are compared: all-digit ones lose their leading zeros."""
    if movie_id.isdigit() and movie_id.isascii():
        return movie_id.lstrip("0") or "0"
    return movie_id


def date_seconds(text: str) -> float | None:
    """An ISO 8601 date or time in epoch seconds, or None for other text. No zone means UTC."""
    if not _DATE.fullmatch(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def kind_of(value: AttributeValue) -> AttributeKind:
    if isinstance(value, str):
        return "text" if date_seconds(value) is None else "date"
    if isinstance(value, tuple):
        return "list"
    return "boolean" if isinstance(value, bool) else "number"


def commonest_kind(counts: Mapping[AttributeKind, int]) -> AttributeKind:
    """An attribute's kind, from how many movies have a value of each. A tie goes to the widest."""
    widest_first: tuple[AttributeKind, ...] = get_args(AttributeKind)[::-1]
    return max(widest_first, key=lambda kind: counts.get(kind, -1))


def attributes_refusal(attributes: Mapping[str, object]) -> str | None:
    """Why one movie cannot have these attributes, or None. A value of None is no fault."""
    for name, value in islice(attributes.items(), MAX_ATTRIBUTES):  # any more are refused below
        if why := name_refusal(name) or value_refusal(value):
            return f'the attribute "{name[:MAX_NAME_LENGTH]}" {why}'
    return size_refusal(attributes)


def size_refusal(attributes: Mapping[str, object]) -> str | None:
    """Why these attributes, each of them valid, are too much for one movie, or None."""
    if len(attributes) > MAX_ATTRIBUTES:
        return f"a movie can have at most {MAX_ATTRIBUTES:,} attributes"
    if len(orjson.dumps(attributes)) > MAX_ATTRIBUTE_BYTES:
        return f"a movie's attributes can take at most {MAX_ATTRIBUTE_BYTES:,} bytes as JSON"
    return None


@lru_cache(4096)
def name_refusal(name: str) -> str | None:
    """Why an attribute cannot have this name, in words that follow 'the attribute "x"'."""
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        return f"needs a name of 1 to {MAX_NAME_LENGTH} characters"
    if _NOT_IN_NAMES.search(name) or name != name.strip():
        return "has a backtick, a control character, or a space at either end of its name"
    if name.lower() in RESERVED_NAMES:
        return "has the name of one of a movie's own fields"
    return None


def value_refusal(value: object) -> str | None:
    """Why an attribute cannot have this value, in words that follow 'the attribute "x"'."""
    match value:
        case str() if len(value) > MAX_TEXT_LENGTH:
            return f"has text of more than {MAX_TEXT_LENGTH:,} characters"
        case str():
            return "holds a NUL character" if "\0" in value else None
        case float():
            return None if math.isfinite(value) else "is not a finite number"
        case int() if abs(value) > MAX_INTEGER:
            return f"is a whole number beyond {MAX_INTEGER:,}; give it as text"
        case int() | None:
            return None
        case tuple() | list() if len(value) > MAX_LIST_ITEMS:
            return f"has more than {MAX_LIST_ITEMS:,} items"
        case tuple() | list() if all(isinstance(item, str) for item in value):
            return next(filter(None, map(value_refusal, value)), None)
    return "is not a number, a boolean, text or a list of text"


@dataclass(frozen=True)
class Scale:
    """The lowest and highest rating that may be stored."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"

    def __contains__(self, rating: float) -> bool:
        return self.low <= rating <= self.high

    @classmethod
    def parse(cls, text: str) -> "Scale | None":
        """From text such as 0-10, or None."""
        end = r"(-?[0-9]{1,6}(?:\.[0-9]{1,6})?)"
        found = re.fullmatch(rf" *{end} *(?:-|–|to|\.\.) *{end} *", text)
        low, high = map(float, found.groups() if found else (0, 0))
        return cls(low, high) if low < high else None

    def converted(self, ratings: Any, to: "Scale") -> Any:
        """An array of ratings on another scale: 7 out of 10 is 3.5 out of 5."""
        if self == to:
            return ratings
        own_start, start = (0, 0) if min(self.low, to.low) >= 0 else (self.low, to.low)
        step = (to.high - start) / (self.high - own_start or 1)
        return ((ratings - own_start) * step + start).clip(to.low, to.high)

    def refusal(self, rating: float) -> str:
        setting = "MATINEE_MIN_RATING" if rating < self.low else "MATINEE_MAX_RATING"
        return f"{rating:g} is off the rating scale, {self}; if it is a real rating, set {setting}"
