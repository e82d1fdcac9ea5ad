"""A model: everything that is learnt from one snapshot of the ratings."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, Self, get_origin, get_type_hints

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.matrix import RatingMatrix
from app.engine.data.row_table import row_table
from app.engine.jit import for_kernels
from app.engine.ranking.interest import InterestModel
from app.engine.ranking.popularity import Likes, liked_threshold
from app.engine.rating.attribute_prior import AttributePrior
from app.engine.rating.choice_prior import ChoicePrior
from app.engine.rating.factors import Factors
from app.engine.rating.fold_in import FoldInPrior
from app.records import Ints


@dataclass(frozen=True)
class Model:
    matrix: RatingMatrix
    factors: Factors
    interest_model: InterestModel
    user_prior: FoldInPrior
    movie_prior: FoldInPrior
    habits: ChoicePrior
    content: AttributePrior
    likes: Likes

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Each field under its path, such as `factors.users.vectors`. Text is JSON in UTF-8."""
        return dict(_flatten(self, ""))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        model: Self = _assemble(cls, "", arrays)
        return model

    def is_finite(self) -> bool:
        floats = (array for array in self.to_arrays().values() if array.dtype.kind == "f")
        return all(
            np.isfinite([array.min(initial=0), array.max(initial=0)]).all() for array in floats
        )

    @cached_property
    def movie_table(self) -> Ints:
        """The row of each movie key, for `look_up`."""
        return row_table(self.matrix.movie_keys)


def build_model(matrix: RatingMatrix, factors: Factors, catalogue: Catalogue, seed: int) -> Model:
    """Add to a trainer's factors what lists, fold-in and cold starts need."""
    matrix = _retyped(matrix, np.int32, np.int32, np.int64, np.int32, np.float32, np.uint32)
    users, movies = (_retyped(side, *[np.float32] * 4) for side in (factors.users, factors.movies))
    mean, low, high = float(factors.mean), float(factors.low), float(factors.high)
    user_counts, movie_counts = matrix.user_counts(), matrix.movie_counts()
    entries = [catalogue.get(key) for key in matrix.movie_keys.tolist()]
    interest_model = InterestModel.fit(matrix, seed)
    return Model(
        matrix=matrix,
        factors=Factors(mean, low, high, users, movies),
        interest_model=interest_model,
        user_prior=FoldInPrior.of(users, user_counts, movies, movie_counts),
        movie_prior=FoldInPrior.of(movies, movie_counts, users, user_counts),
        habits=ChoicePrior.fit(matrix, interest_model.embedding, users),
        content=AttributePrior.fit(entries, movies, movie_counts),
        likes=Likes.of(matrix, liked_threshold(low, high)),
    )


def _retyped(arrays: Any, *types: type) -> Any:
    named = zip(fields(arrays), types, strict=True)
    return replace(arrays, **{f.name: for_kernels(getattr(arrays, f.name), t) for f, t in named})


def _flatten(part: Any, path: str) -> Iterator[tuple[str, np.ndarray]]:
    if is_dataclass(part):
        for field in fields(part):
            yield from _flatten(getattr(part, field.name), f"{path}.{field.name}".lstrip("."))
    elif isinstance(part, tuple):
        yield path, np.frombuffer(json.dumps(part).encode(), np.uint8)
    else:
        yield path, np.asarray(part)


def _assemble(kind: Any, path: str, arrays: Mapping[str, np.ndarray]) -> Any:
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind).items()
        return kind(
            **{name: _assemble(k, f"{path}.{name}".lstrip("."), arrays) for name, k in hints}
        )
    array = arrays[path]
    if get_origin(kind) is tuple:
        return tuple(json.loads(array.tobytes()))
    return float(array) if kind is float else for_kernels(array, array.dtype.type)
