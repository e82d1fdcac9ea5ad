"""What `bayes` does beyond the contract that every trainer keeps."""

import tracemalloc
from dataclasses import replace
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.engine.data.matrix import RatingMatrix
from app.engine.rating.trainers.bayes import sampler
from app.engine.rating.trainers.bayes.auto_size import Size
from app.engine.rating.trainers.bayes.conditionals import draw_rows, room
from app.engine.rating.trainers.bayes.posterior_mean import PosteriorMean
from app.engine.rating.trainers.bayes.sparse_rows import both_ways
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.rating.trainers.units import Units
from app.engine.rating.trainers.validation import cut_validation
from harness import datasets
from tests.data import needs_shared_data
from tests.engine.tastes import planted, ratings_of, rmse, split


def fit(matrix, validation=None, **chosen):
    return sampler.fit(matrix, validation, TrainSettings(**chosen), lambda done, planned: None)


def arrays(factors):
    return [*vars(factors.users).values(), *vars(factors.movies).values()]


def same(first, second):
    return all(map(np.array_equal, arrays(first.factors), arrays(second.factors)))


def coverage(factors, held):
    rows = held.user_rows, held.movie_rows
    return np.mean(abs(factors.predict(*rows) - held.values) <= 1.645 * factors.std(*rows))


@pytest.fixture(scope="module")
def long_tail():
    return split(datasets.generated(60_000, 4000, 1500))


@pytest.fixture(scope="module")
def long_tail_fit(long_tail):
    return fit(*long_tail)


def test_draws_follow_the_exact_posterior_of_a_regression():
    random = np.random.default_rng(0)
    chains, count, width, precision = 20_000, 7, 3, 2.0
    coefficients, (biases, values) = random.normal(size=(count, width)), random.random((2, count))
    weights, prior_mean = random.uniform(0.5, 2, count), np.array([0.5, -1, 0])
    weighted = precision * weights * coefficients.T
    covariance = np.linalg.inv(np.eye(width) + weighted @ coefficients)
    mean = covariance @ (prior_mean + weighted @ (values - biases))

    design = np.float32(np.c_[coefficients, biases, np.ones(count)] * np.sqrt(weights)[:, None])
    others = np.tile(np.arange(count, dtype=np.int32), chains)
    ratings = np.arange(chains + 1) * count, others, np.float32(values)[others]
    rows, misfits = np.zeros((chains, width), np.float32), np.zeros(chains, np.float32)
    precisions, columns = np.full(chains, precision, np.float32), room(design, count)
    for _ in range(30):
        means = np.tile(np.float32(prior_mean), (chains, 1))
        shocks = random.standard_normal(rows.shape, np.float32)
        draw_rows(*ratings, design, precisions, shocks, rows, means, misfits, columns)

    assert rows.mean(axis=0) == pytest.approx(mean, abs=0.01)
    assert means.mean(axis=0) == pytest.approx(mean, abs=0.01)
    assert np.cov(rows.T) == pytest.approx(covariance, abs=0.005)
    errors = values - biases - rows @ coefficients.T
    assert misfits == pytest.approx(errors**2 @ weights, rel=1e-3)


def test_the_compressed_average_predicts_as_the_mean_of_the_sweeps_does():
    random = np.random.default_rng(0)
    tastes = [random.normal(1, 1, (rows, 4)) for rows in (30, 20)]

    def chain(means):
        ones = np.ones(len(means), np.float32)
        return SimpleNamespace(means=np.float32(means), counts=ones, noise=ones, strengths=ones[:4])

    average, expected = PosteriorMean(*map(chain, tastes), rank=9), np.zeros((30, 20))
    for sweeps in 8, 8, 3:
        users, movies = (side + random.normal(size=side.shape) for side in tastes)
        expected += sweeps / 19 * (users[:, :1] + movies[:, 0] + users[:, 1:] @ movies[:, 1:].T)
        for _ in range(sweeps):
            average.add(chain(users), chain(movies))
    factors = average.factors(Units(mean=3, spread=2, low=-1000, high=1000))
    predicted = factors.predict(*np.indices((30, 20), np.int32).reshape(2, -1))
    assert predicted == pytest.approx(3 + 2 * expected.ravel(), abs=0.02)


def test_a_movies_bias_is_what_the_usual_user_makes_of_it(long_tail, long_tail_fit):
    users, counts = long_tail_fit.factors.users, long_tail[0].user_counts()
    assert np.average(users.vectors, axis=0, weights=counts) == pytest.approx(0, abs=1e-4)
    assert np.average(users.biases, weights=counts) == pytest.approx(0, abs=1e-4)


def test_what_users_chose_to_rate_tells_their_taste():
    # Two camps each keep to their own 20 movies, and rate them alike. They disagree on 10 others,
    # which the last 200 users have not rated.
    random = np.random.default_rng(0)
    camps = np.where(np.arange(600) % 2, 1, -1)
    own = camps[:, None] == np.repeat([1, -1], 20)
    known = np.c_[own, np.ones((600, 10), bool)] & (random.random((600, 50)) < 0.3)
    known[400:, 40:] = False
    truth = 3 + np.outer(camps, np.r_[np.zeros(40), np.tile([1, -1], 5)])
    values = truth[known] + random.normal(0, 0.3, known.sum())
    matrix = RatingMatrix.of(ratings_of(*np.nonzero(known), values))
    users, movies = np.mgrid[-150:0, -10:0].reshape(2, -1).astype(np.int32)
    expected = truth[matrix.user_keys[users], movies]
    predicted = fit(matrix).factors.predict(matrix.users + users, matrix.movies + movies)
    assert np.abs(predicted - expected).mean() < 0.4  # the ratings' values alone would leave 1


def test_std_holds_nine_ratings_in_ten(long_tail, long_tail_fit):
    assert 0.87 < coverage(long_tail_fit.factors, long_tail[1]) < 0.93


def test_std_is_wider_where_less_is_known(long_tail, long_tail_fit):
    matrix, factors = long_tail[0], long_tail_fit.factors
    for side, counts in (
        (factors.users, matrix.user_counts()),
        (factors.movies, matrix.movie_counts()),
    ):
        assert side.variance[counts <= 3].min() > side.variance[counts >= 100].max()


def test_erratic_users_get_more_noise():
    matrix = RatingMatrix.of(planted())
    jitter = np.random.default_rng(0).normal(0, 1, len(matrix)) * (matrix.user_rows() < 50)
    noise = fit(replace(matrix, values=np.float32(matrix.values + jitter))).factors.users.noise
    assert noise[:50].mean() > 3 * noise[50:].mean()


def test_the_last_losses_are_those_of_the_result(long_tail, long_tail_fit):
    (matrix, held), factors = long_tail, long_tail_fit.factors
    seen = replace(
        held, user_rows=matrix.user_rows(), movie_rows=matrix.movie_rows, values=matrix.values
    )
    assert long_tail_fit.losses[-1].train == pytest.approx(rmse(factors, seen), rel=0.1)
    assert long_tail_fit.losses[-1].validation == pytest.approx(rmse(factors, held), rel=0.003)


def test_the_settings_that_come_back_repeat_the_fit(long_tail, long_tail_fit):
    assert same(long_tail_fit, fit(long_tail[0], **long_tail_fit.settings.model_dump()))


def test_the_number_of_cores_does_not_change_the_result(long_tail, monkeypatch):
    matrix = long_tail[0]
    assert len(both_ways(matrix, matrix.values)[0].blocks()) > 1
    fits = []
    for cores in 1, 5:
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", cores)
        fits.append(fit(matrix, epochs=10))
    assert same(*fits)


def test_memory_does_not_grow_with_the_sweeps(long_tail, long_tail_fit):
    def peak(sweeps):
        tracemalloc.start()
        try:
            fit(long_tail[0], epochs=sweeps)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(80) < 1.2 * peak(16)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.dictionaries(st.tuples(st.integers(0, 6), st.integers(0, 6)), st.integers(0, 4), min_size=1),
    st.sampled_from([(0, 0.25), (1, 1), (-10, 5), (0, 25), (1e6, 1), (0.1, 0), (0, 1e-6)]),
    st.sampled_from([{}, {"epochs": 1}, {"factors": 1}, {"factors": 30, "epochs": 9}]),
)
def test_any_few_ratings_on_any_scale_give_a_sound_model(stars, scale, chosen):
    lowest, step = scale
    values = lowest + step * np.array(list(stars.values()))
    matrix = RatingMatrix.of(ratings_of(*zip(*stars, strict=True), values))
    factors = fit(matrix, **chosen).factors
    assert all(part.dtype == np.float32 and np.isfinite(part).all() for part in arrays(factors))
    assert np.all(factors.std(matrix.user_rows(), matrix.movie_rows) > 0)


def test_constant_ratings_are_predicted_with_little_doubt():
    matrix = RatingMatrix.of(planted())
    factors = fit(replace(matrix, values=np.full_like(matrix.values, 4))).factors
    rows = matrix.user_rows(), matrix.movie_rows
    assert np.all(factors.predict(*rows) == 4)
    assert factors.std(*rows).max() < 0.1


def test_noise_does_not_wander_off_where_there_is_almost_nothing_to_learn_from():
    matrix = RatingMatrix.of(ratings_of([0], [0], [3]))
    assert fit(matrix, epochs=400).factors.std(matrix.user_rows(), matrix.movie_rows) < 2.5


def test_dense_ratings_earn_a_larger_model():
    sparse = Size.of(100_000, 16_000, 10_000, None, None)
    dense = Size.of(900_000, 6_040, 3_700, None, None)
    assert sparse.factors <= 8
    assert dense.factors >= 32
    assert dense.spectral_features >= 64
    assert dense.sweeps > sparse.sweeps


@pytest.mark.parametrize("movies", [100, 100_000])
def test_a_million_users_get_vectors_that_are_small_enough_to_serve(movies):
    assert 4 * 1_000_000 * Size.of(10_000_000, 1_000_000, movies, None, None).rank <= 100e6


@needs_shared_data
@pytest.mark.parametrize("name", [datasets.MOVIELENS, datasets.TWEETINGS])
def test_std_holds_nine_real_ratings_in_ten(name):
    matrix, held = cut_validation(RatingMatrix.of(datasets.fixed_split(name)[0]), 0.1, seed=1)
    assert 0.87 < coverage(fit(matrix).factors, held) < 0.93
