"""Ways to hold feedback out."""

import numpy as np

from app.engine.data.matrix import FeedbackMatrix, RatingMatrix
from app.engine.data.recent import time_order
from app.engine.jit import kernel
from app.records import Feedback, Ints, Mask, Ratings


def at_random(count: int, fraction: float, seed: int) -> Mask:
    return np.random.default_rng(seed).random(count) < fraction


def latest(times: Ints, fraction: float) -> Mask:
    """The newest rows. Of two made at the same time, the later row is the newer."""
    is_test = np.ones(len(times), bool)
    is_test[np.argsort(times, kind="stable")[: round(len(times) * (1 - fraction))]] = False
    return is_test


def replay_order(times: Ints, seed: int) -> Ints:
    """Rows by time, and shuffled among those that share one."""
    shuffled = np.random.default_rng(seed).permutation(len(times))
    return shuffled[np.argsort(times[shuffled], kind="stable")]


def for_check(
    matrix: FeedbackMatrix, latest_fraction: float, rating_fraction: float, seed: int
) -> tuple[FeedbackMatrix, Feedback, Feedback]:
    """What a retrain's check learns from, some random ratings, and the latest feedback in order.

    What shares a second is ordered as if at random, so a store with no useful times has a random
    hold-out in place of its latest.
    """
    sample = _orders(matrix.at(np.arange(0, len(matrix), len(matrix) // 100_000 + 1)))
    cut = np.sort(sample)[int(len(sample) * (1 - latest_fraction))]
    random, parts = np.random.default_rng(seed), []
    for block in matrix.blocks():
        is_latest = _orders(block) > cut
        is_held = ~is_latest & (block.kinds == 0) & (random.random(len(block)) < rating_fraction)
        parts.append((~is_latest & ~is_held, block[is_held], block[is_latest]))
    kept, held, later = zip(*parts, strict=True)
    last = Feedback.join(later)
    return matrix.where(np.concatenate(kept)), Feedback.join(held), last[_orders(last).argsort()]


def first(matrix: RatingMatrix, ratings: int) -> RatingMatrix:
    """The first so many ratings, as a matrix of their own."""
    starts = np.minimum(matrix.starts, ratings)
    user_keys = np.repeat(matrix.user_keys, np.diff(starts))
    movie_keys = matrix.movie_keys[matrix.movie_rows[:ratings]]
    values, times = matrix.values[:ratings], matrix.times[:ratings]
    return RatingMatrix.of(Ratings(user_keys, movie_keys, values, times))


def _orders(feedback: Feedback) -> Ints:
    return _time_orders(feedback.times, feedback.pairs())


@kernel
def _time_orders(times: Ints, pairs: Ints) -> Ints:
    for at in range(len(pairs)):
        pairs[at] = time_order(times[at], pairs[at])[0]
    return pairs
