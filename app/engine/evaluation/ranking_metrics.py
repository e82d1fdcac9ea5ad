"""How good the lists are: nDCG (Järvelin and Kekäläinen, 2002), recall and coverage."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.matrix import FeedbackMatrix
from app.engine.evaluation.report import Lists
from app.engine.model import Model
from app.engine.serving.query import ListQuery
from app.engine.serving.recommender import Recommender
from app.records import Ratings

TOP = 10


@dataclass(frozen=True)
class ListQuality:
    users: int  # who had a hit to find; with none, every score is 0
    threshold: float
    model: Lists
    most_liked: Lists


def list_quality(
    model: Model,
    catalogue: Catalogue,
    test: Ratings,
    max_users: int | None = None,
    seed: int = 0,
    threshold: float | None = None,
) -> ListQuality:
    """Score the served lists, and the most liked movies, on ratings that the model has not seen.

    A hit is a test rating of at least `threshold`, by default the model's own idea of a like.
    """
    feedback = CurrentFeedback(model.matrix)
    threshold = feedback.like_threshold if threshold is None else threshold
    matrix = model.matrix
    hits = hits_by_user(matrix, test, threshold, max_users, seed)
    recommender, query = Recommender(model, feedback, catalogue), ListQuery(TOP)
    likes = np.bincount(matrix.movie_rows[matrix.values >= threshold], minlength=matrix.movies)
    best_liked = matrix.movie_keys[np.argsort(-likes, kind="stable")]
    best_liked = best_liked[catalogue.visible[best_liked]]

    def served(user_key: int) -> list[int]:
        return [item.movie.key for item in recommender.recommend(user_key, query).items]

    def most_liked(user_key: int) -> list[int]:
        rated = set(feedback.of_user(user_key).movie_keys.tolist())
        return [key for key in best_liked[: len(rated) + TOP].tolist() if key not in rated][:TOP]

    return ListQuality(
        len(hits), threshold, score_lists(served, hits), score_lists(most_liked, hits)
    )


def hits_by_user(
    train: FeedbackMatrix,
    test: Ratings,
    threshold: float,
    max_users: int | None = None,
    seed: int = 0,
) -> dict[int, set[int]]:
    """The liked test movies of each user, where both user and movie occur in training."""
    hits = test[test.values >= np.float32(threshold)]
    user_rows, movie_rows = train.rows_of(hits.user_keys, hits.movie_keys)
    hits = hits[(user_rows >= 0) & (movie_rows >= 0)]
    users = np.unique(hits.user_keys)
    if max_users is not None and len(users) > max_users:
        users = np.sort(np.random.default_rng(seed).choice(users, max_users, replace=False))
        hits = hits[np.isin(hits.user_keys, users)]
    found: dict[int, set[int]] = {user_key: set() for user_key in users.tolist()}
    for user_key, movie_key in zip(hits.user_keys.tolist(), hits.movie_keys.tolist(), strict=True):
        found[user_key].add(movie_key)
    return found


def score_lists(top_of: Callable[[int], Iterable[int]], hits: dict[int, set[int]]) -> Lists:
    """Mean scores of the lists of movie keys that `top_of` gives for each user key."""
    gains = (1 / np.log2(np.arange(TOP) + 2)).tolist()
    ndcg = recall = 0.0
    listed: set[int] = set()
    for user_key, wanted in hits.items():
        top = list(top_of(user_key))
        found = [gain for gain, movie_key in zip(gains, top, strict=False) if movie_key in wanted]
        ndcg += sum(found) / sum(gains[: len(wanted)])
        recall += len(found) / len(wanted)
        listed.update(top)
    users = max(len(hits), 1)
    return Lists(ndcg_at_10=ndcg / users, recall_at_10=recall / users, coverage=len(listed))
