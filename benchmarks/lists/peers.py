"""What Matinee's lists are compared with. Each peer yields every movie's score for each request.

A peer with a setting is tried with several values, and gets the best of them on the test rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import linalg, sparse
from threadpoolctl import threadpool_limits

from app.engine.evaluation.ranking_metrics import TOP, score_lists
from app.engine.top_k import top_k
from app.records import Feedback, Ints, Mask

EASE_MOVIES = 5_000


@dataclass
class Requests:
    """The lists that are asked of one trained model, while a stream of feedback comes in."""

    stream: Feedback
    is_like: Mask  # by row of the stream
    trained: int  # how many rows the model learns from
    positions: Ints  # ascending: how many rows have gone in before each request
    user_keys: Ints
    hits: list[set[int]]
    repeat: bool = False
    likes_only: bool = False  # whether the peer is shown nothing but the likes

    @cached_property
    def shown(self):
        """The rows of the stream that the peer learns from."""
        return np.flatnonzero(self.is_like | (not self.likes_only))

    @cached_property
    def matrix(self):
        """Users × movies, with a 1 for each pair that occurs in training."""
        shape = self.stream.user_keys.max() + 1, self.stream.movie_keys.max() + 1
        return binary_matrix(self.stream[self.shown[self.shown < self.trained]], shape)

    @cached_property
    def histories(self):
        """The movies that each request's user has had by then."""
        rows = self.shown[np.argsort(self.stream.user_keys[self.shown], kind="stable")]
        starts = np.searchsorted(self.stream.user_keys[rows], np.arange(self.matrix.shape[0] + 1))
        own = (rows[starts[key] : starts[key + 1]] for key in self.user_keys)
        return [
            np.unique(self.stream.movie_keys[mine[mine < position]])
            for mine, position in zip(own, self.positions, strict=True)
        ]


def binary_matrix(feedback, shape):
    pairs = feedback.user_keys, feedback.movie_keys
    return sparse.csr_matrix((np.ones(len(feedback), np.float32), pairs), shape).sign()


def trending(requests, half_life):
    """A count of likes that halves every so many rows."""
    counts, fed = np.zeros(requests.matrix.shape[1]), 0
    for position in requests.positions:
        if position > fed:
            liked = fed + np.flatnonzero(requests.is_like[fed:position])
            counts *= 0.5 ** ((position - fed) / half_life)
            np.add.at(
                counts, requests.stream.movie_keys[liked], 0.5 ** ((position - liked) / half_life)
            )
            fed = position
        yield counts


def als(requests):
    """Hu, Koren and Volinsky (2008), by `implicit`, with the user solved afresh each time."""
    from implicit.cpu.als import AlternatingLeastSquares

    movies, starts = (
        np.concatenate(requests.histories),
        np.cumsum([0, *map(len, requests.histories)]),
    )
    shape = len(starts) - 1, requests.matrix.shape[1]
    histories = sparse.csr_matrix((np.ones(len(movies), np.float32), movies, starts), shape)
    model = AlternatingLeastSquares(factors=64, regularization=30, alpha=2, random_state=0)
    model.fit(requests.matrix, show_progress=False)
    users = model.recalculate_user(np.arange(shape[0]), histories)
    for start in range(0, len(users), 500):
        yield from users[start : start + 500] @ model.item_factors.T


def ease(requests, penalty):
    """Steck (2019), on the most rated movies."""
    head = np.argsort(-requests.matrix.getnnz(axis=0), kind="stable")[:EASE_MOVIES]
    columns = requests.matrix[:, head]
    gram = (columns.T @ columns).toarray()
    gram[np.diag_indices_from(gram)] += penalty
    inverse = linalg.inv(gram, overwrite_a=True, assume_a="pos")
    weights = np.ascontiguousarray(-inverse / inverse.diagonal())
    np.fill_diagonal(weights, 0)
    places = np.full(requests.matrix.shape[1], -1)
    places[head] = np.arange(len(head))
    scores = np.full(len(places), -np.inf, np.float32)
    for history in requests.histories:
        own = places[history]
        scores[head] = weights[own[own >= 0]].sum(axis=0)
        yield scores


MOST_LIKED, TRENDING, ALS, EASE = "Most liked", "Trending", "implicit ALS", "EASE"
PEERS = {
    MOST_LIKED: [partial(trending, half_life=np.inf)],
    TRENDING: [partial(trending, half_life=rows) for rows in (300, 1_000, 3_000, 10_000)],
    ALS: [als],
    EASE: [partial(ease, penalty=penalty) for penalty in (100, 500)],
}


def also_on_likes(tries):
    """These forms of a peer, and each of them again when it is shown nothing but the likes."""

    def on_likes(peer, requests):
        return peer(replace(requests, likes_only=True))

    return [*tries, *(partial(on_likes, peer) for peer in tries)]


@threadpool_limits.wrap(limits=1, user_api="blas")  # `implicit` runs threads of its own
def best_ndcg(tries, rounds):
    """The best nDCG@10 of some forms of a peer, which is trained anew for each `Requests`."""
    hits = [wanted for requests in rounds for wanted in requests.hits]
    lists = ((top for requests in rounds for top in _tops(peer, requests)) for peer in tries)
    return max(score_lists(tops, hits).ndcg_at_10 for tops in lists)


def cosine_neighbours(feedback, movies, movie_keys):
    """For each of these movies, the ten whose buyers are most alike by cosine."""
    matrix = binary_matrix(feedback, (feedback.user_keys.max() + 1, movies))
    unit = matrix @ sparse.diags(np.maximum(matrix.getnnz(axis=0), 1) ** -0.5)
    cosines = (unit.T @ unit).tocsr()
    return {key: _top(cosines[key].toarray()[0], [key]) for key in movie_keys}


def _tops(peer, requests):
    for scores, history in zip(peer(requests), requests.histories, strict=True):
        yield _top(scores, [] if requests.repeat else history)


def _top(scores, left_out):
    scores = scores.astype(np.float32)
    scores[left_out] = -np.inf
    return top_k(scores, TOP).tolist()
