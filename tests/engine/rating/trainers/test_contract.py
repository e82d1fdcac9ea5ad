"""What every trainer must do, on ratings whose structure is known."""

from dataclasses import replace
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest

from app.engine.data.matrix import FeedbackMatrix, RatingMatrix
from app.engine.rating.baselines import Biases
from app.engine.rating.trainers.registry import fit
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.retrain import train
from app.errors import NoRatings, TrainingFailed
from app.records import Ratings
from tests.engine.tastes import NOISE, catalogue_of, planted, ratings_of, rmse, split

TENSORFLOW = pytest.param(
    "tensorflow",
    marks=pytest.mark.skipif(not find_spec("tensorflow"), reason="TensorFlow is not installed"),
)
every_trainer = pytest.mark.parametrize("trainer", ["bayes", "sgd", TENSORFLOW])
gradient_trainers = pytest.mark.parametrize("trainer", ["sgd", TENSORFLOW])


@cache
def data():
    return split(planted())


@cache
def fitted(trainer, **settings):
    return fit(*data(), TrainSettings(trainer=trainer, **settings))


@every_trainer
def test_defaults_find_the_planted_tastes(trainer):
    matrix, held = data()
    assert rmse(Biases.of(matrix), held) > 2.3 * NOISE
    assert 0.9 * NOISE < rmse(fitted(trainer).factors, held) < 1.6 * NOISE


@every_trainer
def test_each_epoch_is_reported_with_its_losses(trainer):
    matrix, held = data()
    calls = []
    settings = TrainSettings(trainer=trainer, epochs=12, factors=4)
    result = fit(matrix, held, settings, lambda *call: calls.append(call))
    assert calls == [(done, 12) for done in range(1, 13)]
    assert len(result.losses) == 12
    assert result.losses[-1].train < result.losses[0].train
    assert result.losses[-1].validation == pytest.approx(rmse(result.factors, held), rel=0.05)


@every_trainer
def test_the_result_depends_on_the_seed_and_not_on_validation_rows(trainer):
    matrix, _ = data()
    first = fitted(trainer, epochs=3).factors.users.vectors
    again = fit(matrix, None, TrainSettings(trainer=trainer, epochs=3))
    assert np.array_equal(first, again.factors.users.vectors)
    assert again.losses[0].validation is None
    assert not np.array_equal(first, fitted(trainer, epochs=3, seed=1).factors.users.vectors)


@every_trainer
def test_settings_come_back_filled_in_and_valid(trainer):
    used = fitted(trainer).settings
    assert used.trainer == trainer
    assert min(used.factors, used.epochs) >= 1
    assert TrainSettings.model_validate_json(used.model_dump_json()) == used


@every_trainer
def test_the_scale_of_the_ratings_does_not_matter(trainer):
    matrix, held = (replace(part, values=part.values * 25 - 70) for part in data())
    result = fit(matrix, held, TrainSettings(trainer=trainer, epochs=3))
    expected = rmse(fitted(trainer, epochs=3).factors, data()[1])
    assert rmse(result.factors, held) / 25 == pytest.approx(expected, rel=0.03)


@every_trainer
@pytest.mark.parametrize("values", [[1, 3, 5], [4, 4, 4]])
def test_three_ratings_are_enough(trainer, values):
    matrix = RatingMatrix.of(ratings_of([3, 3, 9], [2, 5, 5], values))
    factors = fit(matrix, None, TrainSettings(trainer=trainer)).factors
    users, movies = np.int32([0, 0, 1, 1]), np.int32([0, 1, 0, 1])
    predicted = factors.predict(users, movies)
    assert np.all((min(values) <= predicted) & (predicted <= max(values)))
    assert np.all(np.isfinite(factors.std(users, movies)))


@every_trainer
def test_no_ratings_is_a_clear_error(trainer):
    with pytest.raises(NoRatings):
        fit(RatingMatrix.of(Ratings.empty()), None, TrainSettings(trainer=trainer))


@every_trainer
def test_a_fit_stops_when_its_callback_raises(trainer):
    def cancel(done, planned):
        raise InterruptedError(done)

    with pytest.raises(InterruptedError, match=r"^1$"):
        fit(*data(), TrainSettings(trainer=trainer), cancel)


@every_trainer
def test_movies_below_the_cutoff_keep_a_bias_and_no_vector(trainer):
    matrix, held = data()
    factors = fitted(trainer, cutoff=30, epochs=30).factors
    has_vector, counts = factors.movies.vectors.any(axis=1), matrix.movie_counts()
    assert has_vector.sum() == 30
    assert counts[has_vector].min() >= counts[~has_vector].max()
    biases = Biases.of(matrix)
    assert np.corrcoef(factors.movies.biases[~has_vector], biases.movies[~has_vector])[0, 1] > 0.9
    assert rmse(factors, held) < rmse(biases, held)


@every_trainer
def test_the_served_std_holds_about_nine_ratings_in_ten(trainer):
    matrix, held = data()
    feedback, settings = FeedbackMatrix.of(matrix.ratings()), TrainSettings(trainer=trainer)
    factors = train(feedback, catalogue_of(matrix), settings, lambda *_: None)[0].rating.factors
    rows = held.user_rows, held.movie_rows
    within = abs(factors.predict(*rows) - held.values) <= 1.645 * factors.std(*rows)
    assert 0.85 < within.mean() < 0.96


@gradient_trainers
def test_with_biases_off_vectors_alone_fit_the_ratings(trainer):
    matrix, held = data()
    factors = fitted(trainer, biases=False).factors
    assert factors.mean == 0
    assert not factors.users.biases.any()
    assert not factors.movies.biases.any()
    assert rmse(factors, held) < rmse(Biases.of(matrix), held)


@gradient_trainers
def test_early_stopping_returns_the_best_epoch_and_never_watches_the_test_rows(trainer):
    matrix, held = split(planted(taste=0))
    stopping = {"epochs": 300, "patience": 3, "threshold": 0, "regularization": 0}
    settings = TrainSettings(trainer=trainer, **stopping)
    result = fit(matrix, held, settings)
    best = 1 + np.argmin([loss.validation for loss in result.losses])
    assert (result.settings.epochs, len(result.losses)) == (best, best + 3)
    assert fit(matrix, replace(held, values=-held.values), settings).losses == result.losses
    shorter = fit(matrix, None, settings.model_copy(update={"epochs": int(best)}))
    assert np.array_equal(shorter.factors.users.vectors, result.factors.users.vectors)


@gradient_trainers
def test_a_gain_below_the_threshold_is_no_improvement(trainer):
    assert len(fitted(trainer, patience=2, threshold=0.5).losses) == 3


@gradient_trainers
def test_regularization_shrinks_the_vectors(trainer):
    free, held_back = (
        abs(fitted(trainer, epochs=20, regularization=strength).factors.users.vectors).mean()
        for strength in (0, 1)
    )
    assert held_back < free / 3


@gradient_trainers
def test_a_diverging_fit_says_why(trainer):
    with pytest.raises(TrainingFailed, match=r"diverged in epoch \d+.*learning rate below 100"):
        fitted(trainer, learning_rate=100, regularization=0)


@pytest.mark.parametrize("trainer", [TENSORFLOW])
def test_full_batch_learns_too(trainer):
    result = fitted(trainer, full_batch=True)
    assert result.settings.batch_size is None
    assert rmse(result.factors, data()[1]) < 1.6 * NOISE
