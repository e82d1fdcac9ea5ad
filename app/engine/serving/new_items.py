"""Folding in the movies that got their first feedback after the model was trained."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.row_table import look_up, padded, row_table
from app.engine.model import Model
from app.engine.rating.factors import FactorTable
from app.engine.rating.fold_in import FactorRow, solve
from app.engine.serving.descriptions import Descriptions
from app.records import Floats, Ints, Kind

_MOST_RATINGS = 1_000  # an even sample of this many places a movie as well as all would


@dataclass(frozen=True)
class NewItems:
    """Each is folded in from its own feedback and entry alone, so a write redoes only its movie.

    Their rows follow on from the model's own.
    """

    all_keys: Ints  # by row, the model's movies and then these
    all_rows: Ints  # the row of each key
    factors: FactorTable  # all zero in a model with no ratings
    embeddings: Floats
    checksums: Ints  # of what each was made from
    waiting: Ints  # ascending keys of movies whose rows are missing or out of date

    @classmethod
    def none(cls, model: Model) -> Self:
        rank = model.rating.factors.movies.vectors.shape[1] if model.rating else 0
        keys, embeddings = model.matrix.movie_keys, model.ranker.embedding.vectors[:0]
        factors, checksums = FactorTable.zeros(0, rank), np.empty(0, np.int64)
        return cls(keys, model.movie_table, factors, embeddings, checksums, keys[:0])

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
        places = np.maximum(look_up(self.all_rows, keys) - model.matrix.movies, -1)
        held = padded(self.checksums, len(self.checksums) + 1)[places]
        stale, waiting = held != checksums, keys[:0]
        if most is not None and stale.sum() > most:
            due = np.flatnonzero(stale)
            later = np.sort(due[np.argsort(np.isin(keys[due], self.waiting), kind="stable")[most:]])
            waiting, checksums[later], stale[later] = keys[later], held[later], False
            kept = stale | (places >= 0)
            keys, places, checksums, stale = keys[kept], places[kept], checksums[kept], stale[kept]
        if len(self.checksums):
            factors, embeddings = self.factors.take(places), self.embeddings[places]
        else:
            factors = FactorTable.zeros(len(keys), self.factors.vectors.shape[1])
            embeddings = np.zeros((len(keys), self.embeddings.shape[1]), np.float32)
        for place in np.flatnonzero(stale).tolist():
            key = keys.item(place)
            row, embeddings[place] = fold_in_movie(feedback, descriptions, key)
            if row:
                row.store(factors, place)
        all_keys, all_rows = self.all_keys, self.all_rows
        if not np.array_equal(keys, all_keys[model.matrix.movies :]):
            all_keys = np.append(model.matrix.movie_keys, keys)
            all_rows = row_table(all_keys)
        return type(self)(all_keys, all_rows, factors, embeddings, checksums, waiting)


def fold_in_movie(
    feedback: CurrentFeedback, descriptions: Descriptions, key: int
) -> tuple[FactorRow | None, Floats]:
    """A new movie's factors, if the model has any, and its embedding."""
    model = descriptions.model
    own, rating = feedback.of_movie(key), model.rating
    user_rows = feedback.user_rows(own.user_keys)
    is_last = np.diff(own.user_keys, append=-1) != 0  # a dismissal sorts last
    choosers = user_rows[is_last & (own.kinds != Kind.DISMISS)]
    embedding = model.ranker.embedding.place(model.matrix, choosers)
    if rating is None:
        return None, embedding
    rated, prior = np.flatnonzero(own.kinds == Kind.RATING), rating.movie_prior
    some = rated[:: len(rated) // _MOST_RATINGS + 1]
    mean, deviations = descriptions.factors_of(key), own.values[some] - rating.factors.mean
    raters = rating.factors.users, rating.user_prior, user_rows[some]
    parameters = solve(mean, prior, prior.noise, *raters, deviations)
    return FactorRow.of(parameters, prior.noise, prior.variance(len(rated))), embedding
