"""What an import reports when it ends."""

from pydantic import BaseModel, Field

from app.files.reading import LISTED_ROWS, Reading, listed, shortened
from app.rules import AttributeKind, EventType, Scale
from app.wording import count


class _Summary(BaseModel):
    rows: int = Field(description="Valid rows read.")
    stored: int
    dry_run: bool
    reading: Reading

    def extras(self) -> list[str]:
        """Sentences on what only some files have."""
        return []

    def _lines(self, read: str, outcome: str) -> list[str]:
        outcome = "This was a dry run: nothing was stored." if self.dry_run else outcome
        return [*self.reading.describe(), read, *self.extras(), outcome]


class _FeedbackSummary(_Summary):
    users: int
    movies: int
    unmatched: list[str] = Field(description="One person's movies that the catalogue lacks.")

    def extras(self) -> list[str]:
        lacking = f"Not found in the catalogue ({len(self.unmatched):,}), so kept as the file has"
        return [f"{lacking} them: {listed(self.unmatched, LISTED_ROWS)}."] * bool(self.unmatched)


class RatingsSummary(_FeedbackSummary):
    superseded: int = Field(description="Rows that lost to a newer rating of the same pair.")
    events: int = Field(description="Unrated rows read as events; `rows` leaves them out.")
    lowest: float | None
    highest: float | None
    scale: tuple[float, float] = Field(description="The scale that holds after this import.")

    def extras(self) -> list[str]:
        events = f"Its unrated rows make {count(self.events, 'event')}."
        return [events] * bool(self.events) + super().extras()

    def describe(self) -> list[str]:
        span = f", rated from {self.lowest:g} to {self.highest:g}" if self.rows else ""
        return [
            *self._lines(
                f"Read {count(self.rows, 'rating')} by {count(self.users, 'user')}"
                f" of {count(self.movies, 'movie')}{span}.",
                f"Stored {self.stored:,}; {self.superseded:,} superseded by newer ratings.",
            ),
            f"The rating scale is {Scale(*self.scale)}."
            " MATINEE_MIN_RATING and MATINEE_MAX_RATING change it.",
        ]


class EventsSummary(_FeedbackSummary):
    repeated: int = Field(description="Rows that added nothing to what was stored.")
    types: dict[EventType, int] = Field(description="How many rows there are of each.")

    def describe(self) -> list[str]:
        types = ", ".join(f"{rows:,} {name}" for name, rows in self.types.items())
        return self._lines(
            f"Read {count(self.rows, 'event')} by {count(self.users, 'user')}"
            f" of {count(self.movies, 'movie')}{types and ': '}{types}.",
            f"Stored {self.stored:,}; {self.repeated:,} repeated what was there.",
        )


class MoviesSummary(_Summary):
    fields: list[str] = Field(description="What the file has, and so all that it changes.")
    attributes: dict[str, AttributeKind] = Field(description="Its other columns, and their kinds.")

    def extras(self) -> list[str]:
        kinds = ", ".join(f"{shortened(name)} ({kind})" for name, kind in self.attributes.items())
        return [f"Attributes: {kinds}."] * bool(kinds)

    def describe(self) -> list[str]:
        read = f"Read {count(self.rows, 'movie')}, with {', '.join(['id', *self.fields])}."
        return self._lines(read, f"Stored {self.stored:,}.")
