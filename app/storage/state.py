"""The one row that describes the whole store."""

from dataclasses import dataclass
from typing import Any, TypedDict

from app.rules import Scale

TICK_SECONDS = 60


class Inquiry(TypedDict):
    """One process asks the others whether they have model files that it lacks."""

    files: list[str]
    asked_at: float
    found_in: str | None  # the model store of a process that has some
    api_lacks_them: bool


@dataclass
class State:
    """A writing transaction changes these fields in place; they are saved when it commits."""

    store_id: str  # random; keeps apart the model files of stores that share a folder
    version: int  # counts writing transactions
    writers: dict[str, int]  # the version of each one's last commit; see `timeline.py`
    erased_version: int  # the version at which a user was last erased
    erased_position: int  # the position at which one was last erased, or merged into another
    erased_at: float | None  # by `clock`: the first erasure that no purge has followed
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
    movie_changes: int  # since that attempt, to what a model learns from the catalogue
    retrain_wanted: bool  # the active model was found damaged or outdated since that attempt
    inquiries: dict[str, Inquiry]
    ended_sessions: dict[
        str, float
    ]  # of the dashboard, each with the `clock` at which to forget it
    seeded_to: int | None  # how far seeding has come; None once it has finished
    tick_clock: float  # `clock` and `now` at the last tick
    tick_at: float
    list_secret: str  # signs the ids of lists
    experiments_version: int  # the version that last started, stopped or removed an experiment
    former_version: int  # the version that last added to the former attributes
    now: float  # not stored: the database's time of day when the row was read
    timeline: int  # not stored: changes when this process notices a failover or a restore

    @property
    def clock(self) -> float:
        """Seconds for which the store has been running. Every deadline and age goes by this.

        The time of day can jump by months, and jump back. Workers tick once a minute, and no more
        than two minutes count between ticks, so a jump moves this clock by that much at most.
        """
        return self.tick_clock + min(max(self.now - self.tick_at, 0), 2 * TICK_SECONDS)

    @property
    def is_tick_due(self) -> bool:
        return not 0 <= self.now - self.tick_at < TICK_SECONDS

    def tick(self) -> None:
        self.tick_clock, self.tick_at = self.clock, self.now

    def deadline(self, seconds: float) -> float:
        """The reading of `clock` after this long. It ticks, so that the clock can get there."""
        self.tick()
        return self.clock + seconds

    @property
    def live_imports(self) -> dict[str, float]:
        return {name: until for name, until in self.imports.items() if until > self.clock}

    @property
    def feedback(self) -> int:
        return self.ratings + self.events

    @property
    def scale(self) -> Scale:
        return Scale(self.min_rating, self.max_rating)
