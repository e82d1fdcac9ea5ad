"""Folding in a user who is new since the model was trained, or whose ratings have changed."""

from app.engine.data.row_table import look_up
from app.engine.model import Model
from app.engine.rating.fold_in import FactorRow, solve
from app.records import Floats, Ints, Ratings


def fold_in_user(model: Model, user_row: int, ratings: Ratings) -> FactorRow:
    """The factors of a user with these ratings, whose row in the model is -1 if they are new."""
    prior, factors = model.user_prior, model.factors
    movie_rows, values = look_up(model.movie_table, ratings.movie_keys), ratings.values

    def solved(mean: Floats, noise: float, rows: Ints, values: Floats) -> Floats:
        deviations = values - factors.mean
        return solve(mean, prior, noise, factors.movies, model.movie_prior, rows, deviations)

    variance = prior.variance(len(values))
    if user_row < 0:
        mean = model.choice_prior.mean(*model.interest.embedding.arrays, movie_rows)
        return FactorRow.of(solved(mean, prior.noise, movie_rows, values), prior.noise, variance)
    # Training knew more than one solve can, so the trained row moves by the difference of two.
    trained, matrix = FactorRow.at(factors.users, user_row), model.matrix
    then = slice(matrix.starts.item(user_row), matrix.starts.item(user_row + 1))
    parameters = solved(prior.mean, trained.noise, movie_rows, values)
    parameters -= solved(prior.mean, trained.noise, matrix.movie_rows[then], matrix.values[then])
    parameters[0] += trained.bias
    parameters[1:] += trained.vector
    variance += trained.variance - prior.variance(then.stop - then.start)
    return FactorRow.of(parameters, trained.noise, max(variance, 0.0))
