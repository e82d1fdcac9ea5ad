"""Replay: feeding feedback to a recommender in time order, as a live service would meet it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.engine.data.likes import likings
from app.engine.evaluation.ranking_metrics import TOP
from app.engine.serving.query import ListQuery
from app.engine.serving.recommender import Recommender
from app.engine.serving.rules import allowed_movies, is_left_out
from app.engine.top_k import top_k_among
from app.records import Feedback, Floats, Ints, Mask

_LEAST_TARGETS = 200
_MOVIES_PLACED_AT_ONCE = 50


class Step(NamedTuple):
    """One row that is about to go in, and the recommender as it stands just before."""

    recommender: Recommender
    position: int
    user_key: int
    movie_key: int
    value: float
    at: int
    kind: int
    unfed: Feedback | None  # the user's own earlier rows that the recommender has not been given


def replay(
    recommender: Recommender, later: Feedback, positions: Ints, lag: int = 0
) -> Iterator[Step]:
    """Stop at each of some ascending positions whose user and movie have both occurred before.

    With a `lag`, up to so many rows may not have gone in yet, which is quicker.
    """
    fed, most = 0, _MOVIES_PLACED_AT_ONCE if lag else None
    rows = zip(*(column.tolist() for column in later[positions].columns()), strict=True)
    for position, row in zip(positions.tolist(), rows, strict=True):
        if position - fed > lag:
            feedback = recommender.feedback.with_changes(later[fed:position])
            recommender, fed = recommender.updated(feedback, recommender.catalogue, most), position
        own = fed + np.flatnonzero(later.user_keys[fed:position] == row[0])
        is_known = len(own) or recommender.feedback.user_count(row[0])
        if is_known and recommender.feedback.movie_count(row[1]):
            user_key, movie_key, value, at, kind = row
            unfed = later[own] if len(own) else None
            yield Step(recommender, position, user_key, movie_key, value, at, kind, unfed)


def are_targets(feedback: Feedback, like_threshold: float) -> Mask:
    """The rows that lists should foretell: likes, or where those are few, saves and views too."""
    quarters = likings(feedback.kinds, feedback.values, like_threshold)
    least = np.sort(quarters)[-_LEAST_TARGETS:][0] if len(quarters) else 1
    targets: Mask = quarters >= max(least, 1)
    return targets


def has_had(interactions: Feedback, movie_key: int) -> bool:
    """Whether a list would leave this movie out, unless it is asked for with `repeat`."""
    at = interactions.movie_keys.searchsorted(movie_key)
    is_there = at < len(interactions) and interactions.movie_keys[at] == movie_key
    return bool(is_there and is_left_out(interactions.kinds.item(at), False))


def baseline_lists(
    recommender: Recommender, interactions: Feedback, repeat: bool
) -> tuple[list[int], list[int]]:
    """The keys of what is trending, and of the most liked, less what this user may not be shown."""
    movies, query = recommender.scorer.movies, ListQuery(repeat=repeat)
    allowed = allowed_movies(recommender.catalogue, query, [interactions])
    allowed &= recommender.new_titles.has_feedback

    def top(counts: Floats) -> list[int]:
        keys: list[int] = movies.keys[top_k_among(counts, TOP, movies.keys, allowed)].tolist()
        return keys

    return top(movies.counts.liked_now), top(movies.counts.all_time)
