"""The default trainer's error and fit time beside Surprise, cmfrec and myFM, on the fixed splits.

    python -m benchmarks.accuracy [DATA ...]

It needs the peers in benchmarks/requirements.txt. Times are for the fit alone, from each library's
own form of the ratings and already compiled. Matinee's figures are means over three seeds; each
peer runs once.
"""

import argparse
import time
from functools import partial
from typing import NamedTuple

import cmfrec
import myfm
import numpy as np
import surprise
from scipy import sparse

from app.engine.data.matrix import RatingMatrix
from app.engine.rating.trainers.base import Validation
from app.engine.rating.trainers.registry import fit
from app.engine.rating.trainers.settings import TrainSettings
from harness import datasets

SEEDS = range(3)
SHORT_CHAINS = 5, 8, 10, 12, 15, 20, 25, 30, 40, 50, 60, 80


class Result(NamedTuple):
    rmse: float
    seconds: float
    processor_seconds: float
    coverage: float | None = None  # the share of test ratings within 1.645 std of the prediction


def load(name):
    """The training matrix, and the test ratings whose user and movie are both in it."""
    train, test = datasets.fixed_split(name)
    matrix = RatingMatrix.of(train)
    users, movies = matrix.rows_of(test.user_keys, test.movie_keys)
    known = (users >= 0) & (movies >= 0)
    return matrix, Validation(users[known], movies[known], test.values[known])


def measure(matrix, test, train, predict):
    """Time `train()`, and score `predict(what it returned)`. Returns both result and model."""
    wall, processor = time.perf_counter(), time.process_time()
    model = train()
    times = time.perf_counter() - wall, time.process_time() - processor
    errors = np.clip(predict(model), matrix.values.min(), matrix.values.max()) - test.values
    return Result(np.sqrt(np.mean(errors**2)), *times), model


def matinee(matrix, test, epochs=None):
    rows, results = (test.user_rows, test.movie_rows), []
    for seed in SEEDS:
        train = partial(fit, matrix, None, TrainSettings(seed=seed, epochs=epochs))
        result, model = measure(matrix, test, train, lambda model: model.factors.predict(*rows))
        within = abs(model.factors.predict(*rows) - test.values) <= 1.645 * model.factors.std(*rows)
        results.append(result._replace(coverage=within.mean()))
    return Result(*np.mean(results, axis=0))


def surprise_svd(matrix, test, **settings):
    table = datasets.frame(matrix.ratings()).iloc[:, :3]
    reader = surprise.Reader(rating_scale=(matrix.values.min(), matrix.values.max()))
    trainset = surprise.Dataset.load_from_df(table, reader).build_full_trainset()
    pairs = np.c_[matrix.user_keys[test.user_rows], matrix.movie_keys[test.movie_rows]].tolist()
    train = partial(surprise.SVD(random_state=0, **settings).fit, trainset)
    return measure(matrix, test, train, lambda svd: [svd.predict(*pair).est for pair in pairs])[0]


def cmfrec_als(matrix, test, **settings):
    table = sparse.coo_matrix((matrix.values, (matrix.user_rows(), matrix.movie_rows)))
    train = partial(cmfrec.CMF(verbose=False, **settings).fit, table)
    return measure(matrix, test, train, lambda cmf: cmf.predict(test.user_rows, test.movie_rows))[0]


def myfm_gibbs(matrix, test, histories):
    """Rank 10 and 200 sweeps with grouped priors, on ids and perhaps on who rated what."""
    user_rows = matrix.user_rows()
    rated = sparse.csr_matrix((np.ones(len(matrix)), (user_rows, matrix.movie_rows)))
    sides = []
    for feedback in rated, rated.T.tocsr():
        scaled = sparse.diags(feedback.getnnz(axis=1) ** -0.5) @ feedback
        sides.append([sparse.identity(feedback.shape[0]), *([scaled] if histories else [])])
    groups = [part.shape[1] for side in sides for part in side]

    def blocks(*rows):
        tables = (sparse.hstack(side, format="csr") for side in sides)
        return list(map(myfm.RelationBlock, rows, tables))

    known, unknown = blocks(user_rows, matrix.movie_rows), blocks(test.user_rows, test.movie_rows)
    model = myfm.MyFMRegressor(rank=10, random_seed=0)
    values = matrix.values.astype(float)
    train = partial(model.fit, None, values, X_rel=known, n_iter=200, group_shapes=groups)
    return measure(matrix, test, train, lambda fitted: fitted.predict(None, unknown))[0]


PEERS = {
    "Surprise SVD": surprise_svd,
    "Surprise SVD, tuned": partial(surprise_svd, n_epochs=50, lr_all=0.01, reg_all=0.1),
    "cmfrec": cmfrec_als,
    "cmfrec, tuned": partial(
        cmfrec_als, k=50, lambda_=0.1, scale_lam=True, add_implicit_features=True, w_implicit=0.5
    ),
    "myFM, ids": partial(myfm_gibbs, histories=False),
    "myFM, who rated what": partial(myfm_gibbs, histories=True),
}


def compare(name):
    matrix, test = load(name)
    fit(matrix, None, TrainSettings(epochs=1))  # compile
    results = {"Matinee": matinee(matrix, test)}
    results |= {label: peer(matrix, test) for label, peer in PEERS.items()}
    ours = results["Matinee"]
    best = min((results[label] for label in PEERS if "myFM" in label), key=lambda r: r.rmse)

    print(f"\n{name}: {len(matrix):,} ratings to train on, {len(test.values):,} to test")
    print(f"  {'':22}{'RMSE':>8}{'seconds':>9}{'processor':>11}{'× Matinee':>11}")
    for label, (rmse, seconds, processor_seconds, _) in results.items():
        ratio = seconds / ours.seconds
        print(f"  {label:22}{rmse:8.4f}{seconds:9.2f}{processor_seconds:11.2f}{ratio:11.1f}")
    print(f"  rating ± 1.645 std holds {ours.coverage:.1%} of the test ratings")
    print(f"  the default fit takes 1/{best.seconds / ours.seconds:.1f} of the best myFM's time")
    for sweeps in SHORT_CHAINS:
        short = matinee(matrix, test, epochs=sweeps)
        if short.rmse <= best.rmse:
            print(
                f"  {sweeps} sweeps reach its RMSE ({short.rmse:.4f}) in {short.seconds:.2f} s, "
                f"1/{best.seconds / short.seconds:.1f} of its time"
            )
            break
    else:
        print(f"  {SHORT_CHAINS[-1]} sweeps do not reach its RMSE")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    every = [datasets.MOVIELENS, datasets.TWEETINGS, datasets.LESSON]
    parser.add_argument("data", nargs="*", default=every, help=f"any of {', '.join(every)}")
    for name in parser.parse_args().data:
        compare(name)
