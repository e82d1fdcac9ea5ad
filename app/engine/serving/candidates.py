"""Which of the allowed movies are worth scoring: the best by a cheap sum."""

import numpy as np

from app.engine.jit import kernel
from app.engine.ranking.history import History
from app.engine.ranking.ranker import Ranker
from app.engine.ranking.signals.base import Movies
from app.engine.serving.query import ListQuery
from app.engine.top_k import top_k_among
from app.records import Floats, Ints, Mask

CANDIDATES = 150  # so many are scored by the blend; deeper pages go on in the cheap sum's order
_POPULAR_WEIGHT = 0.25  # of the most liked movie in the cheap sum, where the best suggestion has 1


def popular_part(liked_now: Floats) -> Floats:
    """What everyone's cheap sum starts from, by movie row."""
    part: Floats = np.sqrt(liked_now * np.float32(_POPULAR_WEIGHT**2 / (liked_now.max() or 1)))
    return part


def cheap_sum(
    ranker: Ranker, history: History, movies: Movies, popular: Floats, allowed: Mask
) -> Floats:
    """By movie row: what the signals suggest from one history, added to the `popular` part."""
    totals = np.zeros(len(popular), np.float32)
    for signal in ranker.suggesting:
        signal.suggest(history, movies, totals)
    _add_scaled(totals, popular, movies.table, history.interactions.movie_keys, allowed)
    return totals


def shortlist(totals: Floats, keys: Ints, allowed: Mask, query: ListQuery) -> tuple[Ints, Ints]:
    """The rows for the blend to score, and those that follow them as far as the page needs.

    A boost adds its own best to the former, so that it never pushes out a better movie unscored.
    """
    count = max(query.depth, CANDIDATES)
    if query.boost is None:
        rows = top_k_among(totals, count, keys, allowed)
        return rows[:CANDIDATES], rows[CANDIDATES:]
    rows = top_k_among(query.boosted(keys, totals + np.float32(1e-3)), count, keys, allowed)
    first = np.union1d(rows[:CANDIDATES], top_k_among(totals, CANDIDATES, keys, allowed))
    return first, rows[~np.isin(rows, first)]


@kernel
def _add_scaled(totals: Floats, popular: Floats, table: Ints, own: Ints, allowed: Mask) -> None:
    """Scale the best suggestion to 1. The user's `own` movies count only if they are allowed."""
    for key in own:
        if key < len(table) and table[key] >= 0 and not allowed[key]:
            totals[table[key]] = 0
    highest = np.int32(1)  # positive floats sort as their bits do, and that vectorises
    for row in range(len(totals)):
        highest = max(highest, np.float32(totals[row]).view(np.int32))
    unit = np.float32(1) / max(np.int32(highest).view(np.float32), np.float32(1e-3))
    for row in range(len(totals)):
        totals[row] = popular[row] + totals[row] * unit
