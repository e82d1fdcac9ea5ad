"""Ratings made from known tastes, so that a test knows how good a fit can be."""

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.matrix import RatingMatrix
from app.engine.rating.trainers.validation import cut_validation
from app.records import Movie, Ratings

NOISE = 0.3


def ratings_of(users, movies, values):
    keys = (np.asarray(side, np.int32) for side in (users, movies))
    return Ratings(*keys, np.asarray(values, np.float32), np.arange(len(values), dtype=np.uint32))


def planted(users=200, movies=80, taste=0.55, bias=0.3, seed=0):
    """Biases and two tastes around 3, plus `NOISE`. Movies with higher keys are rated less."""
    random = np.random.default_rng(seed)
    truth = 3 + random.normal(0, bias, (users, 1)) + random.normal(0, bias, movies)
    truth += random.normal(0, taste, (users, 2)) @ random.normal(0, 1, (2, movies))
    known = np.nonzero(random.random((users, movies)) < np.linspace(0.8, 0.2, movies))
    return ratings_of(*known, truth[known] + random.normal(0, NOISE, len(known[0])))


def split(ratings):
    return cut_validation(RatingMatrix.of(ratings), 0.15, seed=7)


def catalogue_of(matrix):
    return Catalogue.of(Movie(key, str(key)) for key in matrix.movie_keys.tolist())


def rmse(predictor, held):
    errors = predictor.predict(held.user_rows, held.movie_rows) - held.values
    return float(np.sqrt(np.mean(errors**2)))
