"""The one place where a user or a movie becomes a row of factors, or a cold start."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.row_table import look_up, look_up_one
from app.engine.model import Model
from app.engine.rating.factors import FactorTable
from app.engine.rating.fold_in import FactorRow
from app.engine.rating.rating_model import RatingModel
from app.engine.serving.descriptions import Descriptions
from app.engine.serving.new_items import NewItems, fold_in_movies
from app.engine.serving.new_users import fold_in_user
from app.errors import NoRatings, UnknownMovie, UnknownUser
from app.records import Ints

# How an answer was made. Where the user's and the movie's differ, the later one is reported.
SOURCES = MODEL, FOLD_IN, POPULAR, CONTENT = "model", "fold_in", "popular", "content"
OUTCOMES = (*SOURCES, UnknownMovie.code, UnknownUser.code)
_MOST_REMEMBERED = 30_000  # folded-in users, at about 600 bytes each


class User(NamedTuple):
    factors: FactorRow | None  # None in a model with no ratings
    source: str
    latest: int  # none of their feedback is later than this


class Profiles:
    """Immutable, but for a memo of folded-in users that never changes an answer."""

    def __init__(
        self,
        model: Model,
        feedback: CurrentFeedback,
        catalogue: Catalogue,
        earlier: Self | None = None,
        most: int | None = None,
    ) -> None:
        """`feedback` must have grown from the model's matrix.

        What `earlier` profiles of the same model have folded in is kept where it still holds, and
        no more than `most` new movies are added to it.
        """
        self.model, self.feedback, self.catalogue = model, feedback, catalogue
        descriptions = earlier.descriptions if earlier else Descriptions.none(model)
        self.descriptions: Descriptions = descriptions.updated(catalogue)
        new_items = earlier.new_items if earlier else NewItems.none(model)
        self.new_items: NewItems = new_items.updated(feedback, self.descriptions, most)
        # By the checksum of a user's changes.
        self._folded: dict[int, FactorRow] = earlier._folded if earlier else {}

    @property
    def rating(self) -> RatingModel:
        if self.model.rating is None:
            raise NoRatings("the model has learnt from events alone")
        return self.model.rating

    def user(self, key: int, fallback: bool) -> User:
        row, count, checksum, latest = self.feedback.user_state(key)
        if not (count or fallback):
            raise UnknownUser("this user has no feedback")
        source, rating = POPULAR if not count else FOLD_IN if checksum else MODEL, self.model.rating
        if rating is None:
            return User(None, source, latest)
        if source is MODEL:
            return User(FactorRow.at(rating.factors.users, row), source, latest)
        if source is POPULAR:
            return User(rating.user_prior.typical, source, latest)
        if (factors := self._folded.get(checksum)) is None:
            if len(self._folded) >= _MOST_REMEMBERED:
                self._folded.clear()
            factors = fold_in_user(self.model, row, self.feedback.of_user(key))
            self._folded[checksum] = factors
        return User(factors, source, latest)

    def movie_source(self, key: int, fallback: bool) -> str:
        if self.feedback.movie_count(key):
            return MODEL if look_up_one(self.model.movie_table, key) >= 0 else FOLD_IN
        if not fallback:
            raise UnknownMovie("this movie has no feedback")
        return CONTENT if self.catalogue.get(key) else POPULAR

    def movie(self, key: int, fallback: bool) -> tuple[FactorRow, str]:
        """A movie's factors and their source."""
        rating, new_items = self.rating, self.new_items
        row = look_up_one(new_items.all_rows, key)
        if 0 <= row < len(rating.factors.movies.biases) and self.feedback.movie_count(key):
            return FactorRow.at(rating.factors.movies, row), MODEL
        if (source := self.movie_source(key, fallback)) is not FOLD_IN:
            mean, prior = self.descriptions.factors_of(key), rating.movie_prior
            return FactorRow.of(mean, prior.noise, prior.variance(0)), source
        if row >= 0 and key not in new_items.waiting:
            return FactorRow.at(new_items.factors, row - self.model.matrix.movies), source
        factors, _ = fold_in_movies(self.feedback, self.descriptions, np.array([key]))
        return FactorRow.at(factors, 0), source

    def users(self, keys: Ints, rows: Ints, fallback: bool) -> tuple[FactorTable, Ints]:
        """The factors for each key, and its place in `OUTCOMES`. `rows` are `trained_users`."""
        return _gather(self.rating.factors.users, rows, keys, lambda k: self.user(k, fallback)[:2])

    def movies(self, keys: Ints, fallback: bool) -> tuple[FactorTable, Ints]:
        """The factors for each key, and its place in `OUTCOMES`."""
        table, rows = self.rating.factors.movies, self.trained_movies(keys)
        return _gather(table, rows, keys, lambda key: self.movie(key, fallback))

    def trained_users(self, keys: Ints) -> tuple[Ints, Ints]:
        """The model's row for each user who is as it knew them, or -1; and their latest times."""
        rows, _, checksums, latest = self.feedback.user_states(keys)
        return np.where(checksums == 0, rows, -1), latest

    def trained_movies(self, keys: Ints) -> Ints:
        has_feedback = look_up(self.feedback.movie_counts(), keys) > 0
        return np.where(has_feedback, look_up(self.model.movie_table, keys), -1)


def _gather(
    table: FactorTable, rows: Ints, keys: Ints, resolve: Callable[[int], tuple[Any, str]]
) -> tuple[FactorTable, Ints]:
    """Copy the trained rows in bulk, and resolve each distinct key that has none."""
    found, outcomes = table.take(rows), np.full(len(rows), OUTCOMES.index(MODEL))
    places: dict[int, list[int]] = {}
    for at in np.flatnonzero(rows < 0).tolist():
        places.setdefault(keys.item(at), []).append(at)
    for key, listed in places.items():
        where = listed[0] if len(listed) == 1 else np.array(listed)
        try:
            factors, outcome = resolve(key)
            factors.store(found, where)
        except (UnknownUser, UnknownMovie) as cold:
            outcome = cold.code
        outcomes[where] = OUTCOMES.index(outcome)
    return found, outcomes
