"""Lists of movies: for a user, for a visitor, like a movie, and the best liked."""

import copy
from collections.abc import Iterator
from typing import Self

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.delta import feedback_of, layer_of
from app.engine.data.interactions import WHOLE_LIKE
from app.engine.data.row_table import look_up, padded
from app.engine.model import Model
from app.engine.rating.factors import predicted_ratings
from app.engine.rating.fold_in import FactorRow
from app.engine.serving import similar_items
from app.engine.serving.candidates import allowed_movies, listable_movies
from app.engine.serving.mmr import POOL, diversified
from app.engine.serving.new_items import fold_in_movie
from app.engine.serving.new_users import fold_in_user
from app.engine.serving.predictor import Predictor
from app.engine.serving.profiles import CONTENT, FOLD_IN, POPULAR, Profiles
from app.engine.serving.query import Item, Listing, ListQuery, TopLists
from app.engine.serving.top_k import ItemTable, Scored, ScoreParameters, top_k, top_k_of_scores
from app.errors import UnknownMovie
from app.records import Feedback, Floats, Ints, Mask, Movie, Ratings

_MOST_REASONS = 3
_STEEPNESS = 2.2  # of would-like, for each standard deviation of the ratings
_NOW = np.iinfo(np.uint32).max


class Recommender:
    """Everything that one model answers. `feedback` must have grown from the model's matrix."""

    def __init__(self, model: Model, feedback: CurrentFeedback, catalogue: Catalogue) -> None:
        self.model = model
        self._follow(Profiles(model, feedback, catalogue))
        movies, embedding = model.factors.movies, model.interest.embedding
        self._shelf = ItemTable(
            model.matrix.movie_keys,
            movies.biases,
            movies.vectors,
            embedding.vectors,
            embedding.lengths,
            model.interest.order(),
        )
        self._typical_ratings = np.zeros(len(model.movie_table), np.float32)  # by key
        self._typical_ratings[self._shelf.keys] = self._rate_all(self._shelf)

    def updated(
        self, feedback: CurrentFeedback, catalogue: Catalogue, most: int | None = None
    ) -> Self:
        """The same model with other ratings and movies. Only what they touch is redone.

        With `most`, only so many new movies are placed; the rest join the lists in later updates.
        """
        after = copy.copy(self)
        after._follow(self._profiles.updated(feedback, catalogue, most))
        return after

    @property
    def is_behind(self) -> bool:
        return len(self._new_items.waiting) > 0

    def _follow(self, profiles: Profiles) -> None:
        self._profiles, self.predictor = profiles, Predictor(profiles)
        self.feedback, self.catalogue = profiles.feedback, profiles.catalogue
        self._new_items, self._listable = profiles.new_items, listable_movies(profiles)

    def recommend(self, user_key: int, query: ListQuery) -> Listing:
        user, source = self._profiles.user(user_key, query.fallback)
        if source == POPULAR:
            return self.popular(query)
        return Listing(source, self._personal(user, self.feedback.of_user(user_key), query))

    def recommend_for(self, movie_keys: Ints, values: Floats, query: ListQuery) -> Listing:
        """For a visitor, as for a new user with these ratings. Keys of -1 are passed over."""
        keys, values = np.asarray(movie_keys, np.int32), np.asarray(values, np.float32)
        keys, values = keys[keys >= 0], values[keys >= 0]
        given = Ratings(np.zeros_like(keys), keys, values, np.full(len(keys), _NOW))
        ratings = feedback_of(layer_of(Feedback.of(given)))
        if not look_up(self.feedback.movie_counts(), ratings.movie_keys).any():
            if query.fallback:
                return self.popular(query)
            raise UnknownMovie("none of these movies has ratings")
        return Listing(
            FOLD_IN, self._personal(fold_in_user(self.model, -1, ratings), ratings, query)
        )

    def popular(self, query: ListQuery, since: int | None = None) -> Listing:
        """By the number of likes, ever or from `since` in epoch seconds."""
        likes = self.feedback.likes_since(since or 0) / WHOLE_LIKE
        return Listing(POPULAR, self._impersonal(likes, self._allowed(query), query))

    def similar(self, movie_key: int, query: ListQuery) -> Listing:
        profile, source = self._profiles.movie(movie_key, query.fallback)
        if source == POPULAR:
            return self.popular(query)
        movie, counts = self.catalogue[movie_key], self.feedback.movie_counts()
        if source == CONTENT:
            scores = similar_items.by_content(movie, self.catalogue, counts)
        else:
            if movie_key in self._new_items.waiting:
                embedding = fold_in_movie(self.model, self.feedback, movie_key, movie)[1]
            else:
                embedding = self._embeddings(np.array([movie_key]))[0]
            shelves = self._shelf, self._new_items.shelf
            scores = similar_items.by_ratings(
                movie, embedding, profile.vector, shelves, self.catalogue, counts
            )
        allowed = self._allowed(query._replace(exclude=[*query.exclude, movie_key]))
        return Listing(source, self._impersonal(scores, allowed, query))

    def top_lists(self, n: int, users_at_once: int = 2_000) -> Iterator[TopLists]:
        """Every user's top `n`, as `recommend` gives it, in order of key and in bounded memory."""
        everyone, query = self.feedback.user_keys(), ListQuery(n)
        step = max(1, min(users_at_once, 200_000 // max(n, 1)))
        for start in range(0, len(everyone), step):
            keys = everyone[start : start + step]
            lists = [
                self._best(self._profiles.user(key, False)[0], self.feedback.of_user(key), query, n)
                for key in keys.tolist()
            ]
            sizes = np.array([len(scored.keys) for scored in lists])
            ranks = np.arange(1, sizes.sum() + 1) - np.repeat(sizes.cumsum() - sizes, sizes)
            yield TopLists(np.repeat(keys, sizes), ranks, *_joined(lists))

    def _personal(self, user: FactorRow, ratings: Ratings, query: ListQuery) -> list[Item]:
        items = self._page(self._best(user, ratings, query, query.depth), query)
        return self._explained(items, ratings) if query.explain and items else items

    def _best(self, user: FactorRow, ratings: Ratings, query: ListQuery, count: int) -> Scored:
        factors, interest_model = self.model.factors, self.model.interest
        allowed, rated = self._allowed(query), ratings.movie_keys
        rows = look_up(self.model.movie_table, rated)
        head, taste = interest_model.interest(rows, ratings.values, ratings.times)
        offset, steepness = factors.mean + user.bias, _STEEPNESS / interest_model.spread
        rater = ScoreParameters(offset, factors.low, factors.high, interest_model.mean, steepness)
        wish = (taste, user.vector, rater, query.sort == "rating", max(count, 1))
        found = Scored(*top_k(self._shelf, allowed, rated, head, *wish))
        if len((new := self._new_items.shelf).keys):
            found = _joined([found, Scored(*top_k(new, allowed, rated, head[:0], *wish))])
        return found.best(count, self.catalogue.id_ranks)

    def _impersonal(self, scores: np.ndarray, allowed: Mask, query: ListQuery) -> list[Item]:
        ratings = padded(self._typical_ratings, len(allowed))
        ratings[self._new_items.shelf.keys] = self._rate_all(self._new_items.shelf)
        scores = ratings if query.sort == "rating" else scores.astype(np.float32)
        keys = top_k_of_scores(scores, allowed, query.depth)
        found = Scored(keys, scores[keys], ratings[keys])
        return self._page(found.best(query.depth, self.catalogue.id_ranks), query)

    def _allowed(self, query: ListQuery) -> Mask:
        return allowed_movies(self._listable, self.catalogue, query)

    def _page(self, best: Scored, query: ListQuery) -> list[Item]:
        if query.diversity and len(best.keys):
            embeddings, stop = self._embeddings(best.keys[:POOL]), query.offset + query.n
            best = best.take(diversified(best.scores, embeddings, query.diversity, stop))
        keys, scores, ratings = [column[query.offset :] for column in best]
        return list(map(Item, map(self.catalogue.__getitem__, keys.tolist()), scores, ratings))

    def _explained(self, items: list[Item], ratings: Ratings) -> list[Item]:
        table, keys = self.model.movie_table, np.array([item.movie.key for item in items])
        rated = look_up(table, ratings.movie_keys), ratings.values, ratings.times
        pulls = self.model.interest.pulls(*rated, look_up(table, keys), self._embeddings(keys))
        reasons: list[list[tuple[Movie, float]]] = [[] for _ in items]
        for _ in range(_MOST_REASONS):
            for place, at in enumerate(pulls.argmax(axis=1).tolist()):
                if pulls[place, at] > 0:
                    movie = self.catalogue[ratings.movie_keys.item(at)]
                    reasons[place].append((movie, ratings.values.item(at)))
                    pulls[place, at] = 0
        return [item._replace(because=why) for item, why in zip(items, reasons, strict=True)]

    def _embeddings(self, keys: Ints) -> Floats:
        rows = look_up(self.model.movie_table, keys)
        embeddings, new_items = self._shelf.embeddings[rows], self._new_items
        embeddings[rows < 0] = new_items.shelf.embeddings[new_items.table[keys[rows < 0]]]
        return embeddings

    def _rate_all(self, shelf: ItemTable) -> Floats:
        """What a typical user would give each movie, by row."""
        user, factors = self._profiles.typical_user, self.model.factors
        offsets = np.full(len(shelf.keys), factors.mean + user.bias)
        users = np.tile(user.vector, (len(offsets), 1))
        return predicted_ratings(
            offsets, factors.low, factors.high, users, shelf.biases, shelf.vectors
        )


def _joined(parts: list[Scored]) -> Scored:
    return Scored(*map(np.concatenate, zip(*parts, strict=True)))
