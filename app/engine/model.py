"""A model: everything that is learnt from one snapshot of the ratings."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.matrix import FeedbackMatrix
from app.engine.data.row_table import row_table
from app.engine.jit import for_kernels
from app.engine.ranking.interest import InterestModel
from app.engine.rating.attribute_prior import AttributePrior
from app.engine.rating.choice_prior import ChoicePrior
from app.engine.rating.factors import Factors
from app.engine.rating.fold_in import FoldInPrior
from app.records import Ints


@dataclass(frozen=True)
class Model:
    STORED_AS = (
        "matrix",
        "factors",
        "watching",
        "user_prior",
        "movie_prior",
        "habits",
        "content",
    )

    matrix: FeedbackMatrix
    factors: Factors
    interest: InterestModel
    user_prior: FoldInPrior
    movie_prior: FoldInPrior
    choice_prior: ChoicePrior
    attribute_prior: AttributePrior

    @cached_property
    def movie_table(self) -> Ints:
        """The row of each movie key, for `look_up`."""
        return row_table(self.matrix.movie_keys)


def build_model(matrix: FeedbackMatrix, factors: Factors, catalogue: Catalogue, seed: int) -> Model:
    """Add to a trainer's factors what lists, fold-in and cold starts need."""
    matrix = _retyped(
        matrix, np.int32, np.int32, np.int64, np.int32, np.float32, np.uint32, np.uint8
    )
    users, movies = (_retyped(side, *[np.float32] * 4) for side in (factors.users, factors.movies))
    mean, low, high = float(factors.mean), float(factors.low), float(factors.high)
    user_counts, movie_counts = matrix.user_counts(), matrix.movie_counts()
    entries = [catalogue.get(key) for key in matrix.movie_keys.tolist()]
    interest = InterestModel.fit(matrix, seed)
    return Model(
        matrix=matrix,
        factors=Factors(mean, low, high, users, movies),
        interest=interest,
        user_prior=FoldInPrior.of(users, user_counts, movies, movie_counts),
        movie_prior=FoldInPrior.of(movies, movie_counts, users, user_counts),
        choice_prior=ChoicePrior.fit(matrix, *interest.embedding.arrays, users),
        attribute_prior=AttributePrior.fit(entries, movies, movie_counts),
    )


def _retyped(arrays: Any, *types: type) -> Any:
    named = zip(fields(arrays), types, strict=True)
    return replace(arrays, **{f.name: for_kernels(getattr(arrays, f.name), t) for f, t in named})
