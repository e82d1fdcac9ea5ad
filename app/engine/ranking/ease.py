"""Item-to-item weights among the most rated movies: EASE (Steck, 2019), aware of sittings.

Two movies that someone rated close together have more in common than two that they rated years
apart. Such pairs are counted apart, and weigh more both in what is regressed and in what it is
regressed on. Where ratings have no times, that count is just the plain one again.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.data.matrix import RatingMatrix
from app.engine.jit import kernel
from app.engine.ranking.low_rank import Embedding
from app.records import Floats, Ints

_PENALTY = 250.0
_SITTING = 12.0  # ratings apart at which nearness has fallen to 1/e
_NEAR_TARGET = 0.4
# These two steady noisy counts, so they fade as the head's movies get more ratings than `_SCARCE`.
_NEAR_INPUT = 1.2
_DROPOUT = 0.75  # a further penalty for each of a movie's ratings (Steck, 2020)
_SCARCE = 100
_LEAST_WIDTH, _MOST_WIDTH = 128, 256  # surer weights are worth keeping more of
_BASE_RANK = 32  # the head has these weights, so half of the embedding is enough for it
_MOST_PAIRS = 4e9  # past this, a sample of the users says as much as all
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class EaseResidual:
    """What the embedding misses: the head's `i`th adds `weights[i]` to the head's `targets[i]`."""

    STORED_AS = ("targets", "weights", "base_rank")

    targets: Ints  # uint16 (head, width)
    weights: Floats  # float32 (head, width)
    base_rank: int  # how many of the embedding's directions the weights are added to

    @classmethod
    def fit(cls, matrix: RatingMatrix, head: Ints, embedding: Embedding) -> Self:
        """`head` holds movie rows."""
        weights = _regress(*_count_pairs(matrix, head, embedding))
        width = min(max(len(matrix) // len(head), _LEAST_WIDTH), _MOST_WIDTH, len(head))
        vectors = embedding.vectors[head, :_BASE_RANK]
        sources = vectors * embedding.scales[head, None]
        targets, kept = np.empty((len(head), width), np.uint16), []
        for first in range(0, len(head), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            missed = weights[rows] - sources[rows] @ vectors.T
            np.fill_diagonal(missed[:, rows], 0)
            targets[rows] = np.sort(np.argpartition(-np.abs(missed), width - 1)[:, :width])
            kept.append(np.take_along_axis(missed, targets[rows], axis=1))
        return cls(targets, np.concatenate(kept), _BASE_RANK)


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
    return weights


def _count_pairs(matrix: RatingMatrix, head: Ints, embedding: Embedding) -> tuple[Floats, Floats]:
    """How often two head movies were rated by one user, and how often close together."""
    places = np.full(matrix.movies, -1, np.int32)
    places[head] = np.arange(len(head))
    sizes = np.minimum(matrix.user_counts(), len(head))
    step = int(sizes @ sizes / 2 / _MOST_PAIRS) + 1
    nearness = np.exp(-np.arange(10 * _SITTING, dtype=np.float32) / (2 * _SITTING))
    nearness[-1] = 0  # for all that are further apart
    together, near = (np.zeros((len(head), len(head)), np.float32) for _ in range(2))
    for starts in matrix.block_starts():
        counts, block = np.diff(starts), slice(starts[0], starts[-1])
        users = np.repeat(np.arange(len(counts)), counts)
        turns, ties = _turns(users << 32 | matrix.times[block])
        # Ratings made in the same second have no order, so a long run of them is no sitting.
        sureness = (1 + (ties - 1).astype(np.float32) / (2 * _SITTING)) ** -0.5
        columns = places[matrix.movie_rows[block]]
        used = (columns >= 0) & (users % step == 0)
        users, columns = users[used], columns[used].astype(np.uint16)
        stops = np.bincount(users).cumsum()[users]
        ratings = columns, stops, embedding.user_weights(counts)[users], turns[used], sureness[used]
        _add_pairs(columns.argsort(kind="stable"), *ratings, nearness, together, near)
    for half in together, near:
        half += half.T
        np.fill_diagonal(half, half.diagonal() / 2 + 1e-6)  # never all zero
    return together, near


def _turns(moments: Ints) -> tuple[Ints, Ints]:
    """Twice each one's rank, shared evenly among equals, and how many equals it has."""
    _, group, sizes = np.unique(moments, return_inverse=True, return_counts=True)
    return (2 * sizes.cumsum() - sizes).astype(np.int32)[group], sizes[group]


@kernel
def _add_pairs(
    order: Ints,
    columns: Ints,
    stops: Ints,
    weights: Floats,
    turns: Ints,
    sureness: Floats,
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
        weight, turn, sure = weights[a], turns[a], sureness[a]
        for b in range(np.uint64(a), np.uint64(stops[a])):
            apart = np.uint64(min(abs(turn - turns[b]), len(nearness) - 1))
            together_row[columns[b]] += weight
            near_row[columns[b]] += nearness[apart] * sure * sureness[b]
