"""The known ratings as a sparse users × movies matrix."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.data.row_table import look_up, row_table
from app.records import Floats, Ints, Ratings


@dataclass(frozen=True)
class RatingMatrix:
    """Compressed rows: user `u` rated `movie_rows[starts[u]:starts[u + 1]]`, in ascending order.

    Every user and every movie in it has at least one rating.
    """

    STORED_AS = ("user_keys", "movie_keys", "starts", "movie_rows", "values", "times")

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
        user_keys, movie_keys = _distinct(ratings.user_keys), _distinct(ratings.movie_keys)
        return cls(
            user_keys=user_keys,
            movie_keys=movie_keys,
            starts=np.append(np.searchsorted(ratings.user_keys, user_keys), len(ratings)),
            movie_rows=row_table(movie_keys)[ratings.movie_keys],
            values=ratings.values.astype(np.float32, copy=False),
            times=ratings.times.astype(np.uint32, copy=False),
        )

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


def _distinct(keys: Ints) -> Ints:
    present = np.zeros(int(keys.max(initial=-1)) + 1, bool)
    present[keys] = True
    return np.flatnonzero(present).astype(np.int32)
