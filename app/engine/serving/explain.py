"""The last step of a list: why each pick is there."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.likes import likings
from app.engine.jit import kernel
from app.engine.linalg import weighted_sum
from app.engine.ranking.blend import log_features
from app.engine.ranking.history import History
from app.engine.ranking.ranker import Ranker
from app.engine.ranking.signals.base import Candidates
from app.engine.serving.query import Cause, Reason
from app.records import Floats, Ints

_MOST_CAUSES = 3
_LEAST_STRENGTH = 0.03
_LEAST_PERSONAL_SHARE = 0.5


@kernel
def blend_reasons(features: Floats, weights: Floats, is_personal: Floats) -> Ints:
    """Whether each candidate is there for the user's history, or for being liked by everyone.

    The history must at least double its odds, and bring a fair share of all its log-odds.
    """
    members = len(weights) // len(is_personal)
    own_weights = np.empty_like(weights)
    for column in range(len(weights)):
        own_weights[column] = weights[column] * is_personal[column % len(is_personal)]
    own, whole = weighted_sum(features, own_weights), weighted_sum(features, weights)
    reasons = np.empty(len(own), np.uint8)
    for place in range(len(own)):
        least = max(_LEAST_PERSONAL_SHARE * whole[place], members * np.log(2))
        reasons[place] = Reason.HISTORY.value if own[place] > least else Reason.TRENDING.value
    return reasons


def strongest(each: Iterable[Sequence[Cause]]) -> list[Cause]:
    """Of the causes of one pick for each member of a group."""
    return sorted(chain(*each), key=lambda cause: -cause.strength)[:_MOST_CAUSES]


def causes(
    ranker: Ranker, history: History, picks: Candidates, catalogue: Catalogue, threshold: float
) -> list[list[Cause]]:
    """For each pick, what the user liked or chose without which its score would fall the most."""
    own = history.interactions[history.positions]
    strengths = 1 - np.exp(-_losses(ranker, history, picks))
    strengths[likings(own.kinds, own.values, threshold) == 0] = 0
    strengths[history.rows[:, None] == picks.rows] = 0
    strongest = np.argsort(-strengths, axis=0, kind="stable")[:_MOST_CAUSES].T.tolist()
    keys, kinds, values = own.movie_keys.tolist(), own.kinds.tolist(), own.values.tolist()
    return [
        [
            Cause(catalogue[keys[at]], kinds[at], values[at], strength)
            for at in places
            if (strength := round(strengths.item(at, pick), 3)) >= _LEAST_STRENGTH
        ]
        for pick, places in enumerate(strongest)
    ]


def _losses(ranker: Ranker, history: History, picks: Candidates) -> Floats:
    """How much of each pick's log-odds each interaction brings, (interactions, picks)."""
    losses = np.zeros((len(history.rows), len(picks.rows)), np.float32)
    weights, scales = history.context @ ranker.blend.weights, ranker.blend.scales
    for signal, span in ranker.spans:
        horizons = [column.horizon for column in signal.COLUMNS if column.horizon is not None]
        longest = history.lengths[horizons].max(initial=0)
        if (links := signal.links(history.rows[:longest], picks)) is None:
            continue
        for at, horizon in enumerate(horizons, span.start):
            own = history.weights[horizon, :longest]
            _add_losses(np.ascontiguousarray(links), own, weights[at], scales[at : at + 1], losses)
    return losses


@kernel
def _add_losses(links: Floats, own: Floats, weight: float, scale: Floats, losses: Floats) -> None:
    """Add what a column's sum of `own × links` would lose with each of its terms left out."""
    whole, without = np.zeros((2, 1, links.shape[1]), np.float32)
    for at in range(len(own)):
        for pick in range(links.shape[1]):
            whole[0, pick] += own[at] * links[at, pick]
    logged = whole.copy()
    log_features(logged, scale)
    for at in range(len(own)):
        for pick in range(links.shape[1]):
            without[0, pick] = whole[0, pick] - own[at] * links[at, pick]
        log_features(without, scale)
        for pick in range(links.shape[1]):
            losses[at, pick] += weight * (logged[0, pick] - without[0, pick])
