"""Which of the allowed movies are worth scoring: the best by a cheap sum."""

import numpy as np

from app.engine.jit import kernel
from app.engine.model import Model
from app.engine.ranking.history import History, Horizon
from app.engine.ranking.signals.base import Movies
from app.engine.serving.query import ListQuery
from app.engine.top_k import first_allowed, top_k_among
from app.records import Floats, Ints, Mask

CANDIDATES = 150  # so many are scored by the blend; deeper pages go on in the cheap sum's order
_POPULAR_WEIGHT = 0.25  # of the most liked movie in the cheap sum, where the best suggestion has 1
_LEAST_SUGGESTION = 1e-3  # less is rounding error
_WELL_KNOWN = 2_000


def popular_part(liked_now: Floats) -> Floats:
    """What everyone's cheap sum starts from, by movie row."""
    part: Floats = np.sqrt(liked_now * np.float32(_POPULAR_WEIGHT**2 / (liked_now.max() or 1)))
    return part


def cheap_sum(
    model: Model, history: History, movies: Movies, popular: Floats, allowed: Mask
) -> tuple[Floats, bool]:
    """By movie row: what one history suggests, added to the `popular` part.

    Also says whether the history has any link to another movie. One that has none, such as a
    history of new titles alone, suggests the well-known movies whose attributes are like its own.
    """
    totals, own = np.zeros(len(popular), np.float32), history.interactions.movie_keys
    for signal in model.ranker.suggesting:
        signal.suggest(history, movies, totals)
    if not (is_linked := _add_scaled(totals, popular, movies.table, own, allowed)):
        keys = first_allowed(model.keys_by_count, allowed, _WELL_KNOWN)
        weights = history.weights[Horizon.RECENT : Horizon.RECENT + 1]
        totals[movies.table[keys]] += movies.features.likeness(history.keys, weights, keys)[0]
    return totals, is_linked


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
def _add_scaled(totals: Floats, popular: Floats, table: Ints, own: Ints, allowed: Mask) -> bool:
    """Scale the best suggestion to 1, and say whether there is one beside the user's `own` movies.

    Those count only if they are allowed.
    """
    rows, kept, count = np.empty(len(own), np.int32), np.empty(len(own), np.float32), 0
    for key in own:
        row = table[min(key, len(table) - 1)]
        if row >= 0:
            rows[count], kept[count], totals[row] = row, totals[row] * allowed[key], 0
            count += 1
    highest = np.int32(1)  # positive floats sort as their bits do, and that vectorises
    for row in range(len(totals)):
        highest = max(highest, np.float32(totals[row]).view(np.int32))
    best = best_other = np.int32(highest).view(np.float32)
    for at in range(count):
        totals[rows[at]], best = kept[at], max(best, kept[at])
    unit = np.float32(1) / max(best, np.float32(_LEAST_SUGGESTION))
    for row in range(len(totals)):
        totals[row] = popular[row] + totals[row] * unit
    return bool(best_other > _LEAST_SUGGESTION)
