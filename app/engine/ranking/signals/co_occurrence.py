"""Item-based nearest neighbours, from how often and how closely two movies occur in one history."""

from typing import Self

from app.engine.ranking.history import Horizon
from app.engine.ranking.signals.base import Training, over
from app.engine.ranking.signals.item_to_item import ItemToItem


class CoOccurrence(ItemToItem):
    NAME = "co_occurrence"
    MEANING = "What others chose at around the same time as the user's movies"
    SIMILARITY = 2.0
    COLUMNS = (
        over(Horizon.LAST, 0.1),
        over(Horizon.LATELY, 0.15),
        over(Horizon.RECENT, 0.15),
        over(Horizon.DISLIKED, -0.3),
    )

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls(training.nearby)
