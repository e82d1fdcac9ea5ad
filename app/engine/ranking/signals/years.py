"""A movie's year, beside those of the user's latest movies and the store's newest."""

from dataclasses import dataclass

from app.engine.jit import kernel
from app.engine.ranking.history import History, Horizon
from app.engine.ranking.signals.base import Candidates, Column, Signal
from app.records import Floats, Ints

_UNKNOWN_APART = 10.0  # years


@dataclass(frozen=True)
class Years(Signal):
    NAME = "years"
    MEANING = "How new it is, and how near its year is to those of the user's latest movies"
    IS_PERSONAL = False  # it only ever holds a movie back, so it is never the reason for one
    COLUMNS = (Column("apart", -0.3, 3.0), Column("age", -0.1, 1.0))

    def fill(self, history: History, candidates: Candidates, out: Floats) -> None:
        movies, weights = candidates.movies, history.weights[Horizon.LATELY]
        years = movies.catalogue.years, movies.catalogue.newest_year
        _fill(*years, history.keys, weights, candidates.keys, out)


@kernel
def _fill(
    years: Floats,
    newest: float,
    own: Ints,
    weights: Floats,
    keys: Ints,
    out: Floats,
) -> None:
    total = weight = 0.0
    for at, key in enumerate(own):
        year = years[key]
        if year > 0:
            total, weight = total + year * weights[at], weight + weights[at]
    for place, key in enumerate(keys):
        year = years[key]
        out[0, place] = abs(year - total / weight) if year * weight > 0 else _UNKNOWN_APART
        out[1, place] = max(newest - year, 0) if year > 0 else _UNKNOWN_APART
