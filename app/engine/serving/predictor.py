"""Predicted ratings, from the model and the ratings made since."""

import copy
import math
from collections.abc import Generator, Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.engine.data.catalogue import Catalogue
from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.row_table import look_up
from app.engine.model import Model
from app.engine.rating.factors import FactorTable, predicted_rating, predicted_ratings
from app.engine.rating.fold_in import FactorRow, solve
from app.engine.serving.new_items import NewItems, fold_in_movie
from app.errors import UnknownMovie, UnknownUser
from app.records import Floats, Ints, Mask

# How an answer was made. Where the user's and the movie's differ, the later one is reported.
SOURCES = MODEL, FOLD_IN, POPULAR, CONTENT = "model", "fold_in", "popular", "content"
_OUTCOMES = (*SOURCES, UnknownMovie.code, UnknownUser.code)
_MOST_REMEMBERED = 30_000  # folded-in users, at about 600 bytes each


class Prediction(NamedTuple):
    rating: float
    std: float
    source: str


class Predictions(NamedTuple):
    ratings: Floats  # NaN for a cold pair
    stds: Floats
    sources: NDArray[np.object_]  # text: a source, or for a cold pair the code of its error
    cold: Mask


class Predictor:
    """Immutable, but for a memo of folded-in users that never changes an answer."""

    def __init__(self, model: Model, feedback: CurrentFeedback, catalogue: Catalogue) -> None:
        self.model = model
        prior = model.user_prior
        self._typical_user = FactorRow.of(prior.mean, prior.noise, prior.variance(0))
        self._folded: dict[int, FactorRow] = {}  # by the checksum of a user's changes
        self._new_items = NewItems.none(model)
        self._follow(feedback, catalogue)

    def updated(
        self, feedback: CurrentFeedback, catalogue: Catalogue, most: int | None = None
    ) -> Self:
        """The same model with other ratings and movies. Only what they touch is redone.

        With `most`, only so many new movies are placed; the rest join the lists in later updates.
        """
        after = copy.copy(self)
        after._follow(feedback, catalogue, most)
        return after

    @property
    def is_behind(self) -> bool:
        return len(self._new_items.waiting) > 0

    def _follow(
        self, feedback: CurrentFeedback, catalogue: Catalogue, most: int | None = None
    ) -> None:
        self.feedback, self.catalogue = feedback, catalogue
        self._new_items = self._new_items.updated(self.model, feedback, catalogue, most)

    def predict(self, user_key: int, movie_key: int, fallback: bool = False) -> Prediction:
        user, user_source = self._user(user_key, fallback)
        movie, movie_source = self._movie(movie_key, fallback)
        factors = self.model.factors
        offset, low, high = factors.mean + user.bias, factors.low, factors.high
        rating = predicted_rating(offset, low, high, user.vector, movie.bias, movie.vector)
        std = math.sqrt(user.noise * movie.noise + user.variance + movie.variance)
        if user_source is not movie_source:
            movie_source = max(user_source, movie_source, key=SOURCES.index)
        return Prediction(rating, std, movie_source)

    def predict_many(
        self, user_keys: Ints, movie_keys: Ints, fallback: bool = False
    ) -> Predictions:
        """`predict` for each pair, to the last digit. A cold pair fails no other."""
        return next(filter(None, self.predict_in_steps(user_keys, movie_keys, fallback)))

    def predict_in_steps(
        self, user_keys: Ints, movie_keys: Ints, fallback: bool
    ) -> Iterator[Predictions | None]:
        """None after each user or movie that takes work of its own, and then the predictions."""
        user_keys, movie_keys = np.asarray(user_keys, np.int64), np.asarray(movie_keys, np.int64)
        users, user_outcomes = yield from self._users(user_keys, fallback)
        movies, movie_outcomes = yield from self._movies(movie_keys, fallback)
        factors, outcomes = self.model.factors, np.maximum(user_outcomes, movie_outcomes)
        offsets, low, high = users.biases.astype(float) + factors.mean, factors.low, factors.high
        ratings = predicted_ratings(
            offsets, low, high, users.vectors, movies.biases, movies.vectors
        )
        stds = np.sqrt(users.noise.astype(float) * movies.noise + users.variance + movies.variance)
        cold = outcomes >= len(SOURCES)
        ratings[cold] = stds[cold] = np.nan
        yield Predictions(ratings.astype(float), stds, np.array(_OUTCOMES, object)[outcomes], cold)

    def _users(self, keys: Ints, fallback: bool) -> Generator[None, None, tuple[FactorTable, Ints]]:
        """`_user` for each key, with its place in `_OUTCOMES`."""
        rows, counts, checksums = self.feedback.user_states(keys)
        users, code = self.model.factors.users.take(rows), _OUTCOMES.index
        for at in np.flatnonzero((checksums != 0) & (counts > 0)).tolist():
            self._folded_user(keys.item(at), rows.item(at), checksums.item(at)).store(users, at)
            yield
        self._typical_user.store(users, np.flatnonzero(counts == 0))
        outcomes = np.where(checksums != 0, code(FOLD_IN), code(MODEL))
        outcomes[counts == 0] = code(POPULAR if fallback else UnknownUser.code)
        return users, outcomes

    def _movies(
        self, keys: Ints, fallback: bool
    ) -> Generator[None, None, tuple[FactorTable, Ints]]:
        """`_movie` for each key, likewise."""
        rows = look_up(self.model.movie_table, keys)
        movies, code = self.model.factors.movies.take(rows), _OUTCOMES.index
        is_rated = look_up(self.feedback.movie_counts(), keys) > 0
        outcomes = np.where(is_rated, code(MODEL), code(UnknownMovie.code))
        for at in np.flatnonzero(np.where(is_rated, rows < 0, fallback)).tolist():
            movie, source = self._movie(keys.item(at), fallback)
            movie.store(movies, at)
            outcomes[at] = code(source)
            yield
        return movies, outcomes

    def _user(self, key: int, fallback: bool) -> tuple[FactorRow, str]:
        row, count, checksum = self.feedback.user_state(key)
        if count and checksum:
            return self._folded_user(key, row, checksum), FOLD_IN
        if count:
            return FactorRow.at(self.model.factors.users, row), MODEL
        if fallback:
            return self._typical_user, POPULAR
        raise UnknownUser("this user has no ratings")

    def _movie(self, key: int, fallback: bool) -> tuple[FactorRow, str]:
        model, new_items = self.model, self._new_items
        if self.feedback.movie_count(key):
            if (row := _row_of(model.movie_table, key)) >= 0:
                return FactorRow.at(model.factors.movies, row), MODEL
            if self.is_behind and key in new_items.waiting:
                return fold_in_movie(model, self.feedback, key, self.catalogue.get(key))[0], FOLD_IN
            if (row := _row_of(new_items.table, key)) >= 0:
                return FactorRow.at(new_items.side, row), FOLD_IN
        if not fallback:
            raise UnknownMovie("this movie has no ratings")
        movie, prior = self.catalogue.get(key), model.movie_prior
        profile = FactorRow.of(model.content.point(movie), prior.noise, prior.variance(0))
        return profile, CONTENT if movie else POPULAR

    def _folded_user(self, key: int, row: int, checksum: int) -> FactorRow:
        if (profile := self._folded.get(checksum)) is None:
            ratings = self.feedback.of_user(key)
            rows = look_up(self.model.movie_table, ratings.movie_keys)
            if len(self._folded) >= _MOST_REMEMBERED:
                self._folded.clear()
            profile = self._folded[checksum] = self._fold_in(row, rows, ratings.values)
        return profile

    def _fold_in(self, user_row: int, movie_rows: Ints, values: Floats) -> FactorRow:
        """A user with these ratings, whose row in the model is -1 if they are new."""
        model, prior, factors = self.model, self.model.user_prior, self.model.factors

        def place(start: Floats, noise: float, rows: Ints, values: Floats) -> Floats:
            deviations, movies = values - factors.mean, factors.movies
            return solve(start, prior, noise, movies, model.movie_prior, rows, deviations)

        variance = prior.variance(len(values))
        if user_row < 0:
            start = model.habits.point(model.interest_model.embedding, movie_rows)
            return FactorRow.of(
                place(start, prior.noise, movie_rows, values), prior.noise, variance
            )
        # Training knew more than one solve can, so the trained point moves by the difference.
        trained, matrix = FactorRow.at(factors.users, user_row), model.matrix
        then = slice(matrix.starts.item(user_row), matrix.starts.item(user_row + 1))
        point = place(prior.mean, trained.noise, movie_rows, values)
        point -= place(prior.mean, trained.noise, matrix.movie_rows[then], matrix.values[then])
        point[0] += trained.bias
        point[1:] += trained.vector
        variance += trained.variance - prior.variance(then.stop - then.start)
        return FactorRow.of(point, trained.noise, max(variance, 0.0))


def _row_of(table: Ints, key: int) -> int:
    """`look_up` for one key."""
    return table.item(key) if 0 <= key < len(table) else -1
