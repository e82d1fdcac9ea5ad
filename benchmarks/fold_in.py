"""How good answers are before a retrain: `python -m benchmarks.fold_in`. All figures are RMSE."""

import numpy as np

from app.engine.data.features import Features
from app.engine.data.matrix import FeedbackMatrix
from app.engine.model import Model
from app.engine.rating.trainers.registry import fit
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.serving.query import ListQuery
from app.engine.serving.recommender import Recommender
from app.records import Feedback
from harness import datasets

GIVEN = 10


def trained(ratings, catalogue):
    matrix = FeedbackMatrix.of(ratings)
    model = Model.build(
        matrix, fit(matrix, None, TrainSettings()).factors, Features.of(catalogue), seed=0
    )
    return Recommender.of(model, None, catalogue)


def told(recommender, ratings):
    return recommender.updated(recommender.feedback.with_changes(ratings), recommender.catalogue)


def rmse(predictions, test):
    return float(np.sqrt(np.mean((predictions - test.values) ** 2)))


def error(recommender, test):
    """Long after the last rating, so that fold-in is measured without the drift."""
    pairs = test.user_keys, test.movie_keys
    predicted = recommender.predictor.predict_many(*pairs, ListQuery().at, fallback=True)
    return rmse(predicted.ratings, test)


def known_to(train, test, *columns):
    for column in columns:
        test = test[np.isin(getattr(test, column), getattr(train, column))]
    return test


def turns(keys, random):
    """A random place, from 0, for each rating among those with the same key."""
    order = np.lexsort((random.random(len(keys)), keys))
    places = np.empty(len(keys), int)
    places[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return places


def a_fifth_of(keys, random):
    return (random.random(keys.max() + 1) < 0.2)[keys]


def new_items(ratings, catalogue, random, column, other):
    """A fifth of the users, or movies, are left out of training and then give ten ratings each."""
    keys = getattr(ratings, column)
    is_new, is_given = a_fifth_of(keys, random), turns(keys, random) < GIVEN
    train, given = ratings[~is_new], ratings[is_new & is_given]
    test = known_to(train, ratings[is_new & ~is_given], other)
    before = trained(train, catalogue)
    return {
        "no ratings": error(before, test),
        "fold-in": error(told(before, given), test),
        "full retrain": error(trained(Feedback.join([train, given]), catalogue), test),
    }


def one_more_rating(ratings, catalogue, random):
    places, counts = turns(ratings.user_keys, random), np.bincount(ratings.user_keys)
    is_added = (places == 1) & (counts[ratings.user_keys] > 2)
    is_test = (places > 1) & (random.random(len(ratings)) < 0.2)
    train = ratings[~is_added & ~is_test]
    before, test = trained(train, catalogue), known_to(train, ratings[is_test], "movie_keys")
    return {"before": error(before, test), "after": error(told(before, ratings[is_added]), test)}


def unrated_movies(ratings, catalogue, random):
    is_new = a_fifth_of(ratings.movie_keys, random)
    train = ratings[~is_new]
    recommender, test = trained(train, catalogue), known_to(train, ratings[is_new], "user_keys")
    factors, rows = recommender.model.rating.factors, recommender.feedback.user_rows(test.user_keys)
    plain = np.clip(factors.mean + factors.users.biases[rows], factors.low, factors.high)
    return {"mean + user bias": rmse(plain, test), "content": error(recommender, test)}


def main():
    for name in datasets.MOVIELENS, datasets.TWEETINGS:
        data = *datasets.with_catalogue(name), np.random.default_rng(0)
        results = {
            "New users, ten ratings each": new_items(*data, "user_keys", "movie_keys"),
            "New movies, ten ratings each": new_items(*data, "movie_keys", "user_keys"),
            "Trained users, one more rating": one_more_rating(*data),
            "Movies held out whole": unrated_movies(*data),
        }
        print(name)
        for case, errors in results.items():
            print(f"  {case:32}", ", ".join(f"{way} {value:.4f}" for way, value in errors.items()))


if __name__ == "__main__":
    main()
