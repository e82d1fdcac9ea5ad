"""The `sgd` trainer beside Surprise's SVD, on a million generated ratings.

    python -m benchmarks.sgd

It needs `scikit-surprise`. Times are for the fit alone, from each library's own form of the
ratings and already compiled, as the best of seven for `sgd`. Surprise keeps each rating as a Python
object, and is much quicker when they were loaded user by user, so both orders are timed.
"""

import timeit
from functools import partial

import numpy as np
import surprise

from app.engine.data.matrix import RatingMatrix
from app.engine.rating.trainers.registry import fit
from app.engine.rating.trainers.settings import TrainSettings
from harness import datasets

EPOCHS = 20


def best_seconds(work, runs):
    return min(timeit.repeat(work, number=1, repeat=runs))


def speed(users, movies):
    ratings = datasets.generated(1_000_000, users, movies)
    matrix = RatingMatrix.of(ratings)
    reader = surprise.Reader(rating_scale=(0.5, 5))
    orders = {"in time order": ratings, "by user": ratings[np.argsort(ratings.pairs())]}
    print(f"1,000,000 ratings, {users:,} users, {movies:,} movies, {EPOCHS} epochs")
    for order, rows in orders.items():
        table = datasets.frame(rows).iloc[:, :3]
        trainset = surprise.Dataset.load_from_df(table, reader).build_full_trainset()
        for factors in 32, 128:
            settings = TrainSettings(trainer="sgd", factors=factors, epochs=EPOCHS)
            peer = surprise.SVD(n_factors=factors, n_epochs=EPOCHS, random_state=0)
            ours = best_seconds(partial(fit, matrix, None, settings), runs=7)
            theirs = best_seconds(partial(peer.fit, trainset), runs=1)
            times = f"sgd {ours:.3f} s, Surprise {theirs:.2f} s: {theirs / ours:.1f} times"
            print(f"  {order}, {factors} factors: {times}")


if __name__ == "__main__":
    speed(users=6_000, movies=4_000)
    speed(users=50_000, movies=10_000)
