"""The `sgd` trainer's adaptive steps beside its fixed ones, and those beside Surprise's SVD.

    python -m benchmarks.sgd

The second part, on a million generated ratings, needs `scikit-surprise`.
Its times are for the fit alone, from each library's own form of the
ratings and already compiled, as the best of seven for `sgd`. Surprise keeps each rating as a Python
object, and is much quicker when they were loaded user by user, so both orders are timed.
"""

import time
import timeit
from functools import partial

import numpy as np

from app.engine.data.matrix import RatingMatrix
from app.engine.rating.trainers.registry import fit
from app.engine.rating.trainers.settings import TrainSettings
from harness import datasets

EPOCHS = 20


def best_seconds(work, runs):
    return min(timeit.repeat(work, number=1, repeat=runs))


def adaptive_against_fixed(name):
    """Each stops early by itself. An epoch's cost is the median of the processor's time."""
    train, test = datasets.fixed_split(name)
    matrix = RatingMatrix.of(train)
    users, movies = matrix.rows_of(test.user_keys, test.movie_keys)
    known, costs = (users >= 0) & (movies >= 0), []
    print(name)
    for steps, rate in ("fixed", 0.01), ("adaptive", None):
        settings, ticks = TrainSettings(trainer="sgd", learning_rate=rate), []
        result = fit(matrix, None, settings, lambda *_, to=ticks: to.append(time.process_time()))
        errors = result.factors.predict(users[known], movies[known]) - test.values[known]
        costs.append(np.median(np.diff(ticks)))
        reached = f"RMSE {np.sqrt(np.mean(errors**2)):.4f} after {result.settings.epochs} epochs"
        print(f"  {steps} steps: {reached}, each {costs[-1] / costs[0]:.2f} of a fixed one")


def speed(users, movies):
    import surprise

    ratings = datasets.generated(1_000_000, users, movies)
    matrix = RatingMatrix.of(ratings)
    reader = surprise.Reader(rating_scale=(0.5, 5))
    orders = {"in time order": ratings, "by user": ratings[np.argsort(ratings.pairs())]}
    print(f"1,000,000 ratings, {users:,} users, {movies:,} movies, {EPOCHS} epochs")
    for order, rows in orders.items():
        table = datasets.frame(rows).iloc[:, :3]
        trainset = surprise.Dataset.load_from_df(table, reader).build_full_trainset()
        for factors in 32, 128:
            settings = TrainSettings(learning_rate=0.01, factors=factors, epochs=EPOCHS)
            peer = surprise.SVD(n_factors=factors, n_epochs=EPOCHS, random_state=0)
            ours = best_seconds(partial(fit, matrix, None, settings), runs=7)
            theirs = best_seconds(partial(peer.fit, trainset), runs=1)
            times = f"sgd {ours:.3f} s, Surprise {theirs:.2f} s: {theirs / ours:.1f} times"
            print(f"  {order}, {factors} factors: {times}")


if __name__ == "__main__":
    for name in datasets.MOVIELENS, datasets.TWEETINGS, datasets.LESSON:
        adaptive_against_fixed(name)
    speed(users=6_000, movies=4_000)
    speed(users=50_000, movies=10_000)
