"""Giving a share of a list's places to movies that want feedback."""

import math

import numpy as np

from app.engine.serving.query import ListQuery, Reason, Scored
from app.records import Ints

_GOLDEN_RATIO = 0.6180339887  # the fractional parts of its multiples spread evenly from 0 to 1


def explored(ranked: Scored, drawn: Ints, query: ListQuery) -> Scored:
    """The list up to the end of the page, with `drawn` movies at evenly spaced places.

    Where the spacing starts goes by the seed, so that a share too small for one list holds over
    many. A drawn movie takes the score of the one that it pushes down.
    """
    phase = query.seed * _GOLDEN_RATIO % 1
    keys, new = ranked.keys.tolist(), iter(drawn.tolist())
    picks: dict[int, tuple[int, int]] = {}  # by key: a place in `ranked`, and the reason
    at = 0
    for place in range(query.offset + query.n):
        while at < len(keys) and keys[at] in picks:
            at += 1
        drawn_before = math.floor(place * query.explore + phase)
        is_due = math.floor((place + 1) * query.explore + phase) > drawn_before
        key = None
        if is_due or at == len(keys):
            key = next((one for one in new if one not in picks), None)
        if key is not None:
            picks[key] = at, Reason.EXPLORE
        elif at < len(keys):
            picks[keys[at]] = at, ranked.reasons[at]
        else:
            break
    places, reasons = np.array([*picks.values()], np.int64).reshape(-1, 2).T
    scores = np.append(ranked.scores, np.float32(0))[places]
    return Scored(np.fromiter(picks, np.int32), scores, reasons.astype(np.uint8))
