"""The one place where a user or a movie becomes a row of factors, or a cold start."""

from collections.abc import Callable
from typing import Self

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.row_table import look_up, look_up_one
from app.engine.model import Model
from app.engine.rating.factors import FactorTable
from app.engine.rating.fold_in import FactorRow
from app.engine.rating.rating_model import RatingModel
from app.engine.serving.new_items import NewItems, fold_in_movie
from app.engine.serving.new_users import fold_in_user
from app.errors import NoRatings, UnknownMovie, UnknownUser
from app.records import Ints

# How an answer was made. Where the user's and the movie's differ, the later one is reported.
SOURCES = MODEL, FOLD_IN, POPULAR, CONTENT = "model", "fold_in", "popular", "content"
OUTCOMES = (*SOURCES, UnknownMovie.code, UnknownUser.code)
_MOST_REMEMBERED = 30_000  # folded-in users, at about 600 bytes each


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
        new_items = earlier.new_items if earlier else NewItems.none(model)
        self.new_items: NewItems = new_items.updated(model, feedback, catalogue, most)
        # By the checksum of a user's changes.
        self._folded: dict[int, FactorRow] = earlier._folded if earlier else {}

    @property
    def rating(self) -> RatingModel:
        if self.model.rating is None:
            raise NoRatings("the model has learnt from events alone")
        return self.model.rating

    def user_source(self, key: int, fallback: bool) -> tuple[str, int, int]:
        """A user's source, their row in the model or -1, and the checksum of their changes."""
        row, count, checksum = self.feedback.user_state(key)
        if not (count or fallback):
            raise UnknownUser("this user has no feedback")
        return POPULAR if not count else FOLD_IN if checksum else MODEL, row, checksum

    def movie_source(self, key: int, fallback: bool) -> str:
        if self.feedback.movie_count(key):
            return MODEL if look_up_one(self.model.movie_table, key) >= 0 else FOLD_IN
        if not fallback:
            raise UnknownMovie("this movie has no feedback")
        return CONTENT if self.catalogue.get(key) else POPULAR

    def user(self, key: int, fallback: bool) -> tuple[FactorRow, str]:
        """A user's factors and their source."""
        source, row, checksum = self.user_source(key, fallback)
        if source is MODEL:
            return FactorRow.at(self.rating.factors.users, row), source
        if source is POPULAR:
            return self.rating.user_prior.typical, source
        if (factors := self._folded.get(checksum)) is None:
            if len(self._folded) >= _MOST_REMEMBERED:
                self._folded.clear()
            factors = fold_in_user(self.model, row, self.feedback.of_user(key))
            self._folded[checksum] = factors
        return factors, source

    def movie(self, key: int, fallback: bool) -> tuple[FactorRow, str]:
        """A movie's factors and their source."""
        source, rating, new_items = self.movie_source(key, fallback), self.rating, self.new_items
        row = look_up_one(new_items.all_rows, key)
        if source is MODEL:
            return FactorRow.at(rating.factors.movies, row), source
        if source is not FOLD_IN:
            mean, prior = rating.attribute_prior.mean(self.catalogue.get(key)), rating.movie_prior
            return FactorRow.of(mean, prior.noise, prior.variance(0)), source
        if row >= 0 and key not in new_items.waiting:
            return FactorRow.at(new_items.factors, row - self.model.matrix.movies), source
        factors = fold_in_movie(self.model, self.feedback, key, self.catalogue.get(key))[0]
        assert factors
        return factors, source

    def users(self, keys: Ints, fallback: bool) -> tuple[FactorTable, Ints]:
        """`user` for each key, with its place in `OUTCOMES`."""
        table, rows = self.rating.factors.users, self.trained_users(keys)
        return _gather(table, rows, keys, lambda key: self.user(key, fallback))

    def movies(self, keys: Ints, fallback: bool) -> tuple[FactorTable, Ints]:
        """`movie` for each key, likewise."""
        table, rows = self.rating.factors.movies, self.trained_movies(keys)
        return _gather(table, rows, keys, lambda key: self.movie(key, fallback))

    def trained_users(self, keys: Ints) -> Ints:
        """The model's row for each user who is just as it knew them, and -1 for any other."""
        rows, _, checksums = self.feedback.user_states(keys)
        return np.where(checksums == 0, rows, -1)

    def trained_movies(self, keys: Ints) -> Ints:
        has_feedback = look_up(self.feedback.movie_counts(), keys) > 0
        return np.where(has_feedback, look_up(self.model.movie_table, keys), -1)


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
