"""The ratings or the events of one request, as columns."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from app.records import KIND_OF_TYPE, Kind
from app.rules import NO_TIMESTAMP


class Batch:
    def __init__(self, columns: Mapping[str, list[Any]]) -> None:
        """From a checked column for each field of `NewRating` or of `NewEvent`."""
        self.user_ids: list[str] = columns["user"]
        self.movie_ids: list[str] = columns["movie"]
        self.times = [NO_TIMESTAMP if time is None else time for time in columns["timestamp"]]
        self.list_ids: list[str | None] = columns["list"]
        self.is_ratings = "rating" in columns
        if self.is_ratings:
            self.values: list[float] = columns["rating"]
            self.kinds = [Kind.RATING] * len(self.values)
        else:
            self.values = [count or 1 for count in columns["count"]]
            self.kinds = [KIND_OF_TYPE[name] for name in columns["type"]]

    @classmethod
    def of(cls, items: Sequence[Mapping[str, Any]]) -> Self:
        own = ("rating",) if items and "rating" in items[0] else ("type", "count")
        names = "user", "movie", "timestamp", "list", *own
        return cls({name: [item.get(name) for item in items] for name in names})

    def __len__(self) -> int:
        return len(self.values)
