"""List quality beside the peers: `python -m benchmarks.lists`, with `implicit` installed.

Two ways of holding out a fifth of the ratings: at random, and each user's latest. Every method
ranks all the training movies that a user has not rated.
"""

import time
from functools import partial

import numpy as np
from scipy import linalg, sparse
from threadpoolctl import threadpool_limits

from app.engine.data.catalogue import Catalogue
from app.engine.data.matrix import FeedbackMatrix
from app.engine.data.row_table import row_table
from app.engine.evaluation.ranking_metrics import TOP, hits_by_user, list_quality, score_lists
from app.engine.model import build_model
from app.engine.rating.trainers.registry import fit
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.serving.warm_up import warm_up
from app.records import Movie, Ratings
from harness import datasets


def latest_split(name):
    ratings = datasets.real(name)
    shuffled = np.random.default_rng(0).random(len(ratings))  # breaks ties in time
    ratings = ratings[np.lexsort((shuffled, ratings.times, ratings.user_keys))]
    users = ratings.user_keys
    counts, turns = np.bincount(users)[users], np.arange(len(users)) - np.searchsorted(users, users)
    is_test = turns >= counts - counts // 5
    return ratings[~is_test], ratings[is_test]


def with_dense_keys(train, test):
    """Movie keys as the database gives them, since one set's ids run into the millions."""
    both = Ratings.join([train, test])
    ids, keys = np.unique(both.movie_keys, return_inverse=True)
    both = Ratings(both.user_keys, keys.astype(np.int32), both.values, both.times)
    catalogue = Catalogue.of(Movie(key, str(id_)) for key, id_ in enumerate(ids))
    return both[: len(train)], both[len(train) :], catalogue


def ease(rated, penalty=300, size=6_000):
    head = np.argsort(-rated.sum(axis=0), kind="stable")[:size]
    columns = rated[:, head]
    gram = (columns.T @ columns).toarray() + penalty * np.eye(len(head), dtype=np.float32)
    inverse = linalg.inv(gram, assume_a="pos")
    weights = np.ascontiguousarray(-inverse / inverse.diagonal())

    def scores_of(user):
        scores = np.full(rated.shape[1], -1e9)
        scores[head] = (columns[[user]] @ weights)[0]
        return scores

    return scores_of


def als(rated, **settings):
    from implicit.cpu.als import AlternatingLeastSquares

    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(random_state=0, **settings)
        model.fit(sparse.csr_matrix(rated), show_progress=False)
    return lambda user: model.item_factors @ model.user_factors[user]


PEERS = {
    "implicit ALS, default": als,
    "implicit ALS, tuned": partial(als, factors=64, regularization=30, alpha=2),
    "EASE": ease,
}


def peer_scores(peer, matrix, inputs, hits):
    columns = (inputs.astype(np.float32), matrix.movie_rows, matrix.starts.astype(np.int32))
    rated = sparse.csr_array(columns, copy=True)
    rated.eliminate_zeros()
    scores_of, user_table = peer(rated), row_table(matrix.user_keys)

    def top_of(user_key):
        user = user_table[user_key]
        scores = scores_of(user)
        scores[matrix.movie_rows[matrix.starts[user] : matrix.starts[user + 1]]] = -np.inf
        top = np.argpartition(-scores, TOP)[:TOP]
        return matrix.movie_keys[top[np.argsort(-scores[top])]].tolist()

    return score_lists(top_of, hits)


def compare(train, test):
    train, test, catalogue = with_dense_keys(train, test)
    matrix = FeedbackMatrix.of(train)
    factors = fit(matrix, None, TrainSettings()).factors
    start = time.process_time()
    model = build_model(matrix, factors, catalogue, seed=0)
    seconds = time.process_time() - start
    quality = list_quality(model, catalogue, test)
    yield f"Matinee (built in {seconds:.1f} s of CPU)", quality.model
    yield "Most liked", quality.most_liked
    hits = hits_by_user(matrix, test, quality.threshold)
    inputs = {"all": np.ones(len(matrix)), "liked": matrix.values >= quality.threshold}
    for name, peer in PEERS.items():
        for kind, weights in inputs.items():
            yield f"{name}, on {kind} ratings", peer_scores(peer, matrix, weights, hits)


def main():
    warm_up()
    splits = {"a random": partial(datasets.fixed_split, fraction=0.2), "the latest": latest_split}
    for name in datasets.MOVIELENS, datasets.TWEETINGS:
        for kind, split in splits.items():
            print(f"\n{f'{name}, {kind} fifth':44}  nDCG@10  recall@10  coverage")
            for method, scores in compare(*split(name)):
                ndcg, recall, coverage = vars(scores).values()
                print(f"{method:44} {ndcg:8.4f} {recall:10.4f} {coverage:9}", flush=True)


if __name__ == "__main__":
    main()
