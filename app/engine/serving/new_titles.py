"""Movies with little or no feedback, which their attributes speak for until feedback takes over."""

from functools import cached_property

import numpy as np

from app.engine.data.interactions import WHOLE_LIKE
from app.engine.data.row_table import padded
from app.engine.jit import kernel
from app.engine.ranking.appeal import TASTE_LENGTH
from app.engine.serving.candidates import CANDIDATES
from app.engine.serving.profiles import Profiles
from app.engine.serving.query import ListQuery, Reason, Scored
from app.engine.top_k import top_k, with_ties
from app.records import Floats, Ints, Mask

_ENOUGH = 12  # ratings and events, from which a movie's attributes no longer stand in for them
_MOST_DRAWN = 1_000  # to explore


class NewTitles:
    """Its arrays are by movie key, and each waits for the first list that needs it."""

    def __init__(self, profiles: Profiles) -> None:
        self._profiles, self._descriptions = profiles, profiles.descriptions

    def beside(self, blended: Scored, taste: Floats, allowed: Mask, query: ListQuery) -> Scored:
        """Those that may reach the page of a list with these `blended` scores.

        Their odds are put on the blend's scale by comparing the two on the blend's candidates.
        """
        known = blended.keys[:CANDIDATES]
        odds = query.boosted(known, np.exp(self._descriptions.log_odds(taste, known)))
        unit = blended.scores[:CANDIDATES].sum() / odds.sum() if len(known) else np.float32(1e-3)
        best = top_k(blended.scores, query.depth)
        bar = blended.scores[best[-1]] if len(best) == query.depth else 0
        most_boost = 1 if query.boost is None else max(query.boost_by, 1)
        keys = _keys_where(allowed & (self._most_odds > bar / unit / most_boost))
        odds = np.exp(self._descriptions.log_odds(taste, keys)) * self._standing.take(keys)
        scored = Scored.of(keys, query.boosted(keys, odds * unit), Reason.CONTENT)
        return scored.take(with_ties(scored.scores, top_k(scored.scores, query.depth)))

    def nearest(self, taste: Floats, allowed: Mask, count: int) -> Ints:
        """The keys of those that would appeal the most to this taste."""
        keys = _keys_where(allowed & (self.newness > 0))
        return keys.take(top_k(self._descriptions.log_odds(taste, keys), count))

    def drawn(self, taste: Floats, allowed: Mask, seed: int) -> Ints:
        """Keys in the order to explore them: at random, but by promise and want of feedback."""
        priorities = _priorities(self.counts, allowed, seed)
        keys = top_k(priorities, _MOST_DRAWN)
        promise = np.exp(self._descriptions.log_odds(taste, keys) / 2)
        return keys.take(top_k(priorities.take(keys) * promise, len(keys)))

    @cached_property
    def counts(self) -> Ints:
        return self._by_key(self._profiles.feedback.movie_counts())

    @cached_property
    def has_feedback(self) -> Mask:
        return self.counts > 0

    @cached_property
    def newness(self) -> Floats:
        """1 for a movie of whose feedback the model knows nothing, and falling smoothly to 0."""
        return _fading(np.minimum(self._trained_counts, self.counts))

    @cached_property
    def _trained_counts(self) -> Ints:
        return self._by_key(self._profiles.model.counts_by_key)

    @cached_property
    def _standing(self) -> Floats:
        """What the attributes' odds are multiplied by.

        Until a retrain, the blend knows little of a new movie, however well it is received. So
        meanwhile its likes raise its standing, and only poor feedback lowers it.
        """
        quarters = self._by_key(self._profiles.feedback.likes)
        fresh_likes = np.maximum(quarters // WHOLE_LIKE - self._trained_counts, 0)
        left = np.minimum(self.newness, _fading(np.maximum(self.counts - quarters, 0)))
        standing: Floats = left * np.sqrt(np.sqrt(1 + fresh_likes, dtype=np.float32))
        return standing

    @cached_property
    def _most_odds(self) -> Floats:
        """What no taste could better, by Cauchy–Schwarz and with room for rounding."""
        tables = self._profiles.model.appeal.expected, self._descriptions.appeal
        bounds = np.concatenate([one.biases + TASTE_LENGTH * one.lengths for one in tables])
        own = bounds.take(self._descriptions.places[:-1])
        most: Floats = np.exp(own + np.float32(0.01)) * self._standing
        return most

    def _by_key(self, counts: Ints) -> Ints:
        return padded(counts, len(self._profiles.catalogue.visible))


def _keys_where(mask: Mask) -> Ints:
    return mask.nonzero()[0].astype(np.int32)


def _fading(counts: Ints) -> Floats:
    return np.square(np.maximum(1 - counts.astype(np.float32) / _ENOUGH, 0))


@kernel
def _priorities(counts: Ints, allowed: Mask, seed: int) -> Floats:
    """Each movie's want of feedback over a random share, as in priority sampling (Duffield, Lund
    and Thorup, 2007). The share depends on the movie and the seed alone.
    """
    priorities, salt = np.empty(len(counts), np.float32), np.uint32(seed * 0x9E3779B1)
    for key in range(len(counts)):
        bits = np.uint32((np.uint32(key) ^ salt) * np.uint32(0x85EBCA6B))
        bits = np.uint32((bits ^ bits >> np.uint32(15)) * np.uint32(0xC2B2AE35))
        share = np.float32(np.int32(bits >> np.uint32(8)) + np.int32(1)) / np.float32(2**24)
        count = np.float32(counts[key]) + np.float32(0.1)
        is_new = allowed[key] & (counts[key] < _ENOUGH)
        priorities[key] = np.float32(1) / (count * count * share) if is_new else -np.inf
    return priorities
