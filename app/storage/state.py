"""The one row that describes the whole store."""

from dataclasses import dataclass
from typing import Any

from app.rules import Scale


@dataclass
class State:
    """A writing transaction changes these fields in place; they are saved when it commits."""

    store_id: str  # random; keeps apart the model files of stores that share a folder
    version: int  # counts writing transactions
    ratings: int
    events: int
    position: int  # counts changes to both, and so marks a place in the change log
    pruned_position: int  # the log has been dropped up to here
    last_user_key: int
    last_movie_key: int
    movies_version: int  # the version that last changed a movie
    min_rating: float
    max_rating: float
    max_is_set: bool  # by a setting, so that an import must not narrow it
    active_model: int | None
    retrain_paused: bool
    retrain_settings: dict[str, Any] | None  # of the last requested retrain that succeeded
    attempt_position: int  # where and when training last began
    attempt_at: float
    imports: dict[str, float]  # those under way, with the time by which each must report again
    now: float  # not stored: the database's clock when the row was read

    @property
    def live_imports(self) -> dict[str, float]:
        return {name: until for name, until in self.imports.items() if until > self.now}

    @property
    def feedback(self) -> int:
        return self.ratings + self.events

    @property
    def scale(self) -> Scale:
        return Scale(self.min_rating, self.max_rating)
