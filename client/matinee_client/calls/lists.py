"""Predictions and lists, as they come and as data frames."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any, Unpack

from matinee_client import frames
from matinee_client import types as t
from matinee_client.sending import Sender
from matinee_client.steps import Steps, call

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_PAIRS = 10_000


class ListCalls(Sender):
    @call
    def predict(self, /, **query: Unpack[t.PredictQuery]) -> Steps[t.Prediction]:
        """Predict one user's rating of one movie."""
        return self._send("GET", "/predict", query)

    @call
    def predict_many(
        self, /, pairs: Iterable[tuple[t.Id, t.Id]], **query: Unpack[t.PredictManyQuery]
    ) -> Steps[list[t.Prediction | t.ColdPair]]:
        """Predict any number of (user, movie) pairs, in order. A cold pair carries its `code`."""
        items, waiting = [], ({"user": user, "movie": movie} for user, movie in pairs)
        while some := list(islice(waiting, MAX_PAIRS)):
            items += (yield from self._send("POST", "/predict", query, {"pairs": some}))["items"]
        return items

    @call
    def recommend(self, /, **options: Unpack[t.RecommendBody]) -> Steps[t.Recommendations]:
        """A list for a `user`, for several `users`, or for a visitor's `ratings` and `events`."""
        return self._list("/recommend", options)

    @call
    def similar(self, /, **options: Unpack[t.SimilarBody]) -> Steps[t.MovieList]:
        """The movies that are most like one `movie`."""
        return self._list("/similar", options)

    @call
    def popular(self, /, **options: Unpack[t.PopularBody]) -> Steps[t.MovieList]:
        """The best-liked movies."""
        return self._list("/popular", options)

    @call
    def onboarding(self, /, **options: Unpack[t.OnboardingBody]) -> Steps[t.MovieList]:
        """Well-known movies whose ratings would tell the most about a new user."""
        return self._list("/onboarding", options)

    @call
    def audience(self, /, **query: Unpack[t.AudienceQuery]) -> Steps[t.Audience]:
        """The users who most want one `movie`."""
        return self._send("GET", "/audience", query)

    @call
    def recommend_frame(
        self, /, users: Iterable[t.Id], **options: Unpack[t.RecommendGivenQuery]
    ) -> Steps["DataFrame"]:
        """The list of each distinct user, with a row for each `user` and `rank`."""
        distinct, lists = frames.distinct(users), []
        for user in frames.ids_in(distinct):
            lists.append((yield from self._list("/recommend", {**options, "user": user}))["items"])
        return frames.of_lists(distinct, lists, options.get("offset", 0) + 1, self.id_types)

    @call
    def predict_frame(
        self,
        /,
        pairs: "DataFrame",
        user: str = "user",
        movie: str = "movie",
        **query: Unpack[t.PredictManyQuery],
    ) -> Steps["DataFrame"]:
        """`pairs` with the columns `prediction`, `std`, `source` and, for a cold pair, `code`."""
        ids = zip(frames.ids_in(pairs[user]), frames.ids_in(pairs[movie]), strict=True)
        return frames.with_predictions(
            pairs, (yield from ListCalls.predict_many.steps(self, ids, **query))
        )

    def to_frame(self, items: Iterable[Mapping[str, Any]]) -> "DataFrame":
        """Any answer's items as a data frame, whose ids have the types in `id_types`."""
        return frames.frame_of(items, self.id_types)
