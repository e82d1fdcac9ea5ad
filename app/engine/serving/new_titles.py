"""Movies with little or no feedback, which their attributes speak for until feedback takes over."""

from functools import cached_property

import numpy as np

from app.engine.data.interactions import WHOLE_LIKE
from app.engine.data.row_table import look_up, padded
from app.engine.jit import kernel
from app.engine.ranking.appeal import ENOUGH, fading
from app.engine.serving.candidates import CANDIDATES
from app.engine.serving.profiles import Profiles
from app.engine.serving.query import ListQuery, Reason, Scored
from app.engine.top_k import first_allowed, top_k, with_ties
from app.records import Floats, Ints, Mask

_MOST_SCORED = 1_500  # of the most promising at training, and as many of the latest added since
_MOST_DRAWN = 300  # to explore


class NewTitles:
    def __init__(self, profiles: Profiles) -> None:
        self._profiles, self._descriptions = profiles, profiles.descriptions

    def beside(self, blended: Scored, taste: Floats, allowed: Mask, query: ListQuery) -> Scored:
        """Those that may reach the page of a list with these `blended` scores.

        Their odds are put on the blend's scale by comparing the two on the blend's candidates.
        """
        known = blended.keys[:CANDIDATES]
        odds = query.boosted(known, np.exp(self._descriptions.log_odds(taste, known)))
        unit = blended.scores[:CANDIDATES].sum() / odds.sum() if len(known) else np.float32(1e-3)
        keys = self._promising(
            allowed, len(query.candidates) if query.candidates is not None else 0
        )
        if query.boost is not None:
            keys = np.union1d(keys, self._promising(allowed & query.boost))
        odds = np.exp(self._descriptions.log_odds(taste, keys)) * self._standing(keys)
        scored = Scored.of(keys, query.boosted(keys, odds * unit), Reason.CONTENT)
        best = with_ties(scored.scores, top_k(scored.scores, query.depth))
        return scored.take(best[scored.scores.take(best) > 0])

    def nearest(self, taste: Floats, allowed: Mask, count: int) -> Ints:
        """The keys of those that would appeal the most to this taste."""
        keys = self._promising(allowed)
        return keys.take(top_k(self._descriptions.log_odds(taste, keys), count))

    def drawn(self, taste: Floats, allowed: Mask, seed: int) -> Ints:
        """Keys in the order to explore them: at random, but by promise and want of feedback."""
        priorities = _priorities(self.counts, allowed, seed)
        keys = top_k(priorities, _MOST_DRAWN)
        promise = np.exp(self._descriptions.log_odds(taste, keys) / 2)
        return keys.take(top_k(priorities.take(keys) * promise, len(keys)))

    def newness(self, keys: Ints) -> Floats:
        """1 for a movie of whose feedback the model knows nothing, and falling smoothly to 0."""
        trained = self._profiles.model.counts_by_key.take(keys, mode="clip")
        return fading(np.minimum(trained, self.counts.take(keys)))

    @cached_property
    def counts(self) -> Ints:
        """The feedback of each movie of the catalogue, by key."""
        return padded(self._profiles.feedback.movie_counts(), len(self._profiles.catalogue.visible))

    @cached_property
    def has_feedback(self) -> Mask:
        return self.counts > 0

    def _promising(self, allowed: Mask, at_least: int = 0) -> Ints:
        """The keys that are worth scoring for each user."""
        model, count = self._profiles.model, max(_MOST_SCORED, at_least)
        added = np.arange(len(model.features.signatures), len(allowed), dtype=np.int32)[::-1].copy()
        orders = model.new_titles_by_promise, added
        return np.concatenate([first_allowed(keys, allowed, count) for keys in orders])

    def _standing(self, keys: Ints) -> Floats:
        """What the attributes' odds are multiplied by.

        Until a retrain, the blend knows little of a new movie, however well it is received. So
        meanwhile its likes raise its standing, and only poor feedback lowers it.
        """
        quarters = look_up(self._profiles.feedback.likes, keys)
        fresh = quarters // WHOLE_LIKE - look_up(self._profiles.model.counts_by_key, keys)
        left = np.minimum(self.newness(keys), fading(self.counts.take(keys) - quarters))
        standing: Floats = left * np.sqrt(np.sqrt(1 + np.maximum(fresh, 0), dtype=np.float32))
        return standing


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
        priority = np.float32(1) / (count * count * share)
        priorities[key] = priority if allowed[key] & (counts[key] < ENOUGH) else np.float32(-np.inf)
    return priorities
