"""Ratings, or all feedback, as a sparse users × movies matrix."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from app.engine.data.row_table import look_up, row_table
from app.records import Feedback, Floats, Ints, Kind, Mask, Ratings

_BLOCK_USERS, _BLOCK_ENTRIES = 50_000, 1_000_000


@dataclass(frozen=True)
class RatingMatrix:
    """Compressed sparse rows (CSR): `starts`, `movie_rows` and `values` are SciPy's `indptr`,
    `indices` and `data`. User `u` rated `movie_rows[starts[u]:starts[u + 1]]`, in ascending order.

    Every user and every movie in it has at least one rating.
    """

    STORED_AS: ClassVar[tuple[str, ...]] = (
        "user_keys",
        "movie_keys",
        "starts",
        "movie_rows",
        "values",
        "times",
    )

    user_keys: Ints  # int32 (users,), ascending
    movie_keys: Ints  # int32 (movies,), ascending
    starts: Ints  # int64 (users + 1,)
    movie_rows: Ints  # int32 (ratings,)
    values: Floats  # float32 (ratings,)
    times: Ints  # uint32 (ratings,)

    @classmethod
    def of(cls, ratings: Ratings) -> Self:
        """Arrange ratings that name no pair twice. Sorted ones, as stored, are not copied."""
        users, movies = ratings.user_keys, ratings.movie_keys
        same_user = users[1:] == users[:-1]
        if not np.all((users[1:] > users[:-1]) | same_user & (movies[1:] > movies[:-1])):
            ratings = ratings[np.argsort(ratings.pairs())]
        return cls(*_compressed(ratings))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def users(self) -> int:
        return len(self.user_keys)

    @property
    def movies(self) -> int:
        return len(self.movie_keys)

    def user_rows(self) -> Ints:
        """The user of each rating, int32 (ratings,)."""
        return np.repeat(np.arange(self.users, dtype=np.int32), self.user_counts())

    def user_rows_at(self, positions: Ints) -> Ints:
        """`user_rows()[positions]`, without the whole of it."""
        return np.searchsorted(self.starts, positions, side="right").astype(np.int32) - 1

    def rows_of(self, user_keys: Ints, movie_keys: Ints) -> tuple[Ints, Ints]:
        """The rows of these users and of these movies; -1 for any that the matrix lacks."""
        users, movies = row_table(self.user_keys), row_table(self.movie_keys)
        return look_up(users, user_keys), look_up(movies, movie_keys)

    def user_counts(self) -> Ints:
        return np.diff(self.starts)

    def movie_counts(self) -> Ints:
        counts = np.zeros(self.movies, np.int64)
        np.add.at(counts, self.movie_rows, 1)  # bincount would copy the rows to int64
        return counts

    def ratings(self) -> Ratings:
        user_keys = np.repeat(self.user_keys, self.user_counts())
        return Ratings(user_keys, self.movie_keys[self.movie_rows], self.values, self.times)

    def block_starts(self) -> Iterator[Ints]:
        """`starts` in overlapping pieces, each for few enough users to work on at once."""
        first = 0
        while first < self.users:
            last = int(np.searchsorted(self.starts, self.starts[first] + _BLOCK_ENTRIES))
            last = min(last, first + _BLOCK_USERS)
            yield self.starts[first : last + 1]
            first = last


@dataclass(frozen=True)
class FeedbackMatrix(RatingMatrix):
    """Ratings and events. A pair can have several entries, in order of kind and then time."""

    STORED_AS = (*RatingMatrix.STORED_AS, "kinds")

    kinds: Ints  # uint8 (entries,)

    @classmethod
    def of(cls, ratings: Ratings) -> Self:
        """Arrange feedback that names nothing twice. Sorted feedback, as stored, is not copied."""
        feedback = Feedback.of(ratings)
        keys = feedback.times, feedback.kinds, feedback.movie_keys, feedback.user_keys
        ascends = np.ones(max(len(feedback) - 1, 0), bool)
        for key in keys:
            ascends &= key[1:] == key[:-1]
            ascends |= key[1:] > key[:-1]
        if not ascends.all():
            feedback = feedback[np.lexsort((*keys[:2], feedback.pairs()))]
        return cls(*_compressed(feedback), feedback.kinds)

    def at(self, positions: Ints) -> Feedback:
        user_keys = self.user_keys[self.user_rows_at(positions)]
        columns: list[np.ndarray] = [self.values, self.times, self.kinds]
        movie_keys = self.movie_keys[self.movie_rows[positions]]
        return Feedback(user_keys, movie_keys, *(column[positions] for column in columns))

    def blocks(self) -> Iterator[Feedback]:
        """All entries in order, for some whole users at a time."""
        for starts in self.block_starts():
            span = slice(starts[0], starts[-1])
            user_keys = np.repeat(self.user_keys[self.user_rows_at(starts[:-1])], np.diff(starts))
            movie_keys = self.movie_keys[self.movie_rows[span]]
            yield Feedback(
                user_keys, movie_keys, self.values[span], self.times[span], self.kinds[span]
            )

    def where(self, is_kept: Mask) -> Self:
        """Some of the entries, as a matrix of their own."""
        user_keys = np.repeat(self.user_keys, np.add.reduceat(is_kept, self.starts[:-1], dtype=int))
        movie_keys = self.movie_keys[self.movie_rows[is_kept]]
        columns = self.values[is_kept], self.times[is_kept], self.kinds[is_kept]
        return self.of(Feedback(user_keys, movie_keys, *columns))

    def rating_matrix(self) -> RatingMatrix:
        """The ratings alone, with rows only for those users and movies that have one."""
        if not self.kinds.any():
            return self
        return RatingMatrix.of(self.at(np.flatnonzero(self.kinds == Kind.RATING)))


@dataclass(frozen=True)
class RatingsAmongEvents(RatingMatrix):
    """Ratings, for a trainer that can also learn from all that the same users and movies met."""

    interactions: RatingMatrix


def _compressed(ratings: Ratings) -> tuple[Ints, Ints, Ints, Ints, Floats, Ints]:
    user_keys, movie_keys = _distinct(ratings.user_keys), _distinct(ratings.movie_keys)
    starts = np.append(np.searchsorted(ratings.user_keys, user_keys), len(ratings))
    values = ratings.values.astype(np.float32, copy=False)
    times = ratings.times.astype(np.uint32, copy=False)
    return user_keys, movie_keys, starts, row_table(movie_keys)[ratings.movie_keys], values, times


def _distinct(keys: Ints) -> Ints:
    present = np.zeros(int(keys.max(initial=-1)) + 1, bool)
    present[keys] = True
    return np.flatnonzero(present).astype(np.int32)
