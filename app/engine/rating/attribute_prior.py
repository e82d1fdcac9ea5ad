"""What genres and year say of a movie that nobody has rated."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from app.engine.data.catalogue import genres_of
from app.engine.linalg import ridge_regression
from app.engine.rating.factors import FactorTable
from app.records import Floats, Ints, Movie

_MOST_FEATURES = 1_000
_PENALTY = 20.0


@dataclass(frozen=True)
class AttributePrior:
    """A ridge regression from a movie's features to its factors (Gantner et al., 2010)."""

    STORED_AS = ("features", "intercept", "effects")

    features: tuple[str, ...]
    intercept: Floats  # float64 (1 + rank,)
    effects: Floats  # float64 (features, 1 + rank)

    @classmethod
    def fit(cls, movies: list[Movie | None], table: FactorTable, counts: Ints) -> Self:
        from scipy import sparse

        described = [_features(movie) for movie in movies]
        common = Counter(name for names in described for name in names).most_common(_MOST_FEATURES)
        columns = {name: column for column, (name, _) in enumerate(common, start=1)}
        rows = [[0, *(columns[name] for name in names if name in columns)] for names in described]
        starts = np.cumsum([0, *map(len, rows)])
        design = sparse.csr_array((np.ones(starts[-1]), np.concatenate(rows), starts))
        weights = np.sqrt(counts)  # a much-rated movie's factors are surer, and matter more often
        solution = ridge_regression(design, table.parameters(), weights / weights.mean(), _PENALTY)
        return cls(tuple(columns), solution[0], solution[1:])

    def mean(self, movie: Movie | None) -> Floats:
        """The bias and vector to expect, float64 (1 + rank,)."""
        mean = self.intercept.copy()
        for name in _features(movie):
            if name in self._effects:
                mean += self._effects[name]
        return mean

    @cached_property
    def _effects(self) -> dict[str, Floats]:
        return dict(zip(self.features, self.effects, strict=True))


def _features(movie: Movie | None) -> list[str]:
    if movie is None:
        return []
    names = [f"genre:{genre}" for genre in genres_of(movie)]
    if movie.year:  # two overlapping decades make the steps between years smaller
        names += [f"decade:{movie.year - (movie.year - shift) % 10}" for shift in (0, 5)]
    return names
