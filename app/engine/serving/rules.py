"""The first step of a list: which movies it may hold. No later step looks beyond these."""

from collections.abc import Sequence

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.jit import kernel
from app.engine.serving.query import ListQuery
from app.records import Feedback, Ints, Kind, Mask


def allowed_movies(catalogue: Catalogue, query: ListQuery, had: Sequence[Feedback]) -> Mask:
    """By movie key, for a list that is shown to people who have `had` these interactions."""
    allowed = catalogue.visible.copy() if query.filter is None else catalogue.visible & query.filter
    if len(query.genres):
        allowed &= _mask(np.concatenate([*map(catalogue.in_genre, set(query.genres))]), allowed)
    if query.candidates is not None:
        allowed &= _mask(query.candidates, allowed)
    if len(query.exclude):
        allowed[_known(query.exclude, allowed)] = False
    for interactions in had:
        _leave_out(allowed, interactions.movie_keys, interactions.kinds, query.repeat)
    return allowed


@kernel
def is_left_out(kind: int, repeat: bool) -> bool:
    """Whether an interaction of this kind keeps a movie out of that user's lists."""
    return kind == Kind.DISMISS or not (repeat or kind == Kind.VIEW)


@kernel
def _leave_out(allowed: Mask, keys: Ints, kinds: Ints, repeat: bool) -> None:
    for at in range(len(keys)):
        if keys[at] < len(allowed) and is_left_out(kinds[at], repeat):
            allowed[keys[at]] = False


def _mask(keys: Sequence[int] | Ints, like: Mask) -> Mask:
    mask = np.zeros_like(like)
    mask[_known(keys, like)] = True
    return mask


def _known(keys: Sequence[int] | Ints, like: Mask) -> Ints:
    given = np.asarray(keys, np.int64)
    known: Ints = given[given.view(np.uint64) < len(like)]  # which a negative key is not
    return known
