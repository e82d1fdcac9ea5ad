"""How interested someone is in watching each movie, given what they rated and when.

Interest is the sum of three parts: the embedding's, for every movie, and for the most rated ones
(the *head*) their neighbours' and the trend's. It is linear in the ratings, so it needs no
training for a new user and can be traced back to each rating.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from app.engine.data.matrix import RatingMatrix
from app.engine.jit import kernel
from app.engine.linalg import user_embedding
from app.engine.ranking.ease import EaseResidual
from app.engine.ranking.low_rank import Embedding
from app.engine.ranking.trends import Trends
from app.records import Floats, Ints

_HEAD_RATINGS = 9  # with fewer, a movie gains little from weights of its own
_LEAST_HEAD, _MOST_HEAD = 1_000, 4_000
_LIKING = 0.45  # the extra emphasis on a rating for each standard deviation above the mean
_LEAST_EMPHASIS = 0.05
_RECENCY, _RECENT_SECONDS = 0.8, 60.0  # the extra emphasis on the latest, and when it is halved
_USUAL_TREND, _LATEST_TREND = 0.3, 0.2  # the trends at a user's mean time and at their last


class Interest(NamedTuple):
    head: Floats  # float32 (head,)
    taste: Floats  # float32 (rank,) whose product with any other movie's embedding gives the same


class _Head(NamedTuple):
    places: Ints  # in the head, for each movie row and for -1; -1 outside it
    directions: Floats  # (rank, head) the embedding, turned so that sums run along rows
    targets: Ints
    weights: Floats
    period_ends: Ints
    shares: Floats


@dataclass(frozen=True)
class InterestModel:
    STORED_AS = ("head", "embedding", "neighbours", "trends", "mean", "spread")

    head: Ints  # int32 movie rows, the most rated first
    embedding: Embedding
    neighbours: EaseResidual
    trends: Trends
    mean: float  # of all ratings
    spread: float  # their standard deviation

    @classmethod
    def fit(cls, matrix: RatingMatrix, seed: int) -> Self:
        counts = matrix.movie_counts()
        size = np.clip(np.sum(counts >= _HEAD_RATINGS), _LEAST_HEAD, _MOST_HEAD)
        head = np.argsort(-counts, kind="stable")[:size].astype(np.int32)
        trends, embedding = Trends.fit(matrix, head), Embedding.fit(matrix, seed)
        neighbours = EaseResidual.fit(matrix, head, embedding)
        first_times = np.full(matrix.movies, np.iinfo(np.uint32).max, np.uint32)
        np.minimum.at(first_times, matrix.movie_rows, matrix.times)
        boosts = trends.boosts(counts, first_times)
        # A boost raises the interest in a movie, and not what having rated it says. The
        # neighbours' part is left alone, since for a new movie it is mostly noise.
        vectors, scales = embedding.vectors * boosts[:, None], embedding.scales / boosts
        embedding = replace(embedding, vectors=vectors, scales=scales)
        mean, spread = float(matrix.values.mean()), float(matrix.values.std()) or 1.0
        return cls(head, embedding, neighbours, trends, mean, spread)

    def interest(self, rows: Ints, values: Floats, times: Ints) -> Interest:
        """Of someone with these ratings. A row of -1 is a movie that the model has not met."""
        emphasis = _emphasis(values, times, self.mean, self.spread)
        taste = user_embedding(self.embedding.vectors, self.embedding.scales, rows, emphasis)
        return Interest(_interest_in_head(self._head, taste, rows, emphasis, times), taste)

    def pulls(
        self, rows: Ints, values: Floats, times: Ints, targets: Ints, embeddings: Floats
    ) -> Floats:
        """What each rating adds to the interest in some movies, float32 (targets, ratings).

        `targets` are their rows, with -1 for a new one, and `embeddings` their vectors.
        """
        head, embedding = self._head, self.embedding
        sources = embedding.vectors[rows] * (embedding.scales[rows] * (rows >= 0))[:, None]
        in_head = np.flatnonzero(head.places[targets] >= 0)
        embeddings = embeddings.copy()
        embeddings[in_head, self.neighbours.base_rank :] = 0
        pulls: Floats = np.einsum("tk,rk->tr", embeddings, sources)
        wanted = np.full(len(self.head), -1, np.int32)
        wanted[head.places[targets[in_head]]] = in_head
        rated = np.flatnonzero(head.places[rows] >= 0)
        places = head.places[rows[rated]]
        reached = wanted.take(head.targets[places])
        which, column = np.divmod(np.flatnonzero(reached >= 0), reached.shape[1])
        pulls[reached[which, column], rated[which]] += head.weights[places[which], column]
        return pulls * _emphasis(values, times, self.mean, self.spread)

    def place(self, matrix: RatingMatrix, user_rows: Ints, times: Ints) -> Floats:
        """The embedding of a new movie that these users rated at these times."""
        boost = self.trends.boosts(np.array([len(times)]), times.min(keepdims=True))
        return self.embedding.place(matrix, user_rows) * boost

    def order(self) -> Ints:
        """Movie rows: the head, then the rest by the falling length of their embeddings."""
        tail = np.flatnonzero(self._head.places[:-1] < 0)
        by_length = np.argsort(-self.embedding.lengths[tail], kind="stable")
        return np.append(self.head, tail[by_length]).astype(np.int32)

    @cached_property
    def _head(self) -> _Head:
        places = np.full(len(self.embedding.vectors) + 1, -1, np.int32)
        places[self.head] = np.arange(len(self.head))
        directions = np.ascontiguousarray(
            self.embedding.vectors[self.head, : self.neighbours.base_rank].T
        )
        targets, weights, trends = self.neighbours.targets, self.neighbours.weights, self.trends
        return _Head(places, directions, targets, weights, trends.period_ends(), trends.shares)


@kernel
def _emphasis(values: Floats, times: Ints, mean: float, spread: float) -> Floats:
    """How much each rating counts: likes more than dislikes, and the latest more than the rest."""
    latest = total = 0.0
    for time in times:
        latest = time if time > latest else latest
    emphasis = np.empty(len(values), np.float32)
    for at in range(len(values)):
        emphasis[at] = 1 + _RECENCY / (1 + (latest - times[at]) / _RECENT_SECONDS)
        total += emphasis[at]
    for at in range(len(values)):
        liking = 1 + _LIKING * (values[at] - mean) / spread
        emphasis[at] *= len(values) / total * max(liking, _LEAST_EMPHASIS)
    return emphasis


@kernel
def _interest_in_head(
    head: _Head, taste: Floats, rows: Ints, emphasis: Floats, times: Ints
) -> Floats:
    usual = latest = 0
    for time in times:
        period = 0
        for at in range(len(head.period_ends)):  # by index, which vectorises
            period += time > head.period_ends[at]
        usual, latest = usual + period, max(latest, period)
    usual = (usual + len(times) // 2) // len(times)

    interest = np.empty(len(head.targets), np.float32)
    for movie in range(len(interest)):
        interest[movie] = (
            _USUAL_TREND * head.shares[usual, movie] + _LATEST_TREND * head.shares[latest, movie]
        )
    for k in range(len(head.directions)):
        strength, direction = taste[k], head.directions[k]
        for movie in range(len(interest)):
            interest[movie] += strength * direction[movie]
    for at in range(len(rows)):
        place = head.places[rows[at]]
        if place >= 0:
            targets, weights, weight = head.targets[place], head.weights[place], emphasis[at]
            for k in range(len(targets)):
                interest[targets[k]] += weight * weights[k]
    return interest
