"""Folding in the movies that got their first feedback after the model was trained."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.growing_rows import GrowingRows
from app.engine.data.row_table import look_up, padded, row_table
from app.engine.model import Model
from app.engine.rating.factors import FactorTable
from app.engine.rating.fold_in import solve_each
from app.engine.serving.descriptions import Descriptions
from app.records import Floats, Ints, Kind, Mask


@dataclass(frozen=True)
class NewItems:
    """Each is folded in from its own feedback and entry alone, so a write redoes only its movie.

    Their rows follow on from the model's own.
    """

    all_keys: Ints  # by row, the model's movies and then these
    all_rows: Ints  # the row of each key
    tables: GrowingRows  # the columns of `factors`, and then `embeddings`
    checksums: Ints  # of what each was made from
    waiting: Ints  # ascending keys of movies whose rows are missing or out of date

    @classmethod
    def none(cls, model: Model) -> Self:
        rank = model.rating.factors.movies.vectors.shape[1] if model.rating else 0
        keys, embeddings = model.matrix.movie_keys, model.ranker.embedding.vectors[:0]
        tables = GrowingRows([*vars(FactorTable.zeros(0, rank)).values(), embeddings], 0)
        return cls(keys, model.movie_table, tables, np.empty(0, np.int64), keys[:0])

    @cached_property
    def factors(self) -> FactorTable:
        """All zero in a model with no ratings."""
        return FactorTable(*self.tables.arrays[:-1])

    @property
    def embeddings(self) -> Floats:
        return self.tables.arrays[-1]

    def updated(
        self, feedback: CurrentFeedback, descriptions: Descriptions, most: int | None = None
    ) -> Self:
        """Redo no more than `most` movies, beginning with those that were not yet waiting."""
        model, signatures = descriptions.model, descriptions.signatures
        keys = np.flatnonzero(feedback.new_movie_checksums != 0).astype(np.int32)
        keys = keys[keys < len(signatures)]
        checksums = feedback.new_movie_checksums[keys] ^ signatures[keys]
        if np.array_equal(checksums, self.checksums) and not len(self.waiting):
            return self
        # Each movie's row in `tables` or -1, and the checksum that this row was made from or 0.
        places = np.maximum(look_up(self.all_rows, keys) - model.matrix.movies, -1)
        held = padded(self.checksums, len(self.checksums) + 1)[places]
        stale, waiting = held != checksums, keys[:0]
        if most is not None and stale.sum() > most:
            # The movies past the limit keep their old rows for now, or go without one.
            due = np.flatnonzero(stale)
            later = np.sort(due[np.argsort(np.isin(keys[due], self.waiting), kind="stable")[most:]])
            waiting, checksums[later], stale[later] = keys[later], held[later], False
            kept = stale | (places >= 0)
            keys, places, checksums, stale = keys[kept], places[kept], checksums[kept], stale[kept]
        fresh = [array[:0] for array in self.tables.arrays]
        if stale.any():
            factors, embeddings = fold_in_movies(feedback, descriptions, keys[stale])
            fresh = [*vars(factors).values(), embeddings]
        all_keys, all_rows = self.all_keys, self.all_rows
        if not np.array_equal(keys, all_keys[model.matrix.movies :]):
            all_keys = np.append(model.matrix.movie_keys, keys)
            all_rows = row_table(all_keys)
        tables = self._arranged(places, stale, fresh)
        return type(self)(all_keys, all_rows, tables, checksums, waiting)

    def _arranged(self, places: Ints, stale: Mask, fresh: list[np.ndarray]) -> GrowingRows:
        """The rows at `places`, with `fresh` ones where they are stale."""
        tables, kept = self.tables, places[~stale]
        if not stale[: len(kept)].any():
            only_grows = len(kept) == len(tables)
            return (only_grows and tables.extended(fresh)) or tables.compacted(kept, fresh)
        arrays = [array.take(places, axis=0) for array in tables.arrays]
        for array, rows in zip(arrays, fresh, strict=True):
            array[stale] = rows
        return GrowingRows(arrays, len(places))


def fold_in_movies(
    feedback: CurrentFeedback, descriptions: Descriptions, keys: Ints
) -> tuple[FactorTable, Floats]:
    """The factors and embeddings of some new movies, whose keys ascend. None affects another."""
    model = descriptions.model
    own, rating = feedback.of_new_movies(keys), model.rating
    user_rows, edges = feedback.user_rows(own.user_keys), np.append(keys, keys[-1] + 1)
    chose, pairs = (own.kinds != Kind.DISMISS) & (user_rows >= 0), own.pairs()
    chose[:-1] &= pairs[:-1] != pairs[1:]  # only a pair's last counts, and a dismissal sorts last
    starts = own.movie_keys[chose].searchsorted(edges)
    embeddings = model.ranker.embedding.place(model.matrix, starts, user_rows[chose])
    if rating is None:
        return FactorTable.zeros(len(keys), 0), embeddings

    rated, prior = own.kinds == Kind.RATING, rating.movie_prior
    starts = own.movie_keys[rated].searchsorted(edges)
    means = np.array([descriptions.factors_of(key) for key in keys.tolist()])
    raters = rating.factors.users, rating.user_prior, starts, user_rows[rated]
    parameters = solve_each(means, prior, *raters, own.values[rated] - rating.factors.mean)
    factors = FactorTable.zeros(len(keys), means.shape[1] - 1)
    factors.biases[:], factors.vectors[:] = parameters[:, 0], parameters[:, 1:]
    factors.noise[:] = prior.noise
    factors.variance[:] = np.interp(starts[1:] - starts[:-1], prior.counts, prior.variances)
    return factors, embeddings
