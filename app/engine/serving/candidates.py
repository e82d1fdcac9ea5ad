"""The first step of a list: which movies it may hold, and which of those are worth scoring."""

from collections.abc import Sequence

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.jit import kernel
from app.engine.ranking.history import History
from app.engine.ranking.ranker import Ranker
from app.engine.ranking.signals.base import Movies
from app.engine.serving.profiles import Profiles
from app.engine.serving.query import ListQuery
from app.engine.top_k import top_k
from app.records import Feedback, Floats, Ints, Kind, Mask

CANDIDATES = 150  # so many are scored by the blend; deeper pages go on in the order of `shortlist`
_POPULAR_WEIGHT = 0.25  # of the most liked movie in the cheap sum, where the best suggestion has 1


def listable(profiles: Profiles) -> Mask:
    """By movie row: those that have feedback and are not hidden."""
    keys = profiles.new_items.all_keys
    found: Mask = profiles.catalogue.visible[keys] & (profiles.feedback.movie_counts()[keys] > 0)
    return found


def passes_filters(keys: Ints, catalogue: Catalogue, query: ListQuery) -> Mask | None:
    """For each of these movies. None stands for all of them, where the query has no filter."""
    masks, size = [], len(catalogue.visible) + 1
    if len(query.genres):
        masks.append(_mask(np.concatenate([*map(catalogue.in_genre, set(query.genres))]), size))
    if query.candidates is not None:
        masks.append(_mask(query.candidates, size))
    if len(query.exclude):
        masks.append(~_mask(query.exclude, size))
    return np.logical_and.reduce(masks)[keys] if masks else None


def popular_part(liked_now: Floats, is_listable: Mask) -> Floats:
    """What everyone's cheap sum starts from, by movie row. It is −∞ where no list may go."""
    scaled = np.sqrt(liked_now * np.float32(_POPULAR_WEIGHT**2 / (liked_now.max() or 1)))
    return np.where(is_listable, scaled, np.float32(-np.inf))


def shortlist(
    ranker: Ranker, history: History, movies: Movies, popular: Floats, repeat: bool, count: int
) -> Ints:
    """The rows of the best `count` movies by a cheap sum of suggestions and popularity."""
    totals = np.zeros(len(popular), np.float32)
    for signal in ranker.suggesting:
        signal.suggest(history, movies, totals)
    own = history.interactions
    return _shortlist(totals, popular, movies.table, own.movie_keys, own.kinds, repeat, count)


def leave_out(scores: Floats, table: Ints, interactions: Feedback, repeat: bool) -> None:
    """Put −∞ in `scores`, by movie row, for what this user's lists may not hold."""
    _leave_out(scores, table, interactions.movie_keys, interactions.kinds, repeat)


@kernel
def _leave_out(scores: Floats, table: Ints, keys: Ints, kinds: Ints, repeat: bool) -> None:
    for at in range(len(keys)):
        row = table[min(keys[at], len(table) - 1)]
        if row >= 0 and (kinds[at] == Kind.DISMISS or not (repeat or kinds[at] == Kind.VIEW)):
            scores[row] = -np.inf


@kernel
def _shortlist(
    totals: Floats, popular: Floats, table: Ints, keys: Ints, kinds: Ints, repeat: bool, count: int
) -> Ints:
    _leave_out(totals, table, keys, kinds, repeat)
    highest = np.int32(1)  # positive floats sort as their bits do, and that vectorises
    for row in range(len(totals)):
        highest = max(highest, np.float32(totals[row]).view(np.int32))
    unit = np.float32(1) / max(np.int32(highest).view(np.float32), np.float32(1e-3))
    for row in range(len(totals)):
        totals[row] = popular[row] + totals[row] * unit
    return top_k(totals, count)


def _mask(keys: Sequence[int] | Ints, size: int) -> Mask:
    mask = np.zeros(size, bool)
    mask[np.minimum(np.asarray(keys, np.int64), size - 1)] = True
    return mask
