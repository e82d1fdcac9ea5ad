"""What counts as an id, a rating, an event and a time, whichever way it comes in."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

MAX_ID_LENGTH = 128
MAX_TITLE_LENGTH = 1_000
MAX_GENRES = 64
MAX_GENRE_LENGTH = 128
MAX_COUNT = 1_000_000  # of one event

# These read the same in Pydantic, Arrow and JSON Schema.
ID_PATTERN = r"^[^\x00-\x1f\x7f-\x9f]*$"
TEXT_PATTERN = r"^[^\x00]*$"

# Timestamps are epoch seconds, from zero to this far past the present.
MAX_SECONDS_AHEAD = 86_400
NO_TIMESTAMP = -1

# Each is the name of a `Kind`, in lower case.
EventType: TypeAlias = Literal["view", "save", "play", "purchase", "like", "dismiss"]


def canonical_movie_id(movie_id: str) -> str:
    """The form in which movie ids are compared: all-digit ones lose their leading zeros."""
    if movie_id.isdigit() and movie_id.isascii():
        return movie_id.lstrip("0") or "0"
    return movie_id


@dataclass(frozen=True)
class Scale:
    """The lowest and highest rating that may be stored."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"

    def __contains__(self, rating: float) -> bool:
        return self.low <= rating <= self.high

    def refusal(self, rating: float) -> str:
        setting = "MATINEE_MIN_RATING" if rating < self.low else "MATINEE_MAX_RATING"
        return f"{rating:g} is off the rating scale, {self}; if it is a real rating, set {setting}"
