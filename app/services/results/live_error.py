"""Comparing each posted rating with what would have been predicted just before it."""

import random
import time
from contextlib import suppress

import numpy as np

from app.errors import UnknownMovie, UnknownUser
from app.records import Feedback, Kind, Mask
from app.rules import NO_TIMESTAMP
from app.services.replica.snapshot import Snapshot
from app.services.results.tally import Tally

# A prediction can cost more than storing the rating does, so a flood of ratings is sampled.
RATINGS_A_SECOND = 50
MOST_AT_ONCE = 1_000


class LiveError:
    """Use it from one thread."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._allowance, self._allowed_at = float(MOST_AT_ONCE), time.monotonic()

    def measure(self, before: Snapshot, given: Feedback, stands: Mask) -> None:
        """`before` has none of the feedback that was just `given`, of which `stands` was stored.

        As in a model's check, a cold start does not count. Nor does a second rating of a movie,
        whose prediction has seen the first.
        """
        recommender, model = before.recommender, before.model
        if not (model and recommender and recommender.model.rating):
            return
        errors, now = [], int(time.time())
        for at in self._sample(stands & (given.kinds == Kind.RATING)):
            user, movie, rating, when, _ = (column.item(at) for column in given.columns())
            if movie not in before.feedback.of_user(user).ratings().movie_keys:
                with suppress(UnknownUser, UnknownMovie):
                    when = now if when == NO_TIMESTAMP else when
                    errors.append(rating - recommender.predictor.predict(user, movie, when).rating)
        if errors:
            promised = model.report.get("replay_errors") or model.report
            self._tally.count_errors(model.id, errors, promised.get("rmse"))

    def _sample(self, wanted: Mask) -> list[int]:
        """As many of these places as a token bucket allows, chosen at random."""
        now, places = time.monotonic(), np.flatnonzero(wanted).tolist()
        allowance = min(self._allowance + (now - self._allowed_at) * RATINGS_A_SECOND, MOST_AT_ONCE)
        count = min(len(places), int(allowance))
        self._allowance, self._allowed_at = allowance - count, now
        return random.sample(places, count)
