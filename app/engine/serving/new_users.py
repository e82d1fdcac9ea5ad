"""Folding in a user who is new since the model was trained, or whose feedback has changed."""

import numpy as np

from app.engine.data.row_table import look_up
from app.engine.model import Model
from app.engine.rating.fold_in import FactorRow, solve
from app.records import Feedback, Floats, Ints, Kind


def fold_in_user(model: Model, user_row: int, feedback: Feedback) -> FactorRow:
    """The factors of a user with this feedback, whose row in the model is -1 if they are new."""
    rating = model.rating
    assert rating
    prior, factors, matrix = rating.user_prior, rating.factors, model.matrix
    all_rows, is_rating = look_up(model.movie_table, feedback.movie_keys), feedback.kinds == 0
    movie_rows, values = all_rows[is_rating], feedback.values[is_rating]

    def solved(mean: Floats, noise: float, rows: Ints, values: Floats) -> Floats:
        deviations = values - factors.mean
        return solve(mean, prior, noise, factors.movies, rating.movie_prior, rows, deviations)

    variance = prior.variance(len(values))
    start, stop = matrix.starts[user_row : user_row + 2].tolist() if user_row >= 0 else (0, 0)
    then = start + np.flatnonzero(matrix.kinds[start:stop] == Kind.RATING)
    if not len(then):
        is_last = np.diff(feedback.movie_keys, append=-1) != 0  # a dismissal sorts last
        chosen = all_rows[is_last & (feedback.kinds != Kind.DISMISS)]
        mean = rating.choice_prior.mean(*model.ranker.embedding.arrays, chosen)
        return FactorRow.of(solved(mean, prior.noise, movie_rows, values), prior.noise, variance)
    # Training knew more than one solve can, so the trained row moves by the difference of two.
    trained = FactorRow.at(factors.users, user_row)
    parameters = solved(prior.mean, trained.noise, movie_rows, values)
    parameters -= solved(prior.mean, trained.noise, matrix.movie_rows[then], matrix.values[then])
    parameters[0] += trained.bias
    parameters[1:] += trained.vector
    variance += trained.variance - prior.variance(len(then))
    return FactorRow.of(parameters, trained.noise, max(variance, 0.0))
