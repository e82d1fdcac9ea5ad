"""Which movies to ask a new user about.

Each question is the one whose answer would tell the most about the well-known movies, given the
questions before it: a greedy A-optimal design under a Gaussian process on the embedding.
"""

from typing import Any

import numpy as np

from app.engine.jit import kernel
from app.engine.linalg import row_norms
from app.records import Floats, Ints

WELL_KNOWN = 200  # the questions are chosen from so many of the best liked
MOST_ANSWERS = 50  # of those that a user has given, the latest so many are allowed for
_NOISE = 0.3  # of an answer, where a movie's own variance is 1
_FAMILIARITY = 0.25  # the exponent of a movie's likes, since an unseen one wastes its question


def questions(vectors: Floats, likes: Floats, answered: Floats, count: int) -> tuple[Ints, Floats]:
    """Up to `count` positions among movies with these embeddings and likes, and falling scores.

    `answered` has the embeddings of the movies of which the user's opinion is known already.
    """
    both = np.concatenate([vectors, answered])
    both /= row_norms(both)[:, None] + np.float32(1e-6)
    weights = (likes + 1) / (likes.sum() + len(likes))
    picks, gains = _choose(both, weights.astype(np.float32), min(count, len(likes)))
    steps = np.float32(0.9999) ** np.arange(len(gains), dtype=np.float32)  # so that none tie
    return picks, np.minimum.accumulate(gains + np.float32(1e-6)) * steps


@kernel
def _choose(vectors: Floats, weights: Floats, count: int) -> tuple[Ints, Floats]:
    covariance = np.empty((len(vectors), len(vectors)), np.float32)
    for row in range(len(vectors)):  # not by BLAS, whose threads would hold up other requests
        for column in range(row + 1):
            product = np.float32(0)
            for k in range(vectors.shape[1]):
                product += vectors[row, k] * vectors[column, k]
            covariance[row, column] = covariance[column, row] = product
    size, is_open = len(weights), np.ones(len(weights), np.bool_)
    picks, gains = np.zeros(count, np.int32), np.full(count, -1, np.float32)
    familiarity = weights ** np.float32(_FAMILIARITY)
    for answered in range(size, len(covariance)):
        _condition(covariance, answered)
    for turn in range(count):
        for movie in range(size):
            explained = np.float32(0)
            for other in range(size):
                explained += weights[other] * covariance[movie, other] * covariance[movie, other]
            gain = explained / (covariance[movie, movie] + _NOISE) * familiarity[movie]
            if is_open[movie] and gain > gains[turn]:
                picks[turn], gains[turn] = movie, gain
        is_open[picks[turn]] = False
        _condition(covariance, np.int64(picks[turn]))
    return picks, gains


@kernel
def _condition(covariance: Floats, asked: Any) -> None:
    """Take away what an answer about one movie explains."""
    own = covariance[asked].copy()
    for row in range(len(own)):
        share = own[row] / (own[asked] + np.float32(_NOISE))
        for column in range(len(own)):
            covariance[row, column] -= share * own[column]
