"""Directed counts of what came just after a movie, as in a Markov chain."""

from typing import Self

from app.engine.ranking.history import Horizon
from app.engine.ranking.signals.base import Training, over
from app.engine.ranking.signals.item_to_item import ItemToItem

_REACH, _EXPONENT = 5, 1.5


class Next(ItemToItem):
    NAME = "next"
    MEANING = "What others went on to straight after the user's latest movies"
    SIMILARITY = 1.0
    COLUMNS = (over(Horizon.LAST, 0.3), over(Horizon.LATELY, 0.3))

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls(training.sequences.neighbours(True, _REACH, _EXPONENT))
