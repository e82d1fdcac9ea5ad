"""What the attributes of every movie say now: as at training, or afresh where they have changed."""

from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from app.engine.data.attribute_prior import Expected
from app.engine.data.catalogue import Catalogue
from app.engine.data.features import CurrentFeatures, SparseRows
from app.engine.data.growing_rows import GrowingRows
from app.engine.data.row_table import look_up_one, padded
from app.engine.model import Model
from app.engine.rating.factors import deviations_of_rows
from app.records import Floats, Ints, Movie


class Descriptions:
    """Immutable. Movies that are new or were described anew have rows that follow the model's.

    A change adds a row and leaves the old one unused, so it costs the same however many there are.
    """

    def __init__(self, model: Model, signatures: Ints, places: Ints, held: GrowingRows) -> None:
        self.model, self._held = model, held
        self.signatures = signatures  # the catalogue's, by movie key
        self.places = places  # the row of each key, and last that of a movie that is not known
        columns, values, *expected = held.arrays
        self.rows = SparseRows(columns, values)
        self.appeal, self.factors = Expected(*expected[:2]), Expected(*expected[2:])

    @classmethod
    def none(cls, model: Model) -> Self:
        signatures = model.features.signatures
        places = np.arange(len(signatures) + 1, dtype=np.int32)
        return cls(model, signatures, places, GrowingRows(_described(model, []), 0))

    def updated(self, catalogue: Catalogue) -> Self:
        signatures, before, places = catalogue.signatures, self.signatures, self.places
        if signatures is before:
            return self
        # The model's last row, which describes nothing. The rows in `_held` come after it.
        blank = len(self.model.features.signatures)
        if len(signatures) != len(before):
            before = padded(before, len(signatures))
            places = padded(places, len(signatures) + 1)
            places[min(len(self.signatures), len(signatures)) :] = blank
        changed = np.flatnonzero(signatures != before)
        outdated = self.model.features.outdated(changed, signatures)
        if places is self.places and not len(outdated) and (places[changed] <= blank).all():
            same = copy(self)  # as after a change of price
            same.signatures = signatures
            return same
        places = places.copy()
        places[changed] = np.minimum(changed, blank)
        fresh = _described(self.model, [*map(catalogue.get, outdated.tolist())])
        if (held := self._held.extended(fresh)) is None:  # it is full, so drop the unused rows
            kept = np.flatnonzero(places > blank)
            held = self._held.compacted(places[kept] - blank - 1, fresh)
            places[kept] = blank + 1 + np.arange(len(kept))
        places[outdated] = blank + 1 + np.arange(len(held) - len(outdated), len(held))
        return type(self)(self.model, signatures, places, held)

    @cached_property
    def features(self) -> CurrentFeatures:
        trained, terms = self.model.features.rows, len(self.model.features.terms)
        tables = trained.columns, trained.values, self.rows.columns, self.rows.values
        return CurrentFeatures(self.places, *tables, terms)

    def log_odds(self, taste: Floats, keys: Ints) -> Floats:
        """That someone with this taste would choose each of these movies, but for a constant."""
        return self._products(taste, self.model.appeal.expected, self.appeal, keys)

    def deviations(self, user: Floats, keys: Ints) -> Floats:
        """Movie bias + user · movie in the rating model, for movies that have no feedback."""
        return self._products(user, self._trained_factors, self.factors, keys)

    def appeal_of(self, key: int) -> Floats:
        """One movie's bias and then its vector."""
        return self._parameters(self.model.appeal.expected, self.appeal, key)

    def factors_of(self, key: int) -> Floats:
        """One movie's bias and then its vector, in the rating model."""
        return self._parameters(self._trained_factors, self.factors, key)

    @property
    def _trained_factors(self) -> Expected:
        assert self.model.rating
        return self.model.rating.attribute_prior.expected

    def _products(self, vector: Floats, trained: Expected, more: Expected, keys: Ints) -> Floats:
        tables = trained.biases, trained.vectors, more.biases, more.vectors
        return deviations_of_rows(vector, *tables, self.places.take(keys))

    def _parameters(self, trained: Expected, more: Expected, key: int) -> Floats:
        row, table = look_up_one(self.places, key), trained  # the blank row is the last
        if row >= len(trained.biases):
            row, table = row - len(trained.biases), more
        return np.append(table.biases[row], table.vectors[row]).astype(np.float64)


def _described(model: Model, movies: list[Movie | None]) -> list[np.ndarray]:
    """The arrays of their features, their appeal and their factors."""
    rows = model.features.rows_of(movies)
    appeal = model.appeal.predict(rows)
    factors = model.rating.attribute_prior.predict(rows) if model.rating else appeal
    expected = appeal.biases, appeal.vectors, factors.biases, factors.vectors
    return [rows.columns, rows.values, *expected]
