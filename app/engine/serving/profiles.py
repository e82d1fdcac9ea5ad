"""The one place where a user or a movie becomes a row of factors, or a cold start."""

import copy
from collections.abc import Callable
from typing import Self

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.row_table import look_up, look_up_one
from app.engine.model import Model
from app.engine.rating.factors import FactorTable
from app.engine.rating.fold_in import FactorRow
from app.engine.serving.new_items import NewItems, fold_in_movie
from app.engine.serving.new_users import fold_in_user
from app.errors import UnknownMovie, UnknownUser
from app.records import Ints, Mask

# How an answer was made. Where the user's and the movie's differ, the later one is reported.
SOURCES = MODEL, FOLD_IN, POPULAR, CONTENT = "model", "fold_in", "popular", "content"
OUTCOMES = (*SOURCES, UnknownMovie.code, UnknownUser.code)
_MOST_REMEMBERED = 30_000  # folded-in users, at about 600 bytes each


class Profiles:
    """Immutable, but for a memo of folded-in users that never changes an answer."""

    def __init__(self, model: Model, feedback: CurrentFeedback, catalogue: Catalogue) -> None:
        """`feedback` must have grown from the model's matrix."""
        self.model, self.feedback, self.catalogue = model, feedback, catalogue
        self.new_items = NewItems.none(model).updated(model, feedback, catalogue)
        prior = model.user_prior
        self.typical_user = FactorRow.of(prior.mean, prior.noise, prior.variance(0))
        self._folded: dict[int, FactorRow] = {}  # by the checksum of a user's changes

    def updated(self, feedback: CurrentFeedback, catalogue: Catalogue, most: int | None) -> Self:
        after = copy.copy(self)
        after.feedback, after.catalogue = feedback, catalogue
        after.new_items = self.new_items.updated(self.model, feedback, catalogue, most)
        return after

    def user(self, key: int, fallback: bool) -> tuple[FactorRow, str]:
        """A user's factors and their source."""
        row, count, checksum = self.feedback.user_state(key)
        if count and checksum:
            return self._folded_user(key, row, checksum), FOLD_IN
        if count:
            return FactorRow.at(self.model.factors.users, row), MODEL
        if fallback:
            return self.typical_user, POPULAR
        raise UnknownUser("this user has no ratings")

    def movie(self, key: int, fallback: bool) -> tuple[FactorRow, str]:
        """A movie's factors and their source."""
        model, new_items = self.model, self.new_items
        if self.feedback.movie_count(key):
            if (row := look_up_one(model.movie_table, key)) >= 0:
                return FactorRow.at(model.factors.movies, row), MODEL
            if len(new_items.waiting) and key in new_items.waiting:
                return fold_in_movie(model, self.feedback, key, self.catalogue.get(key))[0], FOLD_IN
            if (row := look_up_one(new_items.table, key)) >= 0:
                return FactorRow.at(new_items.factors, row), FOLD_IN
        if not fallback:
            raise UnknownMovie("this movie has no ratings")
        movie, prior = self.catalogue.get(key), model.movie_prior
        factors = FactorRow.of(model.attribute_prior.mean(movie), prior.noise, prior.variance(0))
        return factors, CONTENT if movie else POPULAR

    def users(self, keys: Ints, fallback: bool) -> tuple[FactorTable, Ints]:
        """`user` for each key, with its place in `OUTCOMES`."""
        table, rows = self.model.factors.users, self._trained_users(keys)
        return _gather(table, rows, keys, lambda key: self.user(key, fallback))

    def movies(self, keys: Ints, fallback: bool) -> tuple[FactorTable, Ints]:
        """`movie` for each key, likewise."""
        table, rows = self.model.factors.movies, self._trained_movies(keys)
        return _gather(table, rows, keys, lambda key: self.movie(key, fallback))

    def needs_fold_in(self, user_keys: Ints, movie_keys: Ints) -> Mask:
        """Which pairs may take work of their own, where the others are only looked up."""
        new_users = (user_keys >= 0) & (self._trained_users(user_keys) < 0)
        return new_users | (movie_keys >= 0) & (self._trained_movies(movie_keys) < 0)

    def _trained_users(self, keys: Ints) -> Ints:
        """The model's row for each user who is just as it knew them, and -1 for any other."""
        rows, _, checksums = self.feedback.user_states(keys)
        return np.where(checksums == 0, rows, -1)

    def _trained_movies(self, keys: Ints) -> Ints:
        has_feedback = look_up(self.feedback.movie_counts(), keys) > 0
        return np.where(has_feedback, look_up(self.model.movie_table, keys), -1)

    def _folded_user(self, key: int, row: int, checksum: int) -> FactorRow:
        if (factors := self._folded.get(checksum)) is None:
            if len(self._folded) >= _MOST_REMEMBERED:
                self._folded.clear()
            factors = fold_in_user(self.model, row, self.feedback.of_user(key))
            self._folded[checksum] = factors
        return factors


def _gather(
    table: FactorTable, rows: Ints, keys: Ints, resolve: Callable[[int], tuple[FactorRow, str]]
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
