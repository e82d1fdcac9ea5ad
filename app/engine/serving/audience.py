"""The users who most want one movie, compared with what they want in general."""

from typing import Any

import numpy as np

from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.delta import Layers
from app.engine.data.interactions import collapse
from app.engine.data.user_rows import BaseRows, of_user
from app.engine.jit import kernel
from app.engine.ranking.history import WORTH
from app.engine.serving.rules import is_left_out
from app.engine.top_k import top_k
from app.records import Floats, Ints, Kind

_PRIOR = 10.0  # interactions with nothing like the movie, since a short history proves little


def audience(
    feedback: CurrentFeedback, key: int, likeness: Floats, spread: float, repeat: bool, count: int
) -> tuple[Ints, Floats]:
    """User keys and their scores, best first, given every movie's `likeness` to this one by key.

    A score is a weighted mean, over a user's history, of the squared likeness. A rating weighs by
    how far it is from their own mean, so neither rating much nor rating highly is of any help.
    """
    users, middle = feedback.user_keys(), feedback.rating_range.middle
    scores = _scores(*feedback.rows, users, key, np.square(likeness), spread, middle, repeat)
    best = top_k(scores, count)
    return users[best], scores[best]


@kernel
def _scores(
    base: BaseRows,
    layers: Layers,
    users: Ints,
    key: int,
    likeness: Floats,
    spread: float,
    middle: float,
    repeat: bool,
) -> Floats:
    scores = np.empty(len(users), np.float32)
    for at, user in enumerate(users):
        whole: Any = np.int64(user), np.int64(0), np.int64(1 << 31)
        own = collapse(of_user(base, layers, *whole))
        size = rated = 0
        stars = total = 0.0
        for one in own:
            if one["kind"] == Kind.RATING and one["value"] == one["value"]:
                rated, stars = rated + 1, stars + one["value"]
        for one in own:
            kind, value = one["kind"], one["value"]
            if value != value:  # deleted
                continue
            worth = -1.0 if kind == Kind.DISMISS else WORTH[kind]
            if kind == Kind.RATING:
                worth = min(1 + (value - stars / rated) / spread, 2.0) if value >= middle else -1.0
            is_barred = one["partner"] == key and is_left_out(kind, repeat)
            total += -np.inf if is_barred else worth * likeness[one["partner"]]
            size += 1
        scores[at] = total / (size + _PRIOR) if total > 0 else -np.inf
    return scores
