"""Directed counts of what came just after a movie, and just before it."""

from typing import Self

from app.engine.ranking.history import Horizon
from app.engine.ranking.signals.base import Training, over
from app.engine.ranking.signals.item_to_item import ItemToItem

_REACH, _EXPONENT = 5, 1.5


class Next(ItemToItem):
    NAME = "next"
    MEANING = "What others went on to straight after the user's latest movies"
    SIMILARITY = 1.0
    COLUMNS = (over(Horizon.LAST, 0.3), over(Horizon.LATELY, 0.2))

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls(training.sequences.neighbours(0, 1, _REACH, _EXPONENT))


class Previous(ItemToItem):
    NAME = "previous"
    MEANING = "What others came from straight before the user's latest movies"
    SIMILARITY = 0.5
    COLUMNS = (over(Horizon.LAST, 0.05),)

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls(training.sequences.neighbours(1, 0, _REACH, _EXPONENT))
