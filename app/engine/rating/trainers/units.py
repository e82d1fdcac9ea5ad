"""Between ratings and the standard units that trainers work in, so that no scale is special."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.data.rating_range import RatingRange
from app.records import Floats


@dataclass(frozen=True)
class Units:
    mean: float
    spread: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Floats, standardise: bool = True) -> Self:
        low, high = RatingRange.of(values)
        if not standardise:
            return cls(0.0, 1.0, low, high)
        mean = float(values.mean(dtype=np.float64))
        return cls(mean, float((values - mean).std()) or 1.0, low, high)

    def standard(self, ratings: Floats) -> Floats:
        return (ratings - self.mean) / self.spread

    def ratings(self, standard: Floats) -> Floats:
        return np.clip(self.mean + self.spread * standard, self.low, self.high)

    @property
    def size(self) -> float:
        """The largest rating in standard units, and at least 1."""
        return max(self.high - self.mean, self.mean - self.low, self.spread) / self.spread
