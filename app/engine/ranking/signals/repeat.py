"""What the user has done with the very same movie before: had it, or only looked at it."""

from dataclasses import dataclass

import numpy as np

from app.engine.jit import kernel
from app.engine.ranking.history import History, Horizon
from app.engine.ranking.signals.base import Candidates, Column, Movies, Signal
from app.records import Floats, Ints, Kind


@dataclass(frozen=True)
class Repeat(Signal):
    NAME = "repeat"
    MEANING = "What the user has looked at or had before, how often and how lately"
    COLUMNS = (
        Column("times_had", 1.0, 1.0),
        Column("lately_had", 0.0, 0.1),
        Column("just_had", 0.0, 1.0),
        Column("times_viewed", 0.3, 1.0),
        Column("just_viewed", 0.0, 1.0),
    )

    def fill(self, history: History, candidates: Candidates, out: Floats) -> None:
        own = history.interactions
        columns = own.kinds, own.values, own.times, history.weights[Horizon.EVER]
        _fill(history.positions, history.rows, *columns, candidates.places, out)

    def suggest(self, history: History, movies: Movies, totals: Floats) -> None:
        _suggest(history.rows, history.weights[Horizon.EVER], totals)


@kernel
def _fill(
    positions: Ints,
    rows: Ints,
    kinds: Ints,
    values: Floats,
    times: Ints,
    weights: Floats,
    places: Ints,
    out: Floats,
) -> None:
    for i in range(len(rows)):
        if rows[i] >= 0 and places[rows[i]] and weights[i] > 0:
            place, at = places[rows[i]] - 1, positions[i]
            count = 1.0 if kinds[at] == Kind.RATING else values[at]
            hours = (times[positions[0]] - times[at]) / 3_600
            if kinds[at] == Kind.VIEW:
                out[3, place], out[4, place] = 2 - 1 / count, 1 / (1 + hours)
            else:
                out[0, place], out[1, place] = min(count, 50.0), np.log2(2 + hours) ** -1
                out[2, place] = 1 / (1 + hours)


@kernel
def _suggest(rows: Ints, weights: Floats, totals: Floats) -> None:
    for i in range(len(rows)):
        if rows[i] >= 0:
            totals[rows[i]] += weights[i]
