"""Scoring a personal list: the blend's odds that each candidate is chosen next."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from app.engine.jit import kernel
from app.engine.linalg import weighted_sum
from app.engine.ranking.history import History
from app.engine.ranking.signals.base import Candidates, Movies
from app.engine.serving.candidates import CANDIDATES, cheap_sum, popular_part, shortlist
from app.engine.serving.explain import blend_reasons
from app.engine.serving.predictor import Predictor
from app.engine.serving.query import ListQuery, Scored, Viewer
from app.records import Feedback, Floats, Ints, Mask


class Blended(NamedTuple):
    scored: Scored
    features: Floats  # (columns, candidates); a group has each member's columns in turn


class Scorer:
    """What it works out for all lists waits for the first, since many snapshots serve none."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._profiles = predictor, predictor.profiles
        self._ranker = predictor.profiles.model.ranker

    @cached_property
    def movies(self) -> Movies:
        profiles, new = self._profiles, self._profiles.new_items
        counts = self._ranker.trends.counts(profiles.feedback, new.all_keys, new.all_rows)
        embeddings = self._ranker.embedding, new.embeddings
        return Movies(
            new.all_keys,
            new.all_rows,
            *embeddings,
            profiles.catalogue,
            profiles.descriptions.features,
            counts,
        )

    def history(self, interactions: Feedback, at: int) -> History:
        profiles = self._profiles
        table, bulk = profiles.new_items.all_rows, profiles.feedback.rating_range
        return self._ranker.horizons.history(interactions, table, bulk, at)

    def score(self, viewers: Sequence[Viewer], allowed: Mask, query: ListQuery) -> Blended:
        """The candidates by the blend, and after them as many more as the page needs.

        A group's score is the geometric mean of its members', so that no one of them decides it.
        """
        ranker, movies, popular = self._ranker, self.movies, self._popular
        sums = (cheap_sum(ranker, one.history, movies, popular, allowed) for one in viewers)
        totals = reduce(np.add, sums)
        rows, later_rows = shortlist(totals, movies.keys, allowed, query)
        each = [ranker.features(one.history, self.candidates(one, rows)) for one in viewers]
        weights = np.concatenate([one.history.context @ ranker.blend.weights for one in viewers])
        features, keys = np.concatenate(each), movies.keys.take(rows)
        odds = _odds(weighted_sum(features, weights), len(viewers), ranker.blend.offset)
        reasons = blend_reasons(features, weights, ranker.is_personal)
        scored = Scored(keys, query.boosted(keys, odds), reasons)
        if len(later_rows):  # their scores only keep the order
            falling = CANDIDATES / (CANDIDATES + 1 + np.arange(len(later_rows), dtype=np.float32))
            is_personal = totals[later_rows] > 2 * len(viewers) * popular[later_rows]
            later = (
                movies.keys[later_rows],
                scored.scores.min() * falling,
                is_personal.view(np.uint8),
            )
            scored = scored.joined(Scored(*later))
        return Blended(scored, features)

    def candidates(self, viewer: Viewer, rows: Ints) -> Candidates:
        """These movies as the signals take them."""
        movies, liking = self.movies, np.zeros(len(rows), np.float32)
        if viewer.factors:
            liking = self._predictor.deviations(viewer.factors, rows)
            liking /= np.float32(self._ranker.horizons.spread)
        places = _places(rows, len(movies.keys))
        return Candidates(movies, rows, movies.keys.take(rows), places, liking)

    @cached_property
    def _popular(self) -> Floats:
        return popular_part(self.movies.counts.liked_now)


@kernel
def _places(rows: Ints, size: int) -> Ints:
    places = np.zeros(size, np.uint16)
    for place in range(len(rows)):
        places[rows[place]] = place + 1
    return places


@kernel
def _odds(totals: Floats, members: int, offset: float) -> Floats:
    odds = np.empty(len(totals), np.float32)
    for place in range(len(odds)):
        odds[place] = np.exp(min(max(totals[place] / members - offset, -60.0), 60.0))
    return odds
