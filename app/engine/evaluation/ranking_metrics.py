"""How good lists are: nDCG (Järvelin and Kekäläinen, 2002), recall and coverage."""

from collections.abc import Iterable, Sequence

import numpy as np

from app.engine.evaluation.report import Lists

TOP = 10


def score_lists(tops: Iterable[Sequence[int]], hits: Sequence[set[int]]) -> Lists:
    """Mean scores of some lists of movie keys, each of which has its own `hits` to find."""
    gains = (1 / np.log2(np.arange(TOP) + 2)).tolist()
    ndcg = recall = 0.0
    listed: set[int] = set()
    for top, wanted in zip(tops, hits, strict=True):
        found = [gain for gain, movie_key in zip(gains, top, strict=False) if movie_key in wanted]
        ndcg += sum(found) / sum(gains[: len(wanted)])
        recall += len(found) / len(wanted)
        listed.update(top)
    count = max(len(hits), 1)
    return Lists(ndcg_at_10=ndcg / count, recall_at_10=recall / count, coverage=len(listed))
