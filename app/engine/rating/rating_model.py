"""The rating half of a model: a trainer's factors, and what fold-in and cold starts need."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from app.engine.data.attribute_prior import AttributePrior, Penalties
from app.engine.data.features import Features
from app.engine.data.matrix import FeedbackMatrix, RatingMatrix
from app.engine.jit import for_kernels
from app.engine.rating.choice_prior import ChoicePrior, expected_of_movies
from app.engine.rating.drift import Drift
from app.engine.rating.factors import Factors, FactorTable
from app.engine.rating.fold_in import FoldInPrior
from app.records import Floats, Ints, Kind

_PENALTIES = Penalties(5.0, 20.0)  # the words of titles can mislead where ratings are sparse


@dataclass(frozen=True)
class RatingModel:
    STORED_AS = ("factors", "user_prior", "movie_prior", "habits", "content", "drift")

    factors: Factors  # with a row for every user and movie that has feedback, rated or not
    user_prior: FoldInPrior
    movie_prior: FoldInPrior
    choice_prior: ChoicePrior
    attribute_prior: AttributePrior
    drift: Drift

    @classmethod
    def of(
        cls,
        factors: Factors,
        rated: RatingMatrix,
        interactions: FeedbackMatrix,
        embedding: tuple[Floats, Floats],
        features: Features,
    ) -> Self:
        """`factors` has the rows of `rated`. Those with events alone get what their events say."""
        users, movies = _as_float32(factors.users), _as_float32(factors.movies)
        user_counts, movie_counts = rated.user_counts(), rated.movie_counts()
        user_prior = FoldInPrior.of(users, user_counts, movies, movie_counts)
        movie_prior = FoldInPrior.of(movies, movie_counts, users, user_counts)
        user_rows, movie_rows = interactions.rows_of(rated.user_keys, rated.movie_keys)
        is_dismissal = interactions.kinds == Kind.DISMISS
        choices = replace(
            interactions, movie_rows=np.where(is_dismissal, -1, interactions.movie_rows)
        )
        choice_prior = ChoicePrior.fit(choices, *embedding, users, user_rows, user_counts)
        attribute_prior = AttributePrior.fit(
            features, rated.movie_keys, movies.parameters(), movie_counts, _PENALTIES
        )

        if rated.users < interactions.users:
            expected = choice_prior.means(choices, *embedding)
            users = _widened(users, user_rows, expected, user_prior)
        if rated.movies < interactions.movies:
            expected = attribute_prior.parameters(interactions.movie_keys)
            residuals = movies.parameters() - expected[movie_rows]
            expected += expected_of_movies(interactions, embedding[0], residuals, movie_rows)
            movies = _widened(movies, movie_rows, expected, movie_prior)
        whole = Factors(float(factors.mean), float(factors.low), float(factors.high), users, movies)
        return cls(whole, user_prior, movie_prior, choice_prior, attribute_prior, Drift.none())


def _as_float32(table: FactorTable) -> FactorTable:
    return FactorTable(*(for_kernels(getattr(table, f.name), np.float32) for f in fields(table)))


def _widened(table: FactorTable, rows: Ints, expected: Floats, prior: FoldInPrior) -> FactorTable:
    """`table` at these rows, and the `expected` parameters at all the others."""
    noise, variance = np.full(len(expected), prior.noise), np.full(len(expected), prior.variance(0))
    wide = _as_float32(FactorTable(expected[:, 0], expected[:, 1:], noise, variance))
    wide.biases[rows], wide.vectors[rows] = table.biases, table.vectors
    wide.noise[rows], wide.variance[rows] = table.noise, table.variance
    return wide
