"""Each movie's genres as a sparse vector of length 1, in which rarer genres weigh more (IDF)."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.records import Floats, Ints


class GenreVectors(NamedTuple):
    """In CSR form by movie key. A key past the end has no genre."""

    starts: Ints  # int64
    genres: Ints  # int32
    values: Floats  # float32
    size: int  # the number of genres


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
