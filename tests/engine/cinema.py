"""A small planted world for the serving tests: each user and movie belongs to one taste."""

from functools import cache

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.features import Features
from app.engine.data.matrix import FeedbackMatrix
from app.engine.model import Model
from app.engine.rating.factors import Factors, FactorTable
from app.engine.serving.recommender import Recommender
from app.records import Feedback, Movie

GENRES = ("Comedy", "Horror", "Drama", "Western")
TASTES = len(GENRES)  # a user's or a movie's taste is its key modulo this
USERS, MOVIES = 200, 120
NEW_USER, NEW_MOVIE, UNRATED_MOVIE = USERS, MOVIES, MOVIES + 9
START, NOW = 1_600_000_000, 1_700_000_000
LATER = NOW + 365 * 86_400
DELETE = float("nan")


def ratings_of(*rows):
    """From `(user, movie, value)`, with a time or with a time and a kind."""
    table = np.array([row + (NOW, 0)[len(row) - 3 :] for row in rows], float).reshape(-1, 5)
    types = (np.int32, np.int32, np.float32, np.uint32, np.uint8)
    return Feedback(*(column.astype(kind) for column, kind in zip(table.T, types, strict=True)))


def planted(users=USERS, movies=MOVIES, each=24, seed=0):
    """People mostly watch movies of their own taste, like those, and dislike the others."""
    random = np.random.default_rng(seed)
    user_keys = np.repeat(np.arange(users), each)
    strays = random.random(len(user_keys)) < 0.2
    tastes = np.where(strays, random.integers(0, TASTES, len(strays)), user_keys % TASTES)
    ranks = (random.random(len(tastes)) ** 2 * (movies // TASTES)).astype(int)
    movie_keys = ranks * TASTES + tastes
    values = np.where(tastes == user_keys % TASTES, 4, 2) + random.integers(-1, 2, len(tastes))
    times = random.integers(START, NOW, len(tastes))
    ratings = ratings_of(*zip(user_keys, movie_keys, values, times, strict=True))
    return ratings[np.unique(ratings.pairs(), return_index=True)[1]]


def catalogue_of(movies=MOVIES + 10):
    return Catalogue.of(
        Movie(key, str(key), f"Film {key}", (GENRES[key % TASTES],), 1980 + key % 37)
        for key in range(movies)
    )


def true_factors(matrix, jitter=0.1):
    def side(keys):
        random = np.random.default_rng(len(keys))
        vectors = (np.eye(TASTES)[keys % TASTES] - 1 / TASTES) * 2**0.5
        vectors += random.normal(0, jitter, vectors.shape)
        ones = np.ones(len(keys))
        return FactorTable(random.normal(0, jitter, len(keys)), vectors, 0.8 * ones, 0.02 * ones)

    return Factors(2.5, 1.0, 5.0, side(matrix.user_keys), side(matrix.movie_keys))


def recommender_of(ratings, catalogue, jitter=0.1):
    matrix = FeedbackMatrix.of(ratings)
    rated = matrix.rating_matrix()
    factors = true_factors(rated, jitter) if len(rated) else None
    model = Model.build(matrix, factors, Features.of(catalogue), seed=0)
    return Recommender.of(model, None, catalogue)


@cache
def trained():
    return recommender_of(planted(), catalogue_of())


def after(recommender, *rows):
    feedback = recommender.feedback.with_changes(ratings_of(*rows))
    return recommender.updated(feedback, recommender.catalogue)


def keys_of(listing):
    return [item.movie.key for item in listing.items]
