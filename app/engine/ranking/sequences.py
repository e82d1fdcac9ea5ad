"""Each user's interactions in time order, and which movies follow one another in them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from app.engine.data.matrix import FeedbackMatrix
from app.engine.jit import all_cores, kernel
from app.engine.ranking.neighbours import Neighbours, row_width
from app.engine.top_k import top_k
from app.records import Floats, Ints

WINDOW = 30  # interactions to each side
_USER_DAMPING = 0.3  # one interaction among thousands says less than one among ten
_COUNT_SHRINKAGE = 2.0  # added to a movie's count, so that the rarest do not seem close to all
_SUPPORT_SHRINKAGE = 1.0  # a link that so many users made counts for half
_MOST_ENTRIES = 20_000_000  # past this, a sample of the users says as much as all
_MOST_OCCURRENCES = 20_000  # of one movie, likewise
_HALF_STEPS = 4_096


class _Entries(NamedTuple):
    users: Ints
    movies: Ints
    turns: Ints  # midranks of the times, doubled to stay whole
    ties: Ints  # how many of the user's interactions share the time
    weights: Floats


@dataclass(frozen=True)
class Sequences:
    entries: _Entries
    by_movie: Ints  # positions in `entries`
    movie_starts: Ints  # in `by_movie`

    @classmethod
    def of(cls, interactions: FeedbackMatrix, weights: Floats, seed: int) -> Self:
        random, step = np.random.default_rng(seed), len(interactions) // _MOST_ENTRIES + 1
        parts, first_user = [], 0
        for starts in interactions.block_starts():
            counts = np.diff(starts)
            users = np.repeat(np.arange(first_user, first_user + len(counts)), counts)
            first_user += len(counts)
            # Shuffled, so that the window holds a fair sample of those that share a time.
            some = np.flatnonzero(users % step == 0)
            some = some[np.argsort(users[some] + random.random(len(some)))]
            moments = users[some] << 32 | interactions.times[starts[0] + some]
            order = moments.argsort(kind="stable")
            at, sizes = starts[0] + some[order], counts[users[some] - users[0]]
            damped = weights[at] * sizes ** (-_USER_DAMPING / 2)
            columns = users[some].astype(np.int32), interactions.movie_rows[at]
            parts.append((*columns, *midranks(moments[order]), damped.astype(np.float32)))
        entries = _Entries(*map(np.concatenate, zip(*parts, strict=True)))
        del parts
        counts = np.bincount(entries.movies, minlength=interactions.movies)
        by_movie = entries.movies.argsort(kind="stable").astype(np.int32)
        return cls(entries, by_movie, np.append(0, counts.cumsum()))

    def neighbours(self, is_directed: bool, reach: float, exponent: float) -> Neighbours:
        """For each movie, those that users came to near it, as a shrunk cosine.

        One that came `distance` interactions later adds `distance ** -exponent`, up to a
        distance of `reach`. So does an earlier one, unless the count `is_directed`.
        """
        distances = np.maximum(np.arange(_HALF_STEPS) / 2, 1)
        nearness = (distances**-exponent).astype(np.float32)
        counts = np.diff(self.movie_starts)
        scales = ((counts + _COUNT_SHRINKAGE) ** -0.5).astype(np.float32)
        shape = len(counts), row_width(len(counts))
        targets, weights = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        rule = nearness, is_directed, 2.0 * reach

        def count(movies: tuple[int, int]) -> None:
            index = self.entries, self.by_movie, self.movie_starts
            _count(movies[0], movies[1], *index, rule, scales, targets, weights)

        with all_cores() as pool:
            list(pool.map(count, pairwise(np.linspace(0, len(counts), 17).astype(int).tolist())))
        return Neighbours.of(np.arange(len(counts)), targets, weights, counts)


def midranks(moments: Ints) -> tuple[Ints, Ints]:
    """Each one's midrank, doubled to stay whole, and how many are equal to it. Both are int32."""
    _, group, sizes = np.unique(moments, return_inverse=True, return_counts=True)
    return (2 * sizes.cumsum() - sizes).astype(np.int32)[group], sizes.astype(np.int32)[group]


@kernel
def _count(
    first: int,
    last: int,
    entries: _Entries,
    by_movie: Ints,
    movie_starts: Ints,
    rule: tuple[Floats, bool, float],
    scales: Floats,
    targets: Ints,
    kept: Floats,
) -> None:
    """Fill the rows from `first` to `last`, each from a dense accumulator (Gustavson, 1978)."""
    users, movies, turns, ties, weights = entries
    nearness, is_directed, reach = rule
    sums = np.zeros((len(scales), 2), np.float32)  # the weight, and the number of users
    touched, scores = np.empty(len(scales), np.int32), np.empty(len(scales), np.float32)
    for movie in range(first, last):
        start, stop, size = movie_starts[movie], movie_starts[movie + 1], 0
        step = (stop - start) // _MOST_OCCURRENCES + 1
        for occurrence in range(start, stop, step):
            a = by_movie[occurrence]
            for direction in range(-1, 2, 2):
                side = 0.0 if is_directed and direction < 0 else 1.0
                for b in range(a + direction, a + direction * (WINDOW + 1), direction):
                    if not 0 <= b < len(users) or users[b] != users[a]:
                        break
                    apart, share = abs(turns[b] - turns[a]), side
                    if apart == 0:  # the mean distance among those that share a time
                        apart, share = 2 * (ties[a] + 1) // 3, 0.5 if is_directed else 1.0
                    elif apart > reach or side == 0:
                        break
                    other = movies[b]
                    if sums[other, 1] == 0:
                        touched[size], size = other, size + 1
                    share *= nearness[min(apart, len(nearness) - 1)]
                    sums[other, 0] += share * weights[a] * weights[b]
                    sums[other, 1] += 1
        for i in range(size):
            total, support = sums[touched[i], 0], sums[touched[i], 1]
            sums[touched[i], 0] = sums[touched[i], 1] = 0
            confidence = support / (support + _SUPPORT_SHRINKAGE)
            scores[i] = step * total * confidence * scales[movie] * scales[touched[i]]
        for place, i in enumerate(top_k(scores[:size], targets.shape[1])):
            targets[movie, place], kept[movie, place] = touched[i], scores[i]
