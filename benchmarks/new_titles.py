"""How well movies with no feedback are ranked and rated, and how much onboarding's questions tell.

    python -m benchmarks.new_titles [SEED ...]

Figures are reported for seed 0, so settings are to be chosen on others.
"""

import sys

import numpy as np
import pandas as pd

from app.engine import retrain
from app.engine.data.matrix import FeedbackMatrix
from app.engine.evaluation.ranking_metrics import score_lists
from app.engine.evaluation.replay import are_targets
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.serving.query import ListQuery
from app.engine.serving.recommender import Recommender
from harness import datasets

LATER = 2**32 - 1


def trained(feedback, catalogue):
    matrix = FeedbackMatrix.of(feedback)
    model, _ = retrain.train(matrix, catalogue, TrainSettings(), lambda *_: None)
    return Recommender.of(model, None, catalogue)


def keys_of(listing):
    return [item.movie.key for item in listing.items]


def by_user(feedback):
    return [feedback[feedback.user_keys == key] for key in np.unique(feedback.user_keys)]


def no_feedback(seed):
    """A fifth of the described movies lose their ratings, and are ranked for all who like one."""
    feedback, plain = datasets.with_catalogue(datasets.MOVIELENS)
    full, keys = datasets.described(plain)
    cold = keys[(np.random.default_rng(seed).random(len(keys)) < 0.2) & (keys >= 0)]
    is_held = np.isin(feedback.movie_keys, cold)
    held, query = feedback[is_held], ListQuery(candidates=cold, fallback=True)
    likes = by_user(held[held.values >= 4])
    for label, catalogue in {"titles, genres and years": plain, "all attributes": full}.items():
        recommender = trained(feedback[~is_held], catalogue)
        lists = [keys_of(recommender.recommend(own.user_keys[0], query)) for own in likes]
        ndcg = score_lists(lists, [set(own.movie_keys.tolist()) for own in likes]).ndcg_at_10
        pairs = held.user_keys, held.movie_keys
        errors = recommender.predictor.predict_many(*pairs, LATER, True).ratings - held.values
        yield {"seed": seed, "from": label, "nDCG@10": ndcg, "RMSE": np.sqrt(np.mean(errors**2))}


def onboarding(name, seed):
    """A quarter of the users are held out, and answer ten questions if they know the movies.

    Both lists of questions are left out of both users' lists, so that each has the same to find.
    """
    feedback, catalogue = datasets.with_catalogue(name)
    is_held = np.random.default_rng(seed).random(feedback.user_keys.max() + 1) < 0.25
    recommender = trained(feedback[~is_held[feedback.user_keys]], catalogue)
    asked = {
        "most popular": keys_of(recommender.popular(ListQuery())),
        "onboarding": keys_of(recommender.onboarding(ListQuery())),
    }
    both, held = np.concatenate([*asked.values()]), feedback[is_held[feedback.user_keys]]
    is_like = are_targets(held, recommender.feedback.like_threshold)
    likes = by_user(held[is_like & ~np.isin(held.movie_keys, both)])
    query, row = ListQuery(exclude=both, fallback=True), {"seed": seed, "data": name}
    for label, questions in asked.items():
        known = held[np.isin(held.movie_keys, questions)]
        known.times[:] = LATER - 1
        answers = (known[known.user_keys == own.user_keys[0]] for own in likes)
        viewers = (recommender.visitor(given, LATER) for given in answers)
        lists = [keys_of(recommender.recommend_to([viewer], query)) for viewer in viewers]
        row[label] = score_lists(lists, [set(own.movie_keys.tolist()) for own in likes]).ndcg_at_10
    return row


if __name__ == "__main__":
    seeds = [int(seed) for seed in sys.argv[1:]] or [0]
    names = datasets.MOVIELENS, datasets.TWEETINGS, datasets.RETAIL
    for rows in (
        [row for seed in seeds for row in no_feedback(seed)],
        [onboarding(name, seed) for name in names for seed in seeds],
    ):
        print(pd.DataFrame(rows).round(4).to_string(index=False), end="\n\n")
