"""Each movie's genres as a sparse vector of length 1, in which rarer genres weigh more (IDF)."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.engine.jit import kernel
from app.records import Floats, Ints


class GenreVectors(NamedTuple):
    """In CSR form by movie key. A key past the end has no genre."""

    starts: Ints  # int64
    genres: Ints  # int32
    values: Floats  # float32
    size: int  # the number of genres

    def cosines(self, key: int, others: Ints) -> Floats:
        """Between one movie and each of some others, float32."""
        return _cosines(*self, key, others)


class Genres(dict[str, Ints]):
    """The movie keys in each genre, by its name without case. It is not changed once in use."""

    @cached_property
    def vectors(self) -> GenreVectors:
        members = [self[name] for name in sorted(self)]
        sizes = np.array([len(keys) for keys in members], np.int64)
        keys = np.concatenate([np.empty(0, np.int32), *members])
        order = keys.argsort(kind="stable")
        keys, genres = keys[order], np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[order]
        counts = np.bincount(keys)
        values = np.log1p(np.count_nonzero(counts) / sizes[genres])
        values /= np.sqrt(np.bincount(keys, values**2))[keys]
        starts = np.append(0, counts.cumsum())
        return GenreVectors(starts, genres, values.astype(np.float32), len(sizes))


@kernel
def _cosines(
    starts: Ints, genres: Ints, values: Floats, size: int, key: int, others: Ints
) -> Floats:
    own, cosines = np.zeros(size, np.float32), np.zeros(len(others), np.float32)
    if key < len(starts) - 1:
        for i in range(starts[key], starts[key + 1]):
            own[genres[i]] = values[i]
        for at, other in enumerate(others):
            if other < len(starts) - 1:
                for i in range(starts[other], starts[other + 1]):
                    cosines[at] += own[genres[i]] * values[i]
    return cosines
