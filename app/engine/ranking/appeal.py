"""Whom a movie would appeal to, and how widely, by its attributes alone.

A user's log-odds of choosing it are `bias + taste · vector`. The bias foretells the logarithm of
its likes, and the vector its direction in the embedding.
"""

from collections.abc import Sequence

import numpy as np

from app.engine.data.attribute_prior import AttributePrior, Penalties
from app.engine.data.features import Features
from app.engine.data.interactions import WHOLE_LIKE
from app.engine.data.likes import LikeTimes
from app.engine.data.matrix import FeedbackMatrix
from app.engine.jit import kernel
from app.engine.linalg import unit_vector, user_embedding
from app.engine.ranking.embedding import Embedding
from app.engine.ranking.history import History, Horizon
from app.records import Floats, Ints

# The weights of the two parts that made the choices of held-out movies most likely.
TASTE_LENGTH, _POPULARITY = 12.0, 0.5
_PENALTIES = Penalties(8.0, 8.0)
ENOUGH = 12  # ratings and events, from which a movie's attributes no longer stand in for them


def fit_appeal(
    features: Features, interactions: FeedbackMatrix, like_times: LikeTimes, embedding: Embedding
) -> AttributePrior:
    likes = like_times.quarters_since(0) / WHOLE_LIKE
    directions = embedding.vectors / (embedding.lengths[:, None] + 1e-6)
    targets = np.column_stack([_POPULARITY * np.log1p(likes, dtype=np.float32), directions])
    keys, counts = interactions.movie_keys, interactions.movie_counts()
    return AttributePrior.fit(features, keys, targets, counts, _PENALTIES)


@kernel
def fading(counts: Ints) -> Floats:
    """How much attributes count for beside so much feedback: 1, and falling smoothly to 0."""
    left = np.empty(len(counts), np.float32)
    for at in range(len(counts)):
        left[at] = (1 - min(max(counts[at], 0), ENOUGH) / ENOUGH) ** 2
    return left


def taste_of(histories: Sequence[History], embedding: Embedding) -> Floats:
    """The mean of some users' tastes, float32. It is zero for nobody."""
    taste = np.zeros(embedding.vectors.shape[1], np.float32)
    for one in histories:
        weights = one.weights[Horizon.EVER] - one.weights[Horizon.DISLIKED]
        own = unit_vector(user_embedding(*embedding.arrays, one.rows, weights))
        taste += own * np.float32(TASTE_LENGTH / len(histories))
    return taste
