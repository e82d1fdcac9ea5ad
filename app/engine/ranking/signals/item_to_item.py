"""What the signals that sum a sparse item-to-item matrix over the history have in common."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from app.engine.ranking.history import History, Horizon
from app.engine.ranking.neighbours import Neighbours, add_strongest_links, sum_links
from app.engine.ranking.signals.base import Candidates, Movies, Signal
from app.records import Floats, Ints


@dataclass(frozen=True)
class ItemToItem(Signal):
    """A subclass has a `fit` for the matrix, and up to four columns, each `over` a horizon."""

    STORED_AS = ("neighbours",)
    SIMILARITY: ClassVar[float]  # what its links count for in a list of similar movies

    neighbours: Neighbours

    def fill(self, history: History, candidates: Candidates, out: Floats) -> None:
        own = history.rows, history.weights, history.lengths
        sum_links(*self._matrix, *own, self._horizons, candidates.places, out)

    def suggest(self, history: History, movies: Movies, totals: Floats) -> None:
        add_strongest_links(*self._matrix, history.rows, history.weights, self._starts, totals)

    def links(self, rows: Ints, candidates: Candidates) -> Floats:
        return self.neighbours.links(rows, candidates.places, len(candidates.rows))

    @cached_property
    def _matrix(self) -> tuple[Ints, Ints, Floats]:
        return self.neighbours.starts, self.neighbours.targets, self.neighbours.weights

    @cached_property
    def _horizons(self) -> Ints:
        return np.array([column.horizon for column in self.COLUMNS], np.int64)

    @cached_property
    def _starts(self) -> Floats:
        """The starting weight of each horizon."""
        starts = [column.start for column in self.COLUMNS]
        return np.bincount(self._horizons, starts, len(Horizon)).astype(np.float32)
