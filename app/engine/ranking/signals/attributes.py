"""How alike a movie is to the user's own in all that the catalogue now says of it."""

from dataclasses import dataclass

from app.engine.ranking.history import History, Horizon
from app.engine.ranking.signals.base import Candidates, Signal, over
from app.records import Floats

_HORIZONS = slice(Horizon.LATELY, Horizon.RECENT + 1)


@dataclass(frozen=True)
class Attributes(Signal):
    NAME = "attributes"
    MEANING = "Movies whose titles and attributes are like those of the user's latest"
    COLUMNS = (over(Horizon.LATELY, 0.3, 0.5), over(Horizon.RECENT, 0.3, 0.5))

    def fill(self, history: History, candidates: Candidates, out: Floats) -> None:
        features = candidates.movies.features
        if features.terms:  # a store that has only ids spends nothing on this
            out[:] = features.likeness(history.keys, history.weights[_HORIZONS], candidates.keys)
