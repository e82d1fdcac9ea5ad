"""Item-to-item weights among the most chosen movies: EASE (Steck, 2019), aware of sessions.

Two movies that someone rated close together have more in common than two that they rated years
apart. Such pairs are counted apart, and weigh more both in what is regressed and in what it is
regressed on. Where ratings have no times, that count is just the plain one again.
"""

from typing import Self

import numpy as np

from app.engine.jit import kernel
from app.engine.ranking.history import Horizon
from app.engine.ranking.neighbours import Neighbours
from app.engine.ranking.sequences import midranks
from app.engine.ranking.signals.base import Training, over
from app.engine.ranking.signals.item_to_item import ItemToItem
from app.engine.top_k import top_k
from app.records import Floats, Ints

_PENALTY = 250.0
_SESSION = 12.0  # ratings apart at which nearness has fallen to 1/e
_NEAR_TARGET = 0.4
# These two steady noisy counts, so they fade as the head's movies get more ratings than `_SCARCE`.
_NEAR_INPUT = 1.2
_DROPOUT = 0.75  # a further penalty for each of a movie's ratings (Steck, 2020)
_SCARCE = 100
_HEAD_COUNT = 9  # with fewer interactions, a movie gains little from weights of its own
_LEAST_HEAD, _MOST_HEAD = 1_000, 4_000
_WIDTH = 128
_MOST_PAIRS = 4e9  # past this, a sample of the users says as much as all


class Ease(ItemToItem):
    """It covers the *head*, the movies with most feedback, since it inverts a dense matrix."""

    NAME = "ease"
    MEANING = "What the user's movies point to, once what they have in common with all is removed"
    SIMILARITY = 1.0
    COLUMNS = (
        over(Horizon.LAST, 0.05),
        over(Horizon.LATELY, 0.25),
        over(Horizon.RECENT, 0.3),
        over(Horizon.EVER, 0.2),
    )

    @classmethod
    def fit(cls, training: Training) -> Self:
        counts = training.interactions.movie_counts()
        size = np.clip(np.sum(counts >= _HEAD_COUNT), _LEAST_HEAD, _MOST_HEAD)
        head = np.argsort(-counts, kind="stable")[:size]
        weights = _regress(*_count_pairs(training, head))
        np.fill_diagonal(weights, 0)
        strongest = np.array([top_k(np.abs(row), _WIDTH) for row in weights])
        kept = np.take_along_axis(weights, strongest, axis=1)
        return cls(Neighbours.of(head, head[strongest], kept, counts))


def _regress(together: Floats, near: Floats) -> Floats:
    """B = P·T − P·diag(P·T)/diag(P), for P = (G + penalty)⁻¹: least squares, with a zero diagonal.

    Both arguments are overwritten.
    """
    from scipy import linalg

    gram = together
    scarcity = _SCARCE / (_SCARCE + float(gram.diagonal().mean()))
    gram += scarcity * _NEAR_INPUT * float(np.sqrt(gram.sum() / near.sum())) * near
    target = near
    target *= _NEAR_TARGET * float(gram.sum() / near.sum())
    target += (1 - _NEAR_TARGET) * gram
    np.fill_diagonal(gram, gram.diagonal() * (1 + scarcity * _DROPOUT) + _PENALTY)
    inverse = linalg.inv(gram.T, overwrite_a=True, check_finite=False, assume_a="pos")
    weights: Floats = inverse @ target
    inverse *= weights.diagonal() / inverse.diagonal()
    weights -= inverse
    return np.ascontiguousarray(weights)


def _count_pairs(training: Training, head: Ints) -> tuple[Floats, Floats]:
    """How often two head movies were rated by one user, and how often close together."""
    matrix, embedding = training.interactions, training.embedding
    places = np.full(matrix.movies, -1, np.int32)
    places[head] = np.arange(len(head))
    sizes = np.minimum(matrix.user_counts(), len(head))
    step = int(sizes @ sizes / 2 / _MOST_PAIRS) + 1
    nearness = np.exp(-np.arange(10 * _SESSION, dtype=np.float32) / (2 * _SESSION))
    nearness[-1] = 0  # for all that are further apart
    together, near = (np.zeros((len(head), len(head)), np.float32) for _ in range(2))
    for starts in matrix.block_starts():
        counts, block = np.diff(starts), slice(starts[0], starts[-1])
        users = np.repeat(np.arange(len(counts)), counts)
        turns, ties = midranks(users << 32 | matrix.times[block])
        # Ratings made in the same second have no order, so a long run of them is no session.
        confidence = (1 + (ties - 1).astype(np.float32) / (2 * _SESSION)) ** -0.5
        columns = places[matrix.movie_rows[block]]
        used = (columns >= 0) & (users % step == 0)
        users, columns = users[used], columns[used].astype(np.uint16)
        stops = np.bincount(users).cumsum()[users]
        worths = training.weights[block][used]
        weights = np.sqrt(embedding.user_weights(counts))[users] * worths
        entries = columns, stops, weights, turns[used], confidence[used] * worths
        _add_pairs(columns.argsort(kind="stable"), *entries, nearness, together, near)
    for half in together, near:
        half += half.T
        np.fill_diagonal(half, half.diagonal() / 2 + 1e-6)  # never all zero
    return together, near


@kernel
def _add_pairs(
    order: Ints,
    columns: Ints,
    stops: Ints,
    weights: Floats,
    turns: Ints,
    confidence: Floats,
    nearness: Floats,
    together: Floats,
    near: Floats,
) -> None:
    """Pair each rating with itself and the same user's next ones, which end at its stop.

    A pair lands on one side of the diagonal only. `order` goes movie by movie, so that the two
    rows being added to stay in the cache.
    """
    for a in order:
        together_row, near_row = together[columns[a]], near[columns[a]]
        weight, turn, own_confidence = weights[a], turns[a], confidence[a]
        for b in range(np.uint64(a), np.uint64(stops[a])):
            apart = np.uint64(min(abs(turn - turns[b]), len(nearness) - 1))
            together_row[columns[b]] += weight * weights[b]
            near_row[columns[b]] += nearness[apart] * own_confidence * confidence[b]
