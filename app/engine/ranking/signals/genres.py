"""How alike a movie is to the user's own in its genres, by the catalogue as it is now."""

from dataclasses import dataclass

import numpy as np

from app.engine.jit import kernel
from app.engine.ranking.history import History, Horizon
from app.engine.ranking.signals.base import Candidates, Signal, over
from app.records import Floats, Ints

_HORIZONS = np.array([Horizon.LATELY, Horizon.EVER, Horizon.DISLIKED])


@dataclass(frozen=True)
class Genres(Signal):
    NAME = "genres"
    MEANING = "Movies of the genres that the user likes"
    COLUMNS = (
        over(Horizon.LATELY, 0.7, 0.5),
        over(Horizon.EVER, 0.6, 0.5),
        over(Horizon.DISLIKED, -1.0, 0.5),
    )

    def fill(self, history: History, candidates: Candidates, out: Floats) -> None:
        vectors = candidates.movies.catalogue.genre_vectors
        _fill_genres(*vectors, history.keys, history.weights, candidates.keys, out)


@kernel
def _fill_genres(
    starts: Ints,
    genres: Ints,
    values: Floats,
    size: int,
    own: Ints,
    weights: Floats,
    keys: Ints,
    out: Floats,
) -> None:
    """Each candidate's product with the history's summed `GenreVectors`."""
    profile = np.zeros((size, len(_HORIZONS)), np.float32)
    for at, key in enumerate(own):
        if key < len(starts) - 1:
            for i in range(starts[key], starts[key + 1]):
                for column in range(len(_HORIZONS)):
                    profile[genres[i], column] += values[i] * weights[_HORIZONS[column], at]
    for place, key in enumerate(keys):
        if key < len(starts) - 1:
            for i in range(starts[key], starts[key + 1]):
                for column in range(len(_HORIZONS)):
                    out[column, place] += values[i] * profile[genres[i], column]
