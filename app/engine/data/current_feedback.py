"""The current ratings and events: a model's own matrix, and the changes made since."""

import copy
from dataclasses import replace
from typing import Self

import numpy as np

from app.engine.data import delta, user_rows
from app.engine.data.delta import Layer, feedback_of, flattened, layer_of, no_layers, stacked
from app.engine.data.interactions import interactions_of
from app.engine.data.likes import LikeTimes, add_likes
from app.engine.data.matrix import FeedbackMatrix
from app.engine.data.rating_range import RatingRange, tally
from app.engine.data.recent import Recent
from app.engine.data.row_table import look_up, padded, row_table
from app.engine.jit import for_kernels, kernel
from app.records import Feedback, Floats, Ints, Kind, Ratings

_EVERY_MOVIE = 0, 1 << 31


class CurrentFeedback:
    """Immutable. What it answers depends on the current feedback alone, not on how it came.

    Its arrays by movie key are not to be written to. Their last entry is 0, as `look_up` needs.
    """

    def __init__(self, base: FeedbackMatrix, like_times: LikeTimes | None = None) -> None:
        """`like_times` are those of the base, if they are at hand."""
        is_rating = base.kinds == Kind.RATING if base.kinds.any() else slice(None)
        ratings = base.values[is_rating]
        self.base, self._rows = base, user_rows.BaseRows.of(base)
        self.user_table = self._rows.user_table  # the base's row for each key
        self._summaries = np.zeros((len(self.user_table), 3), np.uint32)
        latest = np.maximum.reduceat(self._rows.times, base.starts[:-1])
        self._summaries[base.user_keys] = np.c_[np.arange(base.users), base.user_counts(), latest]
        self.users, self.movies = base.users, base.movies
        self.ratings, self.events = len(ratings), len(base) - len(ratings)
        self._movie_table, self._tally = row_table(base.movie_keys), tally(ratings)
        self.rating_range = RatingRange.of_tally(*self._tally)
        self.like_threshold = self.rating_range.like_threshold
        self._like_times = like_times or LikeTimes.of(interactions_of(base), self.like_threshold)

        self.layers = no_layers()
        self._interaction_layers = no_layers()
        self._new_movie_layers = no_layers()  # the feedback on movies that the base lacks, by movie
        self.recent = Recent.of(base, flattened(self._interaction_layers))
        self._movie_counts = self._by_key(base.movie_keys, base.movie_counts())
        rating_counts = replace(base, movie_rows=base.movie_rows[is_rating]).movie_counts()
        self._rating_counts = self._by_key(base.movie_keys, rating_counts)
        self.likes = self._by_key(base.movie_keys, self._like_times.quarters_since(0))  # quarters
        # For each movie that the base lacks, by key: a checksum of its feedback and their times.
        self.new_movie_checksums: Ints = np.zeros(0, np.int64)

    def with_changes(self, changes: Ratings) -> Self:
        """Apply changes in commit order: the last for a rating or event wins, and NaN deletes."""
        if not len(changes):
            return self
        layer, after = layer_of(Feedback.of(changes)), copy.copy(self)
        size = max(len(self._movie_counts), int(layer["partner"].max()) + 2)
        counts = padded(self._movie_counts, size), padded(self._rating_counts, size)
        after._movie_counts, after._rating_counts = counts
        settled = user_rows.settle(layer, self._rows, self._summaries, self.layers, *counts)
        interactions, ratings, events, users, movies = settled
        after.ratings += ratings
        after.events += events
        after.users += users
        after.movies += movies
        after.layers = stacked(self.layers, layer)
        after._follow_interactions(interactions)
        if (is_new := look_up(self._movie_table, layer["partner"]) < 0).any():
            after._follow_new_movies(layer.compress(is_new))
        return after

    def __len__(self) -> int:
        return self.ratings + self.events

    @property
    def rows(self) -> tuple[user_rows.BaseRows, delta.Layers]:
        """What the kernels of `user_rows` read from."""
        return self._rows, self.layers

    def user_count(self, key: int) -> int:
        return self.user_state(key)[1]

    def user_state(self, key: int) -> tuple[int, int, int, int]:
        """A user's row in the base or -1, amount of feedback, checksum of changes, and last time.

        The checksum is 0 while their feedback, the times of ratings aside, is that of the base.
        None of it is later than that time, though what was deleted may be as late.
        """
        return user_rows.user_state(self._summaries, self.layers, int(key))

    def user_states(self, keys: Ints) -> Ints:
        """`user_state` for many users, int64 (4, keys)."""
        return user_rows.user_states(self._summaries, self.layers, for_kernels(keys, np.int64))

    def user_keys(self) -> Ints:
        """Everyone who has feedback, in ascending order."""
        changed = [np.unique(layer["key"]) for layer in self.layers]
        keys = np.unique(np.concatenate([self.base.user_keys, *changed]))
        present: Ints = keys[self.user_states(keys)[1] > 0]
        return present

    def user_rows(self, keys: Ints) -> Ints:
        return look_up(self.user_table, keys)

    def movie_count(self, key: int) -> int:
        return self._movie_counts.item(key) if 0 <= key < len(self._movie_counts) else 0

    def movie_rating_count(self, key: int) -> int:
        return self._rating_counts.item(key) if 0 <= key < len(self._rating_counts) else 0

    def movie_counts(self) -> Ints:
        """The ratings and events of each movie, by key."""
        return self._movie_counts

    def likes_since(self, time: int) -> Ints:
        """As `likes`, but counting only the interactions from this time on."""
        time, quarters = min(max(int(time), 0), 1 << 32), np.zeros_like(self.likes)
        quarters[self.base.movie_keys] = self._like_times.quarters_since(time)
        for layer in self._interaction_layers:
            add_likes(layer, self.like_threshold, time, quarters)
        return quarters

    def layer_of_user(self, key: int) -> Layer:
        """`of_user` as kernels take it, with any deletions still in it."""
        return user_rows.of_user(self._rows, self.layers, int(key), *_EVERY_MOVIE)

    def interactions_of_user(self, key: int) -> Feedback:
        """In order of movie key."""
        return Feedback(
            *user_rows.interactions_of_user(self._rows, self.layers, int(key), *_EVERY_MOVIE)
        )

    def of_user(self, key: int) -> Feedback:
        """In order of movie key, kind and time."""
        return feedback_of(self.layer_of_user(key))

    def of_movie(self, key: int) -> Feedback:
        """In order of user key, kind and time. A scan, but for a movie that the base lacks."""
        table, base = self._movie_table, self.base
        if 0 <= key < len(table) and table[key] >= 0:
            layer = delta.sorted_layer(base.at(np.flatnonzero(base.movie_rows == table[key])))
            for changes in self.layers:
                layer = delta.merge(layer, changes.compress(changes["partner"] == key))
            return feedback_of(layer)
        return self.of_new_movies(np.array([key]))

    def of_new_movies(self, keys: Ints) -> Feedback:
        """`of_movie` for each in turn. The keys ascend, and the base lacks their movies."""
        keys = for_kernels(keys, np.int64)
        oldest, middle, recent = (delta.parts(layer, keys) for layer in self._new_movie_layers)
        movies, users, *rest = feedback_of(flattened((oldest, middle, recent))).columns()
        return Feedback(users, movies, *rest)

    def value_counts(self, edges: Floats) -> Ints:
        """A histogram of the current ratings, with bins as in `numpy.histogram`."""
        edges = np.asarray(edges, np.float32)  # so that a rating of 0.7 is not below 0.7
        values, weights = self._tally
        counts: Ints = np.histogram(values, edges, weights=weights)[0]
        for layer in self.layers:
            is_rating = layer["kind"] == Kind.RATING
            counts += np.histogram(layer["value"][is_rating], edges)[0]
            counts -= np.histogram(layer["old_value"][is_rating], edges)[0]
        return counts

    def _by_key(self, movie_keys: Ints, counts: Ints) -> Ints:
        table = np.zeros(len(self._movie_table), np.int32)
        table[movie_keys] = counts
        return table

    def _follow_interactions(self, changes: Layer) -> None:
        self._interaction_layers = stacked(self._interaction_layers, changes)
        self.likes = padded(self.likes, len(self._movie_counts))
        add_likes(changes, self.like_threshold, 0, self.likes)
        self.recent = self.recent.with_changes(changes)
        if self.recent.is_short:
            self.recent = Recent.of(self.base, flattened(self._interaction_layers))

    def _follow_new_movies(self, changes: Layer) -> None:
        self.new_movie_checksums = padded(self.new_movie_checksums, len(self._movie_counts))
        _add_checksums(changes, self.new_movie_checksums)
        by_movie = changes.take(changes["partner"].argsort(kind="stable"))
        by_movie["key"], by_movie["partner"] = by_movie["partner"].copy(), by_movie["key"].copy()
        self._new_movie_layers = stacked(self._new_movie_layers, by_movie)


@kernel
def _add_checksums(changes: Layer, checksums: Ints) -> None:
    for change in changes:
        checksums[change["partner"]] += delta.difference(change)[2]
