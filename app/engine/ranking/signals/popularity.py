"""How much a movie is being liked. These counts move with every write."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.ranking.history import History
from app.engine.ranking.signals.base import Candidates, Column, Signal, Training
from app.engine.ranking.trends import ATTENTION, SEASON
from app.records import Floats, Ints


@dataclass(frozen=True)
class Trending(Signal):
    NAME = "trending"
    MEANING = "What everyone is choosing and liking right now"
    IS_PERSONAL = False
    COLUMNS = (
        Column("fast", 0.2, 0.3),
        Column("medium", 0.1, 0.5),
        Column("slow", 0.45, 1.0),
        Column("attention", 0.35, 0.5),
    )

    def fill(self, history: History, candidates: Candidates, out: Floats) -> None:
        table = candidates.movies.counts.table
        table[:SEASON].take(candidates.rows, 1, out[:3], "clip")
        table[ATTENTION].take(candidates.rows, 0, out[3], "clip")


@dataclass(frozen=True)
class Popularity(Signal):
    STORED_AS = ("trained_counts",)
    NAME = "popularity"
    MEANING = "What has been liked most, over the season and of all time"
    IS_PERSONAL = False
    # The other signals know more of a movie that had more feedback at training. The last column
    # lets the blend allow for that, so that a new movie is not held back.
    COLUMNS = (
        Column("season", 0.1, 1.0),
        Column("all_time", 0.0, 1.0),
        Column("trained", -0.4, 1),
    )

    trained_counts: Floats  # float32 (movies + 1,), with a last 0 for new ones

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls.of(training.interactions.movie_counts())

    @classmethod
    def of(cls, counts: Ints) -> Self:
        return cls(np.append(counts, 0).astype(np.float32))

    def fill(self, history: History, candidates: Candidates, out: Floats) -> None:
        candidates.movies.counts.table[SEASON:ATTENTION].take(candidates.rows, 1, out[:2], "clip")
        self.trained_counts.take(candidates.rows, 0, out[2], "clip")
