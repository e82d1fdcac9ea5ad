"""Lists of movies: for a user, for a visitor, like a movie, and the best liked.

A personal list is made in steps: candidates, score, top-k, rerank, explain.
"""

from collections.abc import Iterator
from typing import Self

import numpy as np

from app.engine.data.activity import ABSENCE_SECONDS
from app.engine.data.catalogue import Catalogue
from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.delta import feedback_of, layer_of
from app.engine.data.interactions import WHOLE_LIKE, collapse
from app.engine.data.row_table import look_up, look_up_one
from app.engine.model import Model
from app.engine.ranking.history import History
from app.engine.ranking.signals.low_rank import vectors_at
from app.engine.serving import explain, similar_items
from app.engine.serving.mmr import POOL, diversified
from app.engine.serving.new_items import fold_in_movie
from app.engine.serving.new_users import fold_in_user
from app.engine.serving.predictor import Predictor
from app.engine.serving.profiles import CONTENT, FOLD_IN, POPULAR, Profiles, User
from app.engine.serving.query import (
    ALIKE,
    HISTORY,
    TRENDING,
    Item,
    Listing,
    ListQuery,
    Scored,
    TopLists,
)
from app.engine.serving.scorer import Scorer, Viewer
from app.errors import UnknownMovie
from app.records import Feedback, Floats, Ints


class Recommender:
    """Everything that one model answers, as of some feedback and catalogue. It is immutable."""

    def __init__(self, profiles: Profiles) -> None:
        self.model, self.feedback = profiles.model, profiles.feedback
        self.profiles, self.catalogue = profiles, profiles.catalogue
        self.predictor = Predictor(profiles)
        self.scorer = Scorer(self.predictor)

    @classmethod
    def of(cls, model: Model, feedback: CurrentFeedback | None, catalogue: Catalogue) -> Self:
        """`feedback` must have grown from the model's matrix; None is that matrix alone."""
        current = CurrentFeedback(model.matrix) if feedback is None else feedback
        return cls(Profiles(model, current, catalogue))

    def updated(
        self, feedback: CurrentFeedback, catalogue: Catalogue, most: int | None = None
    ) -> Self:
        """The same model with other feedback and movies. Only what they touch is redone.

        With `most`, only so many new movies are placed; the rest join the lists in later updates.
        """
        return type(self)(Profiles(self.model, feedback, catalogue, self.profiles, most))

    @property
    def is_behind(self) -> bool:
        return len(self.profiles.new_items.waiting) > 0

    def recommend(self, user_key: int, query: ListQuery) -> Listing:
        user = self.profiles.user(user_key, query.fallback)
        if user.source is POPULAR:
            return self.liked_now(query)
        return Listing(user.source, self._personal(self._viewer(user_key, user, query.at), query))

    def recommend_for(self, given: Feedback, query: ListQuery) -> Listing:
        """For a visitor, as for a new user with this feedback. Movie keys of -1 are passed over."""
        own = layer_of(given[given.movie_keys >= 0])
        feedback = feedback_of(own)
        if not look_up(self.feedback.movie_counts(), feedback.movie_keys).any():
            if query.fallback:
                return self.liked_now(query)
            raise UnknownMovie("none of these movies has feedback")
        user = fold_in_user(self.model, -1, feedback) if self.model.rating else None
        moment = self.predictor.moment(user, feedback, query.at) if user else None
        viewer = Viewer(self.scorer.history(feedback_of(collapse(own)), query.at), user, moment)
        return Listing(FOLD_IN, self._personal(viewer, query))

    def liked_now(self, query: ListQuery) -> Listing:
        """The list for someone of whom nothing is known."""
        scores = self.scorer.movies.counts.liked_now
        return Listing(POPULAR, self._impersonal(scores, query, TRENDING))

    def popular(self, query: ListQuery, since: int | None = None) -> Listing:
        """By the number of likes, ever or from `since` in epoch seconds."""
        quarters = self.feedback.likes_since(since) if since else self.feedback.likes
        likes = quarters[self.profiles.new_items.all_keys] / np.float32(WHOLE_LIKE)
        return Listing(POPULAR, self._impersonal(likes, query, TRENDING))

    def similar(self, movie_key: int, query: ListQuery) -> Listing:
        source, movies = self.profiles.movie_source(movie_key, query.fallback), self.scorer.movies
        query = query._replace(exclude=[*query.exclude, movie_key])
        if source is POPULAR:
            return self.liked_now(query)
        movie, counts = self.catalogue[movie_key], self.feedback.movie_counts()[movies.keys]
        row = look_up_one(movies.table, movie_key)
        if source is CONTENT:
            scores = similar_items.by_content(movie, movies, counts)
        else:
            embedding = self._embeddings(np.array([row]))[0]
            if movie_key in self.profiles.new_items.waiting:
                embedding = fold_in_movie(self.model, self.feedback, movie_key, movie)[1]
            ranker = self.model.ranker
            scores = similar_items.by_feedback(movie, row, embedding, ranker, movies, counts)
        if not np.any((scores > similar_items.LEAST_SCORE) & (movies.keys != movie_key)):
            return self.liked_now(query)
        reason = ALIKE if source is CONTENT else HISTORY
        return Listing(source, self._impersonal(scores, query, reason))

    def top_lists(self, n: int, at: int, users_at_once: int = 2_000) -> Iterator[TopLists]:
        """Every user's top `n`, as `recommend` gives it, in order of key and in bounded memory."""
        everyone, query = self.feedback.user_keys(), ListQuery(n, at=at)
        step = max(1, min(users_at_once, 200_000 // max(n, 1)))
        for start in range(0, len(everyone), step):
            keys, lists = everyone[start : start + step], []
            for key in keys.tolist():
                scored = self.scorer.score(self.viewer(key, at), query).scored
                lists.append(scored.take(scored.order(n, self.catalogue.id_ranks))[1:])
            sizes = np.array([len(columns[0]) for columns in lists])
            ranks = np.arange(1, sizes.sum() + 1) - np.repeat(sizes.cumsum() - sizes, sizes)
            columns = map(np.concatenate, zip(*lists, strict=True))
            yield TopLists(np.repeat(keys, sizes), ranks, *columns)

    def viewer(self, user_key: int, at: int) -> Viewer:
        return self._viewer(user_key, self.profiles.user(user_key, False), at)

    def viewer_history(self, user_key: int, at: int) -> History:
        return self.scorer.history(self.feedback.interactions_of_user(user_key), at)

    def _viewer(self, key: int, user: User, at: int) -> Viewer:
        moment = None
        if user.factors:
            lately = self.feedback.of_user(key) if at - user.latest < ABSENCE_SECONDS else None
            moment = self.predictor.moment(user.factors, lately, at)
        return Viewer(self.viewer_history(key, at), user.factors, moment)

    def _personal(self, viewer: Viewer, query: ListQuery) -> list[Item]:
        if query.sort == "rating":
            scored = self.scorer.by_rating(viewer, query)
            items = self._items(page := scored.take(self._page(scored, query)), [HISTORY] * query.n)
        else:
            scored, skipped, features, weights = self.scorer.score(viewer, query)
            picks = self._page(scored, query, skipped)
            columns = self.model.ranker.is_personal
            personal = explain.are_personal(features, weights, columns, picks)
            reasons = [HISTORY if flag else TRENDING for flag in personal.tolist()]
            items = self._items(page := scored.take(picks), reasons)
        if not (query.explain and items):
            return items
        threshold, shown = (
            self.feedback.like_threshold,
            self.scorer.candidates(viewer, page.rows)[0],
        )
        causes = explain.causes(self.model.ranker, viewer.history, shown, self.catalogue, threshold)
        return [
            item._replace(because=because) if item.reason is HISTORY else item
            for item, because in zip(items, causes, strict=True)
        ]

    def _impersonal(self, scores: Floats, query: ListQuery, reason: str) -> list[Item]:
        scored = self.scorer.for_anyone(scores, query)
        return self._items(scored.take(self._page(scored, query)), [reason] * query.n)

    def _page(self, scored: Scored, query: ListQuery, skipped: int = 0) -> Ints:
        """The top k, reranked for variety: the places in `scored` of the page's movies."""
        if skipped:
            query = query._replace(offset=query.offset - skipped)
        best = scored.order(query.depth, self.catalogue.id_ranks)
        if query.diversity and len(best):
            embeddings, stop = self._embeddings(scored.rows[best[:POOL]]), query.offset + query.n
            best = best[diversified(scored.scores[best], embeddings, query.diversity, stop)]
        return best[query.offset :].astype(np.int32, copy=False)

    def _items(self, page: Scored, reasons: list[str]) -> list[Item]:
        movies = map(self.catalogue.__getitem__, page.keys.tolist())
        return list(map(Item, movies, page.scores, page.ratings, reasons))

    def _embeddings(self, rows: Ints) -> Floats:
        trained, new = self.model.ranker.embedding.vectors, self.profiles.new_items.embeddings
        return vectors_at(trained, rows, new)
