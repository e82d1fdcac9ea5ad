"""What the attributes of every movie say now: as at training, or afresh where they have changed."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from app.engine.data.attribute_prior import Expected
from app.engine.data.catalogue import Catalogue
from app.engine.data.features import CurrentFeatures, SparseRows
from app.engine.data.row_table import look_up_one
from app.engine.model import Model
from app.engine.rating.factors import deviations_of_rows
from app.records import Floats, Ints


@dataclass(frozen=True)
class Descriptions:
    """It holds the movies that are new or were described anew, in rows that follow the model's."""

    model: Model
    signatures: Ints  # the catalogue's, by movie key
    keys: Ints  # ascending
    rows: SparseRows
    appeal: Expected
    factors: Expected

    @classmethod
    def none(cls, model: Model) -> Self:
        return cls(model, np.empty(0, np.int64), np.empty(0, np.int32), *_described(model, []))

    def updated(self, catalogue: Catalogue) -> Self:
        signatures = catalogue.signatures
        if signatures is self.signatures:
            return self
        keys = self.model.features.outdated(signatures)
        is_held = np.isin(keys, self.keys[self.signatures[self.keys] == signatures[self.keys]])
        if is_held.all() and len(keys) == len(self.keys):
            return replace(self, signatures=signatures)
        fresh = _described(self.model, [*map(catalogue.get, keys[~is_held].tolist())])
        order = np.where(
            is_held, self.keys.searchsorted(keys), len(self.keys) - 1 + (~is_held).cumsum()
        )
        tables = (
            _joined(*pair, order)
            for pair in zip((self.rows, self.appeal, self.factors), fresh, strict=True)
        )
        return type(self)(self.model, signatures, keys, *tables)

    @cached_property
    def places(self) -> Ints:
        """The row of each movie key. The last entry is for a movie that is not known."""
        blank = len(self.model.features.signatures)
        places = np.minimum(np.arange(len(self.signatures) + 1, dtype=np.int32), blank)
        places[self.keys], places[-1] = blank + 1 + np.arange(len(self.keys)), blank
        return places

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
        """Likewise, in the rating model."""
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


def _described(model: Model, movies: list[Any]) -> tuple[SparseRows, Expected, Expected]:
    rows = model.features.rows_of(movies)
    appeal = model.appeal.predict(rows)
    return rows, appeal, model.rating.attribute_prior.predict(rows) if model.rating else appeal


def _joined(first: Any, second: Any, order: Ints) -> Any:
    """These rows of two tables that are put end to end."""
    pairs = ((getattr(first, one.name), getattr(second, one.name)) for one in fields(first))
    return type(first)(*(np.concatenate(pair)[order] for pair in pairs))
