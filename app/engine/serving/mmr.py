"""Trading score for variety, by maximal marginal relevance (Carbonell and Goldstein, 1998)."""

import numpy as np

from app.records import Floats, Ints

POOL = 200  # only this many of the best are reordered


def diversified(scores: Floats, embeddings: Floats, diversity: float, count: int) -> Ints:
    """The first `count` positions of a new order for a list that is sorted best first.

    Each pick depends only on those before it, so that pages join up. `embeddings` are those of
    the first `POOL` movies.
    """
    pool = scores[:POOL]
    relevance = (1 - diversity) * (pool - pool[-1]) / max(pool[0] - pool[-1], 1e-12)
    directions = embeddings / np.maximum(np.linalg.norm(embeddings, axis=1, keepdims=True), 1e-12)
    redundancy = np.zeros(len(pool), np.float32)
    order = np.arange(min(count, len(scores)))
    for place in range(min(count, len(pool))):
        order[place] = pick = np.argmax(relevance - diversity * redundancy)
        relevance[pick] = -np.inf
        np.maximum(redundancy, np.einsum("mk,k->m", directions, directions[pick]), out=redundancy)
    return order
