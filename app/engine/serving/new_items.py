"""Movies that got their first rating after the model was trained."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.row_table import look_up, padded, row_table
from app.engine.linalg import row_norms
from app.engine.model import Model
from app.engine.rating.factors import FactorTable
from app.engine.rating.fold_in import FactorRow, solve
from app.engine.serving.top_k import ItemTable
from app.records import Floats, Ints, Movie

_MOST_RATINGS = 1_000  # an even sample of this many places a movie as well as all would


@dataclass(frozen=True)
class NewItems:
    """Each is folded in from its own ratings and entry alone, so a write redoes only its movie."""

    table: Ints  # the row of each key
    factors: FactorTable
    shelf: ItemTable
    checksums: Ints  # of what each row was made from
    waiting: Ints  # ascending keys of movies whose rows are missing or out of date

    @classmethod
    def none(cls, model: Model) -> Self:
        keys = np.empty(0, np.int32)
        factors = model.factors.movies.take(keys)
        embeddings = model.interest.embedding.vectors[:0]
        return cls._of(keys, factors, embeddings, np.empty(0, np.int64), keys)

    def updated(
        self, model: Model, feedback: CurrentFeedback, catalogue: Catalogue, most: int | None = None
    ) -> Self:
        """Redo no more than `most` movies, beginning with those that were not yet waiting."""
        keys = np.flatnonzero(feedback.new_movie_checksums != 0).astype(np.int32)
        keys = keys[keys < len(catalogue.signatures)]
        checksums = feedback.new_movie_checksums[keys] ^ catalogue.signatures[keys]
        if np.array_equal(checksums, self.checksums) and not len(self.waiting):
            return self
        rows = look_up(self.table, keys)
        held = padded(self.checksums, len(self.checksums) + 1)[rows]
        stale, waiting = held != checksums, keys[:0]
        if most is not None and stale.sum() > most:
            due = np.flatnonzero(stale)
            later = np.sort(due[np.argsort(np.isin(keys[due], self.waiting), kind="stable")[most:]])
            waiting, checksums[later], stale[later] = keys[later], held[later], False
            kept = stale | (rows >= 0)
            keys, rows, checksums, stale = keys[kept], rows[kept], checksums[kept], stale[kept]
        if len(self.checksums):
            factors, embeddings = self.factors.take(rows), self.shelf.embeddings[rows]
        else:  # any rows will do, since all are about to be written
            factors = model.factors.movies.take(rows)
            embeddings = model.interest.embedding.vectors[rows]
        for row in np.flatnonzero(stale).tolist():
            key = keys.item(row)
            profile, embeddings[row] = fold_in_movie(model, feedback, key, catalogue.get(key))
            profile.store(factors, row)
        return self._of(keys, factors, embeddings, checksums, waiting)

    @classmethod
    def _of(
        cls, keys: Ints, factors: FactorTable, embeddings: Floats, checksums: Ints, waiting: Ints
    ) -> Self:
        lengths = row_norms(embeddings)
        order = np.argsort(-lengths).astype(np.int32)
        shelf = ItemTable(keys, factors.biases, factors.vectors, embeddings, lengths, order)
        return cls(row_table(keys), factors, shelf, checksums, waiting)


def fold_in_movie(
    model: Model, feedback: CurrentFeedback, key: int, movie: Movie | None
) -> tuple[FactorRow, Floats]:
    ratings, prior = feedback.of_movie(key), model.movie_prior
    rows = feedback.user_rows(ratings.user_keys)
    some = slice(None, None, len(rows) // _MOST_RATINGS + 1)
    parameters = solve(
        model.attribute_prior.mean(movie),
        prior,
        prior.noise,
        model.factors.users,
        model.user_prior,
        rows[some].copy(),
        ratings.values[some] - model.factors.mean,
    )
    embedding = model.interest.place(model.matrix, rows, ratings.times)
    return FactorRow.of(parameters, prior.noise, prior.variance(len(rows))), embedding
