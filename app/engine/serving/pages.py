"""From scores to a page: fill up, put in order, vary, explore, and say why."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from app.engine.data.row_table import look_up
from app.engine.ranking.appeal import taste_of
from app.engine.ranking.signals.low_rank import vectors_at
from app.engine.serving.explore import explored
from app.engine.serving.mmr import POOL, diversified
from app.engine.serving.new_titles import NewTitles
from app.engine.serving.predictor import Predictor
from app.engine.serving.query import Item, Listing, ListQuery, Reason, Scored, Viewer
from app.engine.serving.rules import allowed_movies
from app.engine.top_k import top_k, with_ties
from app.errors import NoRatings
from app.records import Floats, Ints, Mask

_DISLIKE = 0.5  # standard deviations below a member's usual rating, which no group is offered


class Page:
    """One request for a list: for a user, for a group, or with no viewers for anyone."""

    def __init__(
        self,
        predictor: Predictor,
        new_titles: NewTitles,
        viewers: Sequence[Viewer],
        query: ListQuery,
    ) -> None:
        self._predictor, self._profiles = predictor, predictor.profiles
        self._new_titles, self.viewers, self.query = new_titles, viewers, query
        had = [one.history.interactions for one in viewers]
        self._explorable = allowed_movies(self._profiles.catalogue, query, had)
        if len(viewers) > 1:
            self._leave_out_dislikes()
        self.with_feedback: Mask = self._explorable & new_titles.has_feedback
        self.allowed = self._explorable if query.fallback else self.with_feedback

    def taste(self) -> Floats:
        return taste_of(
            [one.history for one in self.viewers], self._profiles.model.ranker.embedding
        )

    def by_rating(self) -> Scored:
        """Every allowed movie, with its predicted rating as its score."""
        if not self._profiles.model.rating:
            raise NoRatings("the model has learnt from events alone")
        every = self._others(
            np.empty(0, np.int32), Reason.HISTORY if self.viewers else Reason.TRENDING
        )
        return every._replace(scores=self.query.boosted(every.keys, self._ratings(every.keys)))

    def listing(self, source: str, scored: Scored) -> Listing:
        query, catalogue = self.query, self._profiles.catalogue
        ranked = self._in_order(scored)
        if query.diversity and len(ranked.keys):
            ranked = self._varied(ranked)
        if query.boost is not None and query.boost_by > 1:
            ranked.reasons[query.boost.take(ranked.keys)] = Reason.BOOST
        if query.explore:
            drawn = self._new_titles.drawn(self.taste(), self._explorable, query.seed)
            ranked = explored(ranked, drawn, query)
        keys, scores, reasons = (
            ranked.take(np.arange(query.offset, len(ranked.keys))) if query.offset else ranked
        )
        movies = map(catalogue.__getitem__, keys.tolist())
        items = list(map(Item, movies, scores, self._ratings(keys), reasons.tolist()))
        if len(items) == query.n or query.explore:
            return Listing(source, items)
        return Listing(source, items, int(np.count_nonzero(self._explorable ^ self.allowed)))

    def _in_order(self, scored: Scored) -> Scored:
        """The best, as far as the page goes. Ties go by rating, then by likes, and then by id.

        If too few have a score, every other allowed movie joins them with a score of 0.
        """
        depth = self.query.depth
        top = top_k(scored.scores, depth + 1)
        best = scored.scores.take(top).tolist()
        if len(best) < depth or best[depth - 1] <= 0:
            scored = scored.joined(self._others(scored.keys, Reason.TRENDING))
            best = scored.scores.take(top := top_k(scored.scores, depth + 1)).tolist()
        if len(set(best)) < len(best):
            tied = with_ties(scored.scores, top)
            keys, scores, _ = scored.take(tied)
            id_ranks = self._profiles.catalogue.id_ranks[keys]
            likes = look_up(self._profiles.feedback.likes, keys)
            top = tied[np.lexsort((id_ranks, -likes, -self._ratings(keys), -scores))]
        return scored.take(top[:depth])

    def _others(self, keys: Ints, reason: Reason) -> Scored:
        """The allowed movies other than these, with scores of 0."""
        is_other = self.allowed.copy()
        is_other[keys] = False
        others = is_other.nonzero()[0].astype(np.int32)
        reasons = np.where(self.with_feedback[others], reason, Reason.CONTENT).astype(np.uint8)
        return Scored(others, np.zeros(len(others), np.float32), reasons)

    def _varied(self, ranked: Scored) -> Scored:
        query, new = self.query, self._profiles.new_items
        rows = look_up(new.all_rows, ranked.keys[:POOL])
        embeddings = vectors_at(self._profiles.model.ranker.embedding.vectors, rows, new.embeddings)
        for at in np.flatnonzero(rows < 0).tolist():
            embeddings[at] = self._profiles.descriptions.appeal_of(ranked.keys.item(at))[1:]
        stop = query.offset + query.n
        return ranked.take(diversified(ranked.scores, embeddings, query.diversity, stop))

    def _ratings(self, keys: Ints) -> Floats:
        """The lowest that is predicted for any viewer, or that for a typical user."""
        if not self._profiles.model.rating:
            return np.full(len(keys), np.nan, np.float32)
        people = [(one.factors, one.moment) for one in self.viewers] or [self._predictor.typical]
        return reduce(np.minimum, (self._predictor.ratings(*one, keys) for one in people))

    def _leave_out_dislikes(self) -> None:
        profiles, keys = self._profiles, self._explorable.nonzero()[0].astype(np.int32)
        margin = _DISLIKE * profiles.model.ranker.horizons.spread
        for _, factors, moment, _ in self.viewers:
            if factors and moment:
                least = max(profiles.feedback.rating_range.middle, moment.offset - margin)
                is_disliked = self._predictor.ratings(factors, moment, keys) < least
                self._explorable[keys[is_disliked]] = False
