"""The values that callers send, checked as they come in."""

import math
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, NotRequired, TypeAlias

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    StringConstraints,
    WithJsonSchema,
    with_config,
)
from pydantic_core import CoreSchema, PydanticCustomError, core_schema
from typing_extensions import TypedDict

from app import rules

MAX_BATCH = 10_000
# A commit is closed at this size. Arrays that share one write each page that they touch only once.
MAX_COMMIT = 4 * MAX_BATCH
MAX_LIST = 1_000
MAX_TIME = 2**32 - 1

CLOSED = ConfigDict(extra="forbid")
ID_ADVICE = f"Give an integer, or 1 to {rules.MAX_ID_LENGTH} characters with no control character"

_ID_LIMITS: dict[str, Any] = {
    "min_length": 1,
    "max_length": rules.MAX_ID_LENGTH,
    "pattern": rules.ID_PATTERN,
}


def _text_or_integer(*_: object) -> CoreSchema:
    """Accept text or an integer and give text, wholly inside Pydantic's core for speed."""
    as_text = core_schema.str_schema(strict=False, coerce_numbers_to_str=True, **_ID_LIMITS)
    return core_schema.union_schema(
        [
            core_schema.str_schema(strict=True, **_ID_LIMITS),
            core_schema.chain_schema([core_schema.int_schema(strict=True), as_text]),
        ],
        mode="left_to_right",
        custom_error_type="id",
        custom_error_message=ID_ADVICE,
    )


def _epoch_seconds(text: str) -> int:
    """As in a file, no zone means UTC, and a fraction of a second is dropped."""
    moment = datetime.fromisoformat(text.upper())
    return math.floor(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


def _seconds_or_iso_8601(*_: object) -> CoreSchema:
    seconds = core_schema.int_schema(strict=True, ge=0)
    text = core_schema.str_schema(strict=True, max_length=64, pattern=r"^\d{4}-\d\d-\d\d")
    parsed = core_schema.no_info_after_validator_function(_epoch_seconds, text)
    return core_schema.union_schema(
        [seconds, core_schema.chain_schema([parsed, seconds])],
        mode="left_to_right",
        custom_error_type="timestamp",
        custom_error_message="Give whole epoch seconds or a time such as 2024-05-01T20:15:00Z,"
        " from 1970 on",
    )


def _checked_attributes(given: dict[str, Any]) -> dict[str, Any]:
    if refusal := rules.attributes_refusal(given):
        raise PydanticCustomError("attributes", "{refusal}", {"refusal": refusal})
    return {name: tuple(one) if isinstance(one, list) else one for name, one in given.items()}


Source: TypeAlias = Literal["model", "fold_in", "content", "popular"]
TextId = Annotated[str, StringConstraints(**_ID_LIMITS)]
Id = Annotated[str, GetPydanticSchema(_text_or_integer)]
Fallback = Annotated[
    bool, Field(description="Answer for an unknown user or an unrated movie too, instead of 404.")
]
At = Annotated[
    Annotated[int, Field(ge=0, le=MAX_TIME)] | None,
    Field(description="The time of the request in epoch seconds, for replays; now by default."),
]
Name = Annotated[str, StringConstraints(max_length=40, pattern=r"^[A-Za-z0-9_-]+$")]
ListId = Annotated[TextId, Field(description="The `list` of the answer that led to it.")]
Cursor = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,18}$")]
EventCursor = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,18}-[0-9]{1,10}$")]
Timestamp = Annotated[
    int, GetPydanticSchema(_seconds_or_iso_8601), Field(description="Epoch seconds, or ISO 8601.")
]
Count = Annotated[
    int, Field(strict=True, ge=1, le=rules.MAX_COUNT, description="How many times; 1 by default.")
]
Stars = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Title = Annotated[
    str, StringConstraints(max_length=rules.MAX_TITLE_LENGTH, pattern=rules.TEXT_PATTERN)
]
Genre = Annotated[
    str,
    StringConstraints(min_length=1, max_length=rules.MAX_GENRE_LENGTH, pattern=rules.TEXT_PATTERN),
]
_VALUE_SCHEMA = {
    "type": ["number", "boolean", "string", "array", "null"],
    "items": {"type": "string"},
}
AttributeChanges = Annotated[
    dict[str, Annotated[Any, WithJsonSchema(_VALUE_SCHEMA)]],
    AfterValidator(_checked_attributes),
    Field(description="Those that are not named keep their values, and null removes one."),
]


@with_config(CLOSED)
class VisitorRating(TypedDict):
    movie: Id
    rating: Stars


@with_config(CLOSED)
class VisitorEvent(TypedDict):
    movie: Id
    type: rules.EventType
    timestamp: NotRequired[Timestamp | None]


@with_config(CLOSED)
class NewRating(TypedDict):
    user: Id
    movie: Id
    rating: Stars
    timestamp: NotRequired[Timestamp | None]
    list: NotRequired[ListId | None]


@with_config(CLOSED)
class NewEvent(TypedDict):
    user: Id
    movie: Id
    type: rules.EventType
    timestamp: NotRequired[Timestamp | None]
    count: NotRequired[Count | None]
    list: NotRequired[ListId | None]


@with_config(CLOSED)
class MovieChange(TypedDict, total=False):
    """Fields that are left out keep their values."""

    title: Title | None
    genres: Annotated[list[Genre], Field(max_length=rules.MAX_GENRES)]
    year: Annotated[int, Field(strict=True, ge=0, le=9999)] | None
    hidden: Annotated[bool, Field(strict=True)]
    attributes: AttributeChanges
