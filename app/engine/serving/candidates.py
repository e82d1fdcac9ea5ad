"""The first step of a list: which movies it may hold."""

from collections.abc import Sequence

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.row_table import look_up, padded
from app.engine.serving.profiles import Profiles
from app.engine.serving.query import ListQuery
from app.records import Ints, Mask


def listable_movies(profiles: Profiles) -> Mask:
    """By key, those with feedback that are not hidden. The last entry is False, for `look_up`."""
    counts, new_items = profiles.feedback.movie_counts(), profiles.new_items
    listable: Mask = padded(profiles.catalogue.visible, len(counts)) & (counts > 0)
    waiting = new_items.waiting
    listable[waiting[look_up(new_items.table, waiting) < 0]] = False
    return listable


def allowed_movies(listable: Mask, catalogue: Catalogue, query: ListQuery) -> Mask:
    """Those of `listable` that pass the query's filters. The result is not to be written to."""
    allowed = listable
    if len(query.genres):
        in_genres = [catalogue.in_genre(genre) for genre in set(query.genres)]
        allowed = allowed & _mask(np.concatenate(in_genres), len(allowed))
    if query.candidates is not None:
        allowed = allowed & _mask(query.candidates, len(allowed))
    if len(query.exclude):
        allowed = allowed & ~_mask(query.exclude, len(allowed))
    return allowed


def _mask(keys: Sequence[int] | Ints, size: int) -> Mask:
    mask = np.zeros(size, bool)
    mask[np.minimum(np.asarray(keys, np.int64), size - 1)] = True
    return mask
