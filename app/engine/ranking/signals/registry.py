"""Every signal. A stored model keeps to those that it was trained with."""

from app.engine.ranking.signals.attributes import Attributes
from app.engine.ranking.signals.base import Signal
from app.engine.ranking.signals.co_occurrence import CoOccurrence
from app.engine.ranking.signals.ease import Ease
from app.engine.ranking.signals.genres import Genres
from app.engine.ranking.signals.low_rank import LowRank
from app.engine.ranking.signals.popularity import Popularity, Trending
from app.engine.ranking.signals.predicted_rating import PredictedRating
from app.engine.ranking.signals.repeat import Repeat
from app.engine.ranking.signals.spectral import Spectral
from app.engine.ranking.signals.transitions import Next
from app.engine.ranking.signals.years import Years

SIGNALS: tuple[type[Signal], ...] = (
    Next,
    CoOccurrence,
    Spectral,
    Ease,
    LowRank,
    Genres,
    Years,
    Attributes,
    Repeat,
    Trending,
    Popularity,
    PredictedRating,
)
