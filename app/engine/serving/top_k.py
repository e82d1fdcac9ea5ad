"""Finding the best movies for one user, by would-watch × would-like."""

from typing import NamedTuple

import numpy as np

from app.engine.jit import kernel
from app.engine.rating.factors import predicted_rating
from app.records import Floats, Ints, Mask

_SOFTNESS = 1e-6
_MARGIN = 1.001  # on each bound, for rounding


class ItemTable(NamedTuple):
    """Movies to choose from. Arrays are by row."""

    keys: Ints  # int32
    biases: Floats
    vectors: Floats
    embeddings: Floats
    lengths: Floats  # of the embeddings
    order: Ints  # int32 rows: the head (the most rated), then the rest by falling length


class Scored(NamedTuple):
    keys: Ints
    scores: Floats
    ratings: Floats

    def take(self, which: Ints) -> "Scored":
        return Scored(self.keys.take(which), self.scores.take(which), self.ratings.take(which))

    def best(self, count: int, id_ranks: Ints) -> "Scored":
        """The highest scores, in order. Ties go to the higher rating, and then the lower id."""
        keys, scores, ratings = self
        return self.take(np.lexsort((id_ranks.take(keys), -ratings, -scores))[:count])


class ScoreParameters(NamedTuple):
    """The numbers that turn a product of vectors into a rating, and that into a liking."""

    offset: float  # the global mean and the user's bias
    low: float
    high: float
    midpoint: float  # the rating at which would-like is a half
    steepness: float


@kernel
def top_k(
    shelf: ItemTable,
    allowed: Mask,
    rated: Ints,
    head: Floats,
    taste: Floats,
    vector: Floats,
    rater: ScoreParameters,
    by_rating: bool,
    count: int,
) -> tuple[Ints, Floats, Floats]:
    """The keys, scores and ratings of the `count` best allowed movies, and of any that tie.

    Those whose keys are in `rated` are passed over. `head` is the user's interest in the first
    movies of `shelf.order`; for any other, it is `taste` · its embedding.

    Exact, yet most movies are never rated: would-like is below 1, so a movie whose would-watch is
    under the bar cannot clear it, and in the tail Cauchy–Schwarz bounds would-watch by length.
    """
    shelf_keys, biases, vectors, embeddings, lengths, order = shelf
    offset, low, high, midpoint, steepness = rater
    size = len(order)
    keys = np.empty(size, np.int32)
    scores, ratings = np.empty(size, np.float32), np.empty(size, np.float32)
    heap = _empty_heap(min(count, size))
    rated_bits = _bit_set(rated, len(allowed))
    reach = 0.0
    for k in range(len(taste)):
        reach += taste[k] * taste[k]
    reach = _MARGIN * np.sqrt(reach)  # the most interest for each unit of an embedding's length
    found, least_interest = 0, -np.inf
    for place in range(size):
        if place < len(head) and head[place] < least_interest:
            continue
        row = place if by_rating else order[place]
        if place >= len(head) and reach * lengths[row] < least_interest:
            break
        key = shelf_keys[row]
        if not allowed[key] or rated_bits[key >> 3] >> (key & 7) & 1:
            continue
        interest = head[place] if place < len(head) else np.float32(0)
        if place >= len(head) and not by_rating:
            for k in range(len(taste)):
                interest += taste[k] * embeddings[row, k]
            if interest < least_interest:
                continue
        rating = predicted_rating(offset, low, high, vector, np.float64(biases[row]), vectors[row])
        ratings[found] = scores[found] = rating
        if not by_rating:
            would_like = 1 / (1 + np.exp(steepness * (midpoint - rating)))
            scores[found] = _would_watch(np.float64(interest)) * would_like
        if scores[found] >= heap[1]:
            _replace_least(heap, scores[found])
            keys[found] = key
            found += 1
            if not by_rating and heap[1] > 0:
                least_interest = _interest_for(heap[1] / _MARGIN)
    kept = 0
    for at in range(found):
        keys[kept], scores[kept], ratings[kept] = keys[at], scores[at], ratings[at]
        kept += scores[at] >= heap[1]
    return keys[:kept], scores[:kept], ratings[:kept]


@kernel
def _would_watch(interest: float) -> float:
    """A smooth max(interest, 0). It stays positive, so liking still orders the unlikely."""
    return float(interest + np.sqrt(interest**2 + _SOFTNESS)) / 2


@kernel
def _interest_for(would_watch: float) -> float:
    """The inverse of `_would_watch`."""
    return would_watch - _SOFTNESS / 4 / would_watch


def top_k_of_scores(scores: Floats, allowed: Mask, count: int) -> Ints:
    """Where the `count` highest allowed scores are, and any that tie."""
    return np.flatnonzero(allowed & (scores >= _bar(scores, allowed, max(count, 1))))


@kernel
def _bar(scores: Floats, allowed: Mask, count: int) -> float:
    heap = _empty_heap(min(count, len(scores)))
    for at in range(len(scores)):
        if scores[at] > heap[1] and allowed[at]:
            _replace_least(heap, scores[at])
    return float(heap[1])


@kernel
def _bit_set(keys: Ints, size: int) -> Ints:
    """A bit for each key below `size`, set for those in `keys`."""
    bits = np.empty((size >> 3) + 1, np.uint8)
    for at in range(len(bits)):
        bits[at] = 0
    for key in keys:
        if key < size:
            bits[key >> 3] |= 1 << (key & 7)
    return bits


@kernel
def _empty_heap(size: int) -> Floats:
    """For the best scores so far. They run from place 1, which holds the least."""
    heap = np.empty(size + 1, np.float32)
    for place in range(len(heap)):
        heap[place] = -np.inf
    return heap


@kernel
def _replace_least(heap: Floats, score: float) -> None:
    place = 1
    while 2 * place < len(heap):
        child = 2 * place
        child += child + 1 < len(heap) and heap[child + 1] < heap[child]
        if heap[child] >= score:
            break
        heap[place], place = heap[child], child
    heap[place] = score
