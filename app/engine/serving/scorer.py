"""The second step of a list: a score and a predicted rating for each candidate."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.engine.jit import kernel
from app.engine.ranking.blend import log_odds
from app.engine.ranking.history import History
from app.engine.ranking.signals.base import Candidates, Movies
from app.engine.rating.drift import Moment
from app.engine.rating.fold_in import FactorRow
from app.engine.serving import candidates
from app.engine.serving.candidates import CANDIDATES
from app.engine.serving.mmr import POOL
from app.engine.serving.predictor import Predictor
from app.engine.serving.query import ListQuery, Scored
from app.engine.top_k import top_k
from app.errors import NoRatings
from app.records import Feedback, Floats, Ints, Mask

_NEVER = np.float32(-np.inf)


class Viewer(NamedTuple):
    """Whom a list is for. A model with no ratings gives them no factors and no moment."""

    history: History
    factors: FactorRow | None
    moment: Moment | None


class Blended(NamedTuple):
    scored: Scored
    skipped: int  # how many movies of earlier pages were left out of it
    features: Floats  # (columns, movies)
    weights: Floats  # (columns,) for this viewer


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
        return Movies(new.all_keys, new.all_rows, *embeddings, profiles.catalogue, counts)

    def history(self, interactions: Feedback, at: int) -> History:
        profiles = self._profiles
        table, bulk = profiles.new_items.all_rows, profiles.feedback.rating_range
        return self._ranker.horizons.history(interactions, table, bulk, at)

    def score(self, viewer: Viewer, query: ListQuery) -> Blended:
        """The candidates by the blend, and after them as many more as the page needs."""
        ranker, history, count = self._ranker, viewer.history, max(query.depth, CANDIDATES)
        popular = self._filtered(self._popular, query)
        rows = candidates.shortlist(ranker, history, self.movies, popular, query.repeat, count)
        if skipped := max(query.offset - POOL, 0):
            rows = np.delete(rows, slice(POOL, query.offset))
        chosen, deviations = self.candidates(viewer, rows)
        features, weights = ranker.features(history, chosen), history.context @ ranker.blend.weights
        scores = _scores(log_odds(features, weights), ranker.blend.offset, skipped)
        scored = Scored(rows, chosen.keys, scores, self._ratings(viewer.moment, deviations, rows))
        return Blended(scored, skipped, features, weights)

    def candidates(self, viewer: Viewer, rows: Ints) -> tuple[Candidates, Floats]:
        """These movies as the signals take them, and their deviations in the rating model."""
        deviations, movies = self._deviations(viewer.factors, rows), self.movies
        liking = deviations / np.float32(self._ranker.horizons.spread)
        places = _places(rows, len(movies.keys))
        return Candidates(movies, rows, movies.keys.take(rows), places, liking), deviations

    def by_rating(self, viewer: Viewer, query: ListQuery) -> Scored:
        """Every movie, with its predicted rating as its score."""
        if viewer.factors is None:
            raise NoRatings("the model has learnt from events alone")
        keys = self._profiles.new_items.all_keys
        rows = np.arange(len(keys), dtype=np.int32)
        ratings = self._ratings(viewer.moment, self._deviations(viewer.factors, rows), rows)
        scores = self._filtered(np.where(self.listable, ratings, _NEVER), query)
        table = self._profiles.new_items.all_rows
        candidates.leave_out(scores, table, viewer.history.interactions, query.repeat)
        return Scored(rows, keys, scores, ratings)

    def for_anyone(self, scores: Floats, query: ListQuery) -> Scored:
        """The best by these scores, which are by movie row, with a typical user's ratings."""
        rating = self._profiles.model.rating
        user = rating.user_prior.typical if rating else None
        moment = Moment(rating.factors.mean + user.bias) if rating and user else None
        if query.sort == "rating":
            return self.by_rating(Viewer(self.history(Feedback.empty(), 0), user, moment), query)
        scores = self._filtered(np.where(self.listable, scores, _NEVER), query).astype(np.float32)
        rows = top_k(scores, query.depth)
        if len(rows):  # with any that tie, since the ratings decide among those
            rows = np.flatnonzero(scores >= scores[rows[-1]]).astype(np.int32)
        ratings = self._ratings(moment, self._deviations(user, rows), rows)
        return Scored(rows, self._profiles.new_items.all_keys[rows], scores[rows], ratings)

    @cached_property
    def listable(self) -> Mask:
        return candidates.listable(self._profiles)

    @cached_property
    def _popular(self) -> Floats:
        return candidates.popular_part(self.movies.counts.liked_now, self.listable)

    def _filtered(self, scores: Floats, query: ListQuery) -> Floats:
        keys, catalogue = self._profiles.new_items.all_keys, self._profiles.catalogue
        passes = candidates.passes_filters(keys, catalogue, query)
        return scores if passes is None else np.where(passes, scores, _NEVER)

    def _deviations(self, user: FactorRow | None, rows: Ints) -> Floats:
        return self._predictor.deviations(user, rows) if user else np.zeros(len(rows), np.float32)

    def _ratings(self, moment: Moment | None, deviations: Floats, rows: Ints) -> Floats:
        return self._predictor.ratings(moment, deviations, rows) if moment else deviations * np.nan


@kernel
def _places(rows: Ints, size: int) -> Ints:
    places = np.zeros(size, np.uint16)
    for place in range(len(rows)):
        places[rows[place]] = place + 1
    return places


@kernel
def _scores(odds: Floats, offset: float, skipped: int) -> Floats:
    """Each candidate's odds of being next. After those, scores only keep the order."""
    scores, least = np.empty(len(odds), np.float32), np.inf
    for place in range(len(odds)):
        if place < CANDIDATES:
            scores[place] = np.exp(min(max(odds[place] - offset, -60.0), 60.0))
            least = min(least, scores[place])
        else:
            scores[place] = least * CANDIDATES / (place + 1 + skipped * (place >= POOL))
    return scores
