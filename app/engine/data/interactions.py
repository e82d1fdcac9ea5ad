"""Interactions: all that one user did with one movie, as a single piece of feedback.

Ranking learns from these and not from each event, so a thousand views by one user are one
interaction. Its kind is the most telling one among the pair's feedback, its value is the rating
or the total count of that kind, and its time is the latest of that kind.
"""

from collections.abc import Iterator

import numpy as np

from app.engine.data.delta import CHANGE, Layer, feedback_of, sorted_layer
from app.engine.data.matrix import FeedbackMatrix
from app.engine.jit import kernel
from app.records import Feedback, Kind

_LEAST_TELLING_FIRST = [
    Kind[name] for name in ["VIEW", "SAVE", "PLAY", "PURCHASE", "LIKE", "RATING", "DISMISS"]
]
_PRECEDENCE = np.argsort(_LEAST_TELLING_FIRST)  # by kind

# Likes are counted in whole quarters, so that their sums are exact in any order.
WHOLE_LIKE = 4
_QUARTERS = np.full(len(Kind), WHOLE_LIKE)
_QUARTERS[[Kind.VIEW, Kind.SAVE, Kind.DISMISS]] = 1, 2, 0


def interactions_of(matrix: FeedbackMatrix) -> FeedbackMatrix:
    """The matrix with one entry for each pair. Its rows are the same."""
    if not matrix.kinds.any():
        return matrix
    return FeedbackMatrix.of(Feedback.join([*interaction_blocks(matrix)]))


def interaction_blocks(matrix: FeedbackMatrix) -> Iterator[Feedback]:
    """The interactions of some users at a time."""
    for block in matrix.blocks():
        yield feedback_of(collapse(sorted_layer(block))) if block.kinds.any() else block


@kernel
def collapse(feedback: Layer) -> Layer:
    """One interaction for each pair of a layer. It is a deletion if all its feedback is."""
    interactions, size = np.empty(len(feedback), CHANGE), 0
    for at in range(len(feedback)):
        one, last = feedback[at], interactions[max(size - 1, 0)]
        is_new_pair = size == 0 or one["partner"] != last["partner"] or one["key"] != last["key"]
        size += is_new_pair
        if is_new_pair or last["value"] != last["value"]:
            interactions[size - 1] = one
            interactions[size - 1]["is_event"] = False
        elif one["value"] == one["value"]:
            if one["kind"] == last["kind"]:
                last["value"], last["time"] = last["value"] + one["value"], one["time"]
            elif _PRECEDENCE[one["kind"]] > _PRECEDENCE[last["kind"]]:
                last["kind"], last["value"], last["time"] = one["kind"], one["value"], one["time"]
    return interactions[:size]


@kernel
def liking(kind: int, value: float, like_threshold: float) -> int:
    """How many quarters of a like an interaction is worth. A NaN value is worth none."""
    least = like_threshold if kind == Kind.RATING else 0
    return _QUARTERS[kind] if value >= least else 0
