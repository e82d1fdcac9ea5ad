"""Lists of movies: for a user, a visitor or a group, like a movie, and the best liked.

Each is made in the same steps: what is allowed (`rules.py`), scores, and the page (`pages.py`).
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from app.engine.data.activity import ABSENCE_SECONDS
from app.engine.data.catalogue import Catalogue
from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.delta import feedback_of, layer_of
from app.engine.data.interactions import WHOLE_LIKE, collapse
from app.engine.data.row_table import look_up
from app.engine.model import Model
from app.engine.ranking.history import History
from app.engine.ranking.signals.low_rank import vectors_at
from app.engine.serving import explain, onboarding
from app.engine.serving.audience import audience
from app.engine.serving.new_titles import NewTitles
from app.engine.serving.new_users import fold_in_user
from app.engine.serving.pages import Page
from app.engine.serving.predictor import Predictor
from app.engine.serving.profiles import CONTENT, FOLD_IN, POPULAR, SOURCES, Profiles
from app.engine.serving.query import Item, Listing, ListQuery, Reason, Scored, Viewer
from app.engine.serving.scorer import Scorer
from app.engine.serving.similar_items import Likeness
from app.engine.top_k import top_k_among, with_ties
from app.errors import UnknownMovie
from app.records import Feedback, Floats, Ints


class Recommender:
    """Everything that one model answers, as of some feedback and catalogue. It is immutable."""

    def __init__(self, profiles: Profiles, earlier: Scorer | None = None) -> None:
        self.model, self.feedback = profiles.model, profiles.feedback
        self.profiles, self.catalogue = profiles, profiles.catalogue
        self.predictor = Predictor(profiles)
        self.scorer, self.new_titles = Scorer(self.predictor, earlier), NewTitles(profiles)

    @classmethod
    def of(cls, model: Model, feedback: CurrentFeedback | None, catalogue: Catalogue) -> Self:
        """`feedback` must have grown from the model's matrix; None is that matrix alone."""
        current = CurrentFeedback(model.matrix, model.like_times) if feedback is None else feedback
        return cls(Profiles(model, current, catalogue))

    def updated(
        self, feedback: CurrentFeedback, catalogue: Catalogue, most: int | None = None
    ) -> Self:
        """The same model with other feedback and movies. Only what they touch is redone.

        With `most`, only so many new movies are placed; the rest join the lists in later updates.
        """
        return type(self)(
            Profiles(self.model, feedback, catalogue, self.profiles, most), self.scorer
        )

    @property
    def is_behind(self) -> bool:
        return len(self.profiles.new_items.waiting) > 0

    def viewer(self, user_key: int, at: int) -> Viewer:
        """Raises `UnknownUser` for someone with no feedback."""
        factors, source, latest = self.profiles.user(user_key, False)
        moment = None
        if factors:
            lately = self.feedback.of_user(user_key) if at - latest < ABSENCE_SECONDS else None
            moment = self.predictor.moment(factors, lately, at)
        return Viewer(self.viewer_history(user_key, at), factors, moment, source)

    def visitor(self, given: Feedback, at: int) -> Viewer:
        """A new user with this feedback. Movie keys of -1 are passed over."""
        own = layer_of(given[given.movie_keys >= 0])
        feedback = feedback_of(own)
        keys = feedback.movie_keys
        source = CONTENT if self.catalogue.signatures[keys].any() else POPULAR
        user = fold_in_user(self.model, -1, feedback) if self.model.rating else None
        moment = self.predictor.moment(user, feedback, at) if user else None
        history = self.scorer.history(feedback_of(collapse(own)), at)
        return Viewer(
            history, user, moment, FOLD_IN if self.new_titles.has_feedback[keys].any() else source
        )

    def viewer_history(self, user_key: int, at: int) -> History:
        return self.scorer.history(self.feedback.interactions_of_user(user_key), at)

    def recommend(self, user_key: int, query: ListQuery) -> Listing:
        is_known = not query.fallback or self.feedback.user_count(user_key)
        return self.recommend_to([self.viewer(user_key, query.at)] if is_known else [], query)

    def recommend_to(self, viewers: Sequence[Viewer], query: ListQuery) -> Listing:
        """One list for all of them."""
        page = self.page(viewers, query)
        source = max((one.source for one in viewers), key=SOURCES.index, default=POPULAR)
        if source in (CONTENT, POPULAR) and not query.fallback:
            raise UnknownMovie("none of the visitor's movies has feedback")
        if query.baseline:
            return self.liked_now(query, viewers)
        if query.sort == "rating":
            scored = page.by_rating()
        elif source is POPULAR:
            scored = self._liked_now(page)
        else:
            scored = self.scorer.score(viewers, page.with_feedback, query).scored
            if query.fallback:
                scored = scored.merged(
                    self.new_titles.beside(scored, page.taste(), page.allowed, query)
                )
        listing = page.listing(source, scored)
        if query.explain:
            self._explain(listing.items, viewers)
        return listing

    def liked_now(self, query: ListQuery, viewers: Sequence[Viewer] = ()) -> Listing:
        """The list for someone of whom nothing is known, less what any viewers have had."""
        page = self.page(viewers, query)
        return page.listing(POPULAR, self._liked_now(page))

    def popular(
        self, query: ListQuery, since: int | None = None, viewers: Sequence[Viewer] = ()
    ) -> Listing:
        """By the number of likes, ever or from `since` in epoch seconds."""
        likes = self._by_row(self.feedback.likes_since(since)) if since else self._all_likes
        page = self.page(viewers, query)
        return page.listing(POPULAR, self._highest(likes, page))

    def similar(self, movie_key: int, query: ListQuery, viewers: Sequence[Viewer] = ()) -> Listing:
        source = self.profiles.movie_source(movie_key, query.fallback)
        query = query._replace(exclude=[*query.exclude, movie_key])
        if source is POPULAR or query.baseline:
            return self.liked_now(query, viewers)
        page, likeness = (
            self.page(viewers, query),
            Likeness(self.profiles, self.new_titles, movie_key),
        )
        keys = likeness.worth_comparing(page.allowed, query.fallback)
        scores = likeness.scores(keys)
        if not scores.any():
            return self.liked_now(query, viewers)
        reason = Reason.CONTENT if source is CONTENT else Reason.HISTORY
        scored = Scored.of(keys, query.boosted(keys, scores), reason)
        scored.reasons[~self.new_titles.has_feedback.take(keys)] = Reason.CONTENT
        return page.listing(source, scored.take(page.allowed.take(keys).nonzero()[0]))

    def onboarding(self, query: ListQuery, viewers: Sequence[Viewer] = ()) -> Listing:
        """What to ask about, or to ask these viewers about next."""
        page, movies = self.page(viewers, query), self.scorer.movies
        likes = query.boosted(movies.keys, movies.counts.all_time)
        rows = top_k_among(likes, onboarding.WELL_KNOWN, movies.keys, page.with_feedback)
        answered = [one.history.rows[: onboarding.MOST_ANSWERS // len(viewers)] for one in viewers]
        all_rows = np.concatenate([rows, *answered])
        vectors = vectors_at(movies.embedding.vectors, all_rows, movies.new_embeddings)
        known, given = np.split(vectors, [len(rows)])
        picks, scores = onboarding.questions(known, likes[rows], given, query.depth)
        scored = Scored.of(movies.keys[rows[picks]], scores, Reason.TRENDING)
        return page.listing(POPULAR, scored)

    def audience(
        self, movie_key: int, count: int, repeat: bool, fallback: bool
    ) -> tuple[Ints, Floats]:
        """The keys of the users who most want a movie, and their scores."""
        if self.profiles.movie_source(movie_key, fallback) is POPULAR:
            raise UnknownMovie("this movie is not in the catalogue")
        every = np.arange(len(self.catalogue.visible), dtype=np.int32)
        likeness = Likeness(self.profiles, self.new_titles, movie_key).scores(every)
        likeness *= 1 + 3 * self.catalogue.genre_vectors.cosines(movie_key, every)
        likeness[movie_key], spread = 1, self.model.ranker.horizons.spread
        return audience(self.feedback, movie_key, likeness, spread, repeat, count)

    def page(self, viewers: Sequence[Viewer], query: ListQuery) -> Page:
        return Page(self.predictor, self.new_titles, viewers, query)

    @cached_property
    def _all_likes(self) -> Floats:
        return self._by_row(self.feedback.likes)

    def _by_row(self, quarters: Ints) -> Floats:
        """Likes that were counted in quarters by key."""
        return quarters.take(self.profiles.new_items.all_keys).astype(np.float32) / WHOLE_LIKE

    def _liked_now(self, page: Page) -> Scored:
        return self._highest(self.scorer.movies.counts.liked_now, page)

    def _highest(self, scores: Floats, page: Page) -> Scored:
        """By scores that are the same for everyone, and are given by movie row."""
        keys, allowed = self.profiles.new_items.all_keys, page.with_feedback
        scores = page.query.boosted(keys, scores)
        rows = with_ties(scores, top_k_among(scores, page.query.depth, keys, allowed))
        rows = rows[allowed.take(keys.take(rows))]
        return Scored.of(keys.take(rows), scores.take(rows), Reason.TRENDING)

    def _explain(self, items: list[Item], viewers: Sequence[Viewer]) -> None:
        """Give their causes to the picks that follow from a history, boosted or not."""
        keys = np.array([item.movie.key for item in items], np.int32)
        rows = look_up(self.profiles.new_items.all_rows, keys)
        is_personal = [item.reason in (Reason.HISTORY, Reason.BOOST) for item in items]
        places = np.flatnonzero((rows >= 0) & np.array(is_personal, bool))
        facts = self.catalogue, self.feedback.like_threshold
        each = [
            explain.causes(
                self.model.ranker, one.history, self.scorer.candidates(one, rows[places]), *facts
            )
            for one in (viewers if len(places) else ())
        ]
        for place, *causes in zip(places.tolist(), *each, strict=True):
            items[place] = items[place]._replace(because=explain.strongest(causes))
