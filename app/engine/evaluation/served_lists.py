"""Measuring the very code that serves, on feedback that its model has not seen."""

from collections.abc import Callable
from typing import Any

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.matrix import FeedbackMatrix, RatingMatrix
from app.engine.evaluation.ranking_metrics import TOP, score_lists
from app.engine.evaluation.replay import baseline_lists, has_had, replay
from app.engine.evaluation.report import ReplayErrors
from app.engine.model import Model
from app.engine.serving.query import ListQuery
from app.engine.serving.recommender import Recommender
from app.records import Feedback, Kind, Mask


class _Tally:
    """The served lists and the baselines' for some requests, with the hits to be found."""

    def __init__(self) -> None:
        self._lists: list[tuple[list[int], list[int], list[int]]] = []
        self._hits: list[set[int]] = []
        self._users: set[int] = set()

    def ask(
        self, recommender: Recommender, user_key: int, query: ListQuery, hits: set[int]
    ) -> None:
        served = [item.movie.key for item in recommender.recommend(user_key, query).items]
        own = recommender.viewer_history(user_key, query.at).interactions
        self._lists.append((served, *baseline_lists(recommender, own, query.repeat)))
        self._hits.append(hits)
        self._users.add(user_key)

    def figures(self) -> dict[str, Any]:
        """Fields for a `Report`."""
        if not self._hits:
            return {}
        served, trending, most_liked = (
            score_lists(tops, self._hits) for tops in zip(*self._lists, strict=True)
        )
        counts = {"lists": len(self._hits), "list_users": len(self._users)}
        return dict(served) | counts | {"trending": trending, "most_liked": most_liked}


def on_held_out(
    recommender: Recommender,
    hits: dict[int, set[int]],
    repeat: bool = False,
    on_progress: Callable[[float], None] = lambda done: None,
) -> dict[str, Any]:
    """One list for each user, asked for at the time of the model's latest feedback.

    Unless with `repeat`, what a user has already had is no hit, since no list could hold it.
    """
    tally = _Tally()
    query = ListQuery(TOP, repeat=repeat, at=int(recommender.model.matrix.times.max()))
    for done, (user_key, wanted) in enumerate(hits.items()):
        on_progress(done / len(hits))
        own = recommender.viewer_history(user_key, query.at).interactions
        if listable := {key for key in wanted if repeat or not has_had(own, key)}:
            tally.ask(recommender, user_key, query, listable)
    return tally.figures()


def hits_by_user(
    train: RatingMatrix, hits: Feedback, max_users: int | None = None, seed: int = 0
) -> dict[int, set[int]]:
    """The movies of each user among `hits`, where both user and movie occur in training."""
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


def in_replay(
    stream: Feedback,
    start: int,
    is_asked: Mask,
    is_predicted: Mask,
    train: Callable[[FeedbackMatrix], Model],
    catalogue: Catalogue,
    repeat: bool = False,
    on_progress: Callable[[float], None] = lambda done: None,
) -> dict[str, Any]:
    """Train on the first `start` rows of a stream in time order, and feed in the rest one by one.

    The model is trained again halfway. Just before a row goes in, its user's top ten is scored if
    the row `is_asked`, and its rating is predicted if it `is_predicted`. The stream names no
    rating or event twice.
    """
    tally, errors, halfway = _Tally(), [], (start + len(stream)) // 2
    for first, last in (start, halfway), (halfway, len(stream)):
        model = train(FeedbackMatrix.of(stream[:first]))
        asked, predicted = is_asked[first:last], is_predicted[first:last] & bool(model.rating)
        recommender = Recommender.of(model, None, catalogue)
        for step in replay(recommender, stream[first:last], np.flatnonzero(asked | predicted)):
            on_progress((first + step.position - start) / (len(stream) - start))
            now, user_key, movie_key = step.recommender, step.user_key, step.movie_key
            own = now.viewer_history(user_key, step.at).interactions
            if asked[step.position] and (repeat or not has_had(own, movie_key)):
                tally.ask(now, user_key, ListQuery(TOP, repeat=repeat, at=step.at), {movie_key})
            if predicted[step.position] and step.kind == Kind.RATING:
                times = step.at, ListQuery().at
                ratings = [now.predictor.predict(user_key, movie_key, at).rating for at in times]
                errors.append(np.subtract(ratings, step.value))
    if not errors:
        return tally.figures()
    rmse, without = np.sqrt(np.mean(np.square(errors), axis=0)).tolist()
    found = ReplayErrors(ratings=len(errors), rmse=rmse, without_drift=without)
    return tally.figures() | {"replay_errors": found}
