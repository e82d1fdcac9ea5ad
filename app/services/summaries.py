"""What an import reports when it ends."""

from pydantic import BaseModel, Field

from app.files.reading import Reading
from app.rules import EventType, Scale
from app.wording import count


class RatingsSummary(BaseModel):
    rows: int = Field(description="Valid rows read.")
    stored: int
    superseded: int = Field(description="Rows that lost to a newer rating of the same pair.")
    users: int
    movies: int
    lowest: float | None
    highest: float | None
    scale: tuple[float, float] = Field(description="The scale that holds after this import.")
    dry_run: bool
    reading: Reading

    def describe(self) -> list[str]:
        span = f", rated from {self.lowest:g} to {self.highest:g}" if self.rows else ""
        outcome = f"Stored {self.stored:,}; {self.superseded:,} superseded by newer ratings."
        return [
            *self.reading.describe(),
            f"Read {count(self.rows, 'rating')} by {count(self.users, 'user')}"
            f" of {count(self.movies, 'movie')}{span}.",
            "This was a dry run: nothing was stored." if self.dry_run else outcome,
            f"The rating scale is {Scale(*self.scale)}."
            " MATINEE_MIN_RATING and MATINEE_MAX_RATING change it.",
        ]


class EventsSummary(BaseModel):
    rows: int = Field(description="Valid rows read.")
    stored: int
    repeated: int = Field(description="Rows that added nothing to what was stored.")
    users: int
    movies: int
    types: dict[EventType, int] = Field(description="How many rows there are of each.")
    dry_run: bool
    reading: Reading

    def describe(self) -> list[str]:
        types = ", ".join(f"{rows:,} {name}" for name, rows in self.types.items())
        outcome = f"Stored {self.stored:,}; {self.repeated:,} repeated what was there."
        return [
            *self.reading.describe(),
            f"Read {count(self.rows, 'event')} by {count(self.users, 'user')}"
            f" of {count(self.movies, 'movie')}{types and ': '}{types}.",
            "This was a dry run: nothing was stored." if self.dry_run else outcome,
        ]


class MoviesSummary(BaseModel):
    rows: int = Field(description="Valid rows read.")
    stored: int
    fields: list[str] = Field(description="What the file has, and so all that it changes.")
    dry_run: bool
    reading: Reading

    def describe(self) -> list[str]:
        outcome = f"Stored {self.stored:,}."
        return [
            *self.reading.describe(),
            f"Read {count(self.rows, 'movie')}, with {', '.join(['id', *self.fields])}.",
            "This was a dry run: nothing was stored." if self.dry_run else outcome,
        ]
