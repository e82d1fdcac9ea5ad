"""What a signal is given and what it gives back.

A signal is a frozen dataclass of arrays. It is fitted at each retrain, and then gives one or more
*columns* of values for the candidates of a list. The blend learns what each column is worth.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

from app.engine.data.catalogue import Catalogue
from app.engine.data.features import CurrentFeatures
from app.engine.data.matrix import FeedbackMatrix
from app.engine.ranking.embedding import Embedding
from app.engine.ranking.history import History, Horizon
from app.engine.ranking.neighbours import Neighbours
from app.engine.ranking.sequences import Sequences
from app.engine.ranking.trends import Counts
from app.records import Floats, Ints


class Column(NamedTuple):
    name: str
    start: float  # its weight until the store's own feedback says otherwise
    scale: float  # values count in proportion below this, and by their logarithm above it
    horizon: Horizon | None = None  # of the history that it sums, if it is such a sum
    is_learnt: bool = True


def over(horizon: Horizon, start: float, scale: float = 0.1) -> Column:
    """A sum over the history. What dislikes count for is a promise to users, and is not learnt."""
    return Column(horizon.name.lower(), start, scale, horizon, horizon is not Horizon.DISLIKED)


class Training(NamedTuple):
    """What signals are fitted from. They are fitted side by side, and must not change it."""

    interactions: FeedbackMatrix
    weights: Floats  # how much each of those says of a taste
    embedding: Embedding
    sequences: Sequences
    nearby: Neighbours  # the movies that occur near each movie in users' sequences
    seed: int


class Movies(NamedTuple):
    """Every movie that has a row, as it is now: the model's own, and then the new ones."""

    keys: Ints  # int32, by row
    table: Ints  # the row of each key
    embedding: Embedding  # of the model's own
    new_embeddings: Floats
    catalogue: Catalogue
    features: CurrentFeatures
    counts: Counts


class Candidates(NamedTuple):
    movies: Movies
    rows: Ints  # int32
    keys: Ints
    places: Ints  # uint16, for every movie row: its position among the candidates plus 1, or 0
    liking: Floats  # the predicted rating less the user's usual one, in standard deviations


class Signal(ABC):
    STORED_AS: ClassVar[tuple[str, ...]] = ()
    NAME: ClassVar[str]  # stored, so it must not change
    MEANING: ClassVar[str]  # for the model's report
    COLUMNS: ClassVar[tuple[Column, ...]]
    IS_PERSONAL: ClassVar[bool] = True

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls()

    @abstractmethod
    def fill(self, history: History, candidates: Candidates, out: Floats) -> None:
        """Write the values into `out`, float32 (columns, candidates), which holds zeros."""

    def suggest(self, history: History, movies: Movies, totals: Floats) -> None:
        """Add to the cheap sum, by movie row, from which the candidates are chosen."""
        return

    def links(self, rows: Ints, candidates: Candidates) -> Floats | None:
        """For reasons: what each of these movies adds at a weight of 1, (rows, candidates)."""
        return None
