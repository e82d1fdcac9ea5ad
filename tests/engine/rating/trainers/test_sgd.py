from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

from app.engine.data.matrix import RatingMatrix
from app.engine.rating.trainers.gradient.descent import initial_weights
from app.engine.rating.trainers.gradient.dsgd_blocks import Grid
from app.engine.rating.trainers.registry import fit
from app.engine.rating.trainers.settings import TrainSettings
from harness import datasets
from tests.data import needs_shared_data
from tests.engine.tastes import planted, rmse, split


@pytest.fixture(scope="module")
def large():
    return RatingMatrix.of(planted(users=2_000, movies=700))


def grid_of(matrix):
    with ThreadPoolExecutor(2) as pool:
        return Grid.of(matrix, matrix.values, 0, pool)


@pytest.mark.parametrize("factors", [3, 16, 37])
def test_with_no_biases_or_penalty_it_is_the_textbook_loop(factors):
    matrix = RatingMatrix.of(planted(users=20, movies=15))
    plain = {"biases": False, "regularization": 0, "initial_factors": "uniform"}
    settings = TrainSettings(factors=factors, epochs=2, learning_rate=0.01, **plain)
    _, _, users, movies = initial_weights(matrix, settings)
    [[block]] = grid_of(matrix).blocks
    for user, movie, rating in block.tolist() * 2:
        step = 0.01 * (rating - users[user] @ movies[movie])
        users[user], movies[movie] = (
            users[user] + step * movies[movie],
            movies[movie] + step * users[user],
        )
    learnt = fit(matrix, None, settings).factors
    np.testing.assert_allclose(learnt.users.vectors, users, atol=1e-5)
    np.testing.assert_allclose(learnt.movies.vectors, movies, atol=1e-5)


def test_an_epoch_visits_each_rating_once_and_threads_share_no_row(large):
    diagonals = list(grid_of(large).diagonals())
    assert len(diagonals) == 4
    for blocks in diagonals:
        for side in "user", "movie":
            rows = np.concatenate([np.unique(block[side]) for block in blocks])
            assert len(rows) == len(np.unique(rows))
    seen = np.concatenate([block for blocks in diagonals for block in blocks])
    seen = seen[np.lexsort((seen["movie"], seen["user"]))]
    assert np.array_equal(seen["user"], large.user_rows())
    assert np.array_equal(seen["movie"], large.movie_rows)
    assert np.array_equal(seen["rating"], large.values)


def test_the_result_is_the_same_on_any_number_of_cores(large, monkeypatch):
    def vectors(threads):
        with monkeypatch.context() as patch:
            patch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
            return fit(large, None, TrainSettings(trainer="sgd", epochs=2)).factors.users.vectors

    assert np.array_equal(vectors(1), vectors(4))


@needs_shared_data
@pytest.mark.parametrize("name", [datasets.MOVIELENS, datasets.TWEETINGS, datasets.LESSON])
def test_twelve_adaptive_epochs_do_as_well_as_funks_step_at_its_best(name):
    matrix, held = split(datasets.real(name))
    plain = fit(matrix, held, TrainSettings(learning_rate=0.01, epochs=80))
    adaptive = fit(matrix, None, TrainSettings(trainer="sgd", epochs=12))
    assert rmse(adaptive.factors, held) < 1.002 * min(loss.validation for loss in plain.losses)


def test_the_settings_as_used_give_adaptive_steps_again():
    matrix, _ = split(planted())
    first = fit(matrix, None, TrainSettings(trainer="sgd", epochs=3))
    again = fit(matrix, None, first.settings)
    assert first.settings.learning_rate is None
    assert np.array_equal(first.factors.users.vectors, again.factors.users.vectors)


@pytest.mark.parametrize(
    "settings",
    [{}, {"factors": 512}, {"regularization": 0}, {"regularization": 100}, {"factors": 1}],
)
@pytest.mark.parametrize("wild", [5, 1e6])
def test_adaptive_steps_do_not_diverge(settings, wild):
    matrix, _ = split(planted())
    matrix.values[0] = wild
    losses = fit(matrix, None, TrainSettings(trainer="sgd", epochs=30, **settings)).losses
    assert losses[-1].train < losses[0].train * 1.01
