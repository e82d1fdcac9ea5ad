"""How large a model, and how long a chain, the ratings call for."""

import math
from dataclasses import dataclass
from typing import Self

from app.engine.data.matrix import RatingMatrix
from app.engine.rating.trainers.settings import TrainSettings

ROW_COST = 24  # drawing a row takes about as long as reading this many of its ratings
LEAST_TO_SHORTEN = 50_000  # ratings
_MOST_FACTORS = 40
_MOST_FEATURES = 256
_MOST_RANK = 64
_FEWEST_SWEEPS = 40
# Cells in a table with a line for each user and movie. An API process holds two during a swap.
_FEATURE_CELLS, _SERVED_CELLS = 34_000_000, 25_000_000
_WORK = 36e9  # cost of a sweep × sweeps: about a minute on two cores


@dataclass(frozen=True)
class Size:
    factors: int  # the length of a sampled vector
    sweeps: int
    spectral_features: int  # the number of features that are drawn from who rated what
    rank: int  # the length of a served vector

    @classmethod
    def of(
        cls, ratings: int, users: int, movies: int, factors: int | None, sweeps: int | None
    ) -> Self:
        """Choose whatever is not given. Denser ratings earn more, within time and memory."""
        rows = users + movies
        most_features = min(max(_FEATURE_CELLS, ratings) // rows, _MOST_FEATURES)
        most_rank = min(max(_SERVED_CELLS, ratings) // rows, _MOST_RANK)
        factors = factors or min(4 * round(1.15 * math.sqrt(ratings / rows)), _MOST_FACTORS)
        affordable = int(_WORK / ((ratings + ROW_COST * rows) * (factors + 4)))
        return cls(
            factors=factors,
            sweeps=sweeps or max(_FEWEST_SWEEPS, min(40 + 5 * factors, affordable)),
            spectral_features=max(1, min(4 * factors, most_features)),
            rank=min(max(factors, min(2 * factors, most_rank)), users, movies),
        )

    @property
    def burn_in(self) -> int:
        """The first sweeps, which still remember where the chain began and are not averaged."""
        return self.sweeps // 8


def shortened(settings: TrainSettings, matrix: RatingMatrix) -> TrainSettings:
    """All but a small fit is checked on half of its sweeps. The rest add little accuracy."""
    if settings.epochs or len(matrix) < LEAST_TO_SHORTEN:
        return settings
    size = Size.of(len(matrix), matrix.users, matrix.movies, settings.factors, None)
    return settings.model_copy(update={"epochs": size.sweeps // 2})
