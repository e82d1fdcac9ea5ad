"""Scoring a personal list: the blend's odds that each candidate is chosen next."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple, Self

import numpy as np

from app.engine.jit import kernel
from app.engine.linalg import weighted_sum
from app.engine.ranking.history import History
from app.engine.ranking.signals.base import Candidates, Movies
from app.engine.ranking.trends import Counts
from app.engine.serving.candidates import CANDIDATES, cheap_sum, popular_part, shortlist
from app.engine.serving.explain import blend_reasons
from app.engine.serving.predictor import Predictor
from app.engine.serving.profiles import Profiles
from app.engine.serving.query import ListQuery, Scored, Viewer
from app.records import Feedback, Floats, Ints, Mask


class Blended(NamedTuple):
    scored: Scored
    features: Floats  # (columns, candidates); a group has each member's columns in turn


class _Popularity:
    """What follows from the feedback alone, and so outlasts a change to the catalogue."""

    def __init__(self, profiles: Profiles) -> None:
        self._trends, self._feedback = profiles.model.ranker.trends, profiles.feedback
        self._keys, self._rows = profiles.new_items.all_keys, profiles.new_items.all_rows

    def holds_for(self, profiles: Profiles) -> bool:
        return profiles.feedback is self._feedback and profiles.new_items.all_keys is self._keys

    @cached_property
    def counts(self) -> Counts:
        return self._trends.counts(self._feedback, self._keys, self._rows)

    @cached_property
    def part_of_cheap_sum(self) -> Floats:
        return popular_part(self.counts.liked_now)


class Scorer:
    """What it works out for all lists waits for the first, since many snapshots serve none."""

    def __init__(self, predictor: Predictor, earlier: Self | None = None) -> None:
        self._predictor, self._profiles = predictor, predictor.profiles
        self._ranker = predictor.profiles.model.ranker
        self._popularity: _Popularity = (
            earlier._popularity
            if earlier and earlier._popularity.holds_for(self._profiles)
            else _Popularity(self._profiles)
        )

    @cached_property
    def movies(self) -> Movies:
        profiles, new = self._profiles, self._profiles.new_items
        embeddings = self._ranker.embedding, new.embeddings
        return Movies(
            new.all_keys,
            new.all_rows,
            *embeddings,
            profiles.catalogue,
            profiles.descriptions.features,
            self._popularity.counts,
        )

    def history(self, interactions: Feedback, at: int) -> History:
        profiles = self._profiles
        table, bulk = profiles.new_items.all_rows, profiles.feedback.rating_range
        return self._ranker.horizons.history(interactions, table, bulk, at)

    def score(self, viewers: Sequence[Viewer], allowed: Mask, query: ListQuery) -> Blended:
        """The candidates by the blend, and after them as many more as the page needs.

        A group's score is the geometric mean of its members', so that no one of them decides it.
        """
        ranker, movies, popular = self._ranker, self.movies, self._popularity.part_of_cheap_sum
        model, histories = self._profiles.model, [one.history for one in viewers]
        sums, are_linked = zip(
            *[cheap_sum(model, one, movies, popular, allowed) for one in histories], strict=True
        )
        totals = reduce(np.add, sums)
        rows, later_rows = shortlist(totals, movies.keys, allowed, query)
        each = [ranker.features(one.history, self.candidates(one, rows)) for one in viewers]
        weights = reduce(_stacked, map(ranker.weights, histories, are_linked))
        features, keys = reduce(_stacked, each), movies.keys.take(rows)
        odds = _odds(features, weights, len(viewers), ranker.blend.offset)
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


def _stacked(first: Floats, second: Floats) -> Floats:
    return np.concatenate([first, second])


@kernel
def _places(rows: Ints, size: int) -> Ints:
    places = np.zeros(size, np.uint16)
    for place in range(len(rows)):
        places[rows[place]] = place + 1
    return places


@kernel
def _odds(features: Floats, weights: Floats, members: int, offset: float) -> Floats:
    totals = weighted_sum(features, weights)
    odds = np.empty(len(totals), np.float32)
    for place in range(len(odds)):
        odds[place] = np.exp(min(max(totals[place] / members - offset, -60.0), 60.0))
    return odds
