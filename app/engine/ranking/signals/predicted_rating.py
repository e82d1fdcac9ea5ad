"""The rating model's opinion, which turns what someone would open into what they would like."""

from dataclasses import dataclass

from app.engine.ranking.history import History
from app.engine.ranking.signals.base import Candidates, Column, Signal
from app.records import Floats


@dataclass(frozen=True)
class PredictedRating(Signal):
    NAME = "predicted_rating"
    MEANING = "How highly the user is expected to rate it"
    IS_PERSONAL = False  # most of it is how well everyone rates the movie
    COLUMNS = (Column("liking", 1.7, 1.0),)

    def fill(self, history: History, candidates: Candidates, out: Floats) -> None:
        out[0] = candidates.liking
