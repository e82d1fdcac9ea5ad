"""How good answers are before a retrain: `python -m benchmarks.fold_in`. All figures are RMSE."""

import numpy as np
import pandas as pd

from app.engine.data.catalogue import Catalogue
from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.matrix import FeedbackMatrix
from app.engine.model import build_model
from app.engine.rating.trainers.registry import fit
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.serving.recommender import Recommender
from app.records import Movie, Ratings
from harness import datasets

GIVEN = 10


def catalogue_of(name):
    folder = datasets.SHARED / name
    if name == datasets.MOVIELENS:
        table = pd.read_csv(folder / "movies.csv")
    else:
        table = pd.read_csv(folder / "movies.dat", sep="::", header=None, engine="python")
    keys, titles, genres = (table.iloc[:, column] for column in range(3))
    years = titles.str.extract(r"\((\d{4})\)\s*$")[0].fillna("0").astype(int)
    return Catalogue.of(
        Movie(key, str(key), title, tuple(filter(None, names.split("|"))), year or None)
        for key, title, names, year in zip(keys, titles, genres.fillna(""), years, strict=True)
    )


def trained(ratings, catalogue):
    matrix = FeedbackMatrix.of(ratings)
    model = build_model(matrix, fit(matrix, None, TrainSettings()).factors, catalogue, seed=0)
    return Recommender(model, CurrentFeedback(model.matrix), catalogue)


def told(recommender, ratings):
    return recommender.updated(recommender.feedback.with_changes(ratings), recommender.catalogue)


def rmse(predictions, test):
    return float(np.sqrt(np.mean((predictions - test.values) ** 2)))


def error(recommender, test):
    return rmse(
        recommender.predictor.predict_many(test.user_keys, test.movie_keys, True).ratings, test
    )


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
        "full retrain": error(trained(Ratings.join([train, given]), catalogue), test),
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
    factors, rows = recommender.model.factors, recommender.feedback.user_rows(test.user_keys)
    plain = np.clip(factors.mean + factors.users.biases[rows], factors.low, factors.high)
    return {"mean + user bias": rmse(plain, test), "content": error(recommender, test)}


def main():
    for name in datasets.MOVIELENS, datasets.TWEETINGS:
        data = datasets.real(name), catalogue_of(name), np.random.default_rng(0)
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
