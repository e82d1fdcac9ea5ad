import numpy as np
import pytest

from app.engine.data.matrix import FeedbackMatrix, RatingMatrix
from app.engine.evaluation import acceptance
from app.engine.evaluation.report import Report
from app.engine.rating.trainers.registry import fit
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.rating.trainers.validation import cut_validation
from app.engine.retrain import train
from app.engine.serving.query import ListQuery
from app.engine.serving.recommender import Recommender
from app.records import Feedback, Kind
from tests.engine import cinema
from tests.engine.tastes import catalogue_of, planted, ratings_of


def trained(ratings, on_progress=lambda stage, done: None, **settings):
    matrix = FeedbackMatrix.of(ratings)
    return train(matrix, catalogue_of(matrix), TrainSettings(**settings), on_progress)


def test_the_report_sets_held_out_figures_beside_their_baselines():
    ratings = planted()
    _, report = trained(ratings)
    assert (report.ratings, report.users, report.movies) == (len(ratings), 200, 80)
    assert report.train_rmse < report.rmse < report.biases_only.rmse < report.mean_only.rmse
    assert min(report.ndcg_at_10, report.most_liked.ndcg_at_10, report.list_users) > 0
    assert sum(band.predicted for band in report.by_popularity) == report.cases.predicted > 0
    assert all(loss.validation for loss in report.losses)
    assert report.rejection is None
    assert Report.model_validate_json(report.model_dump_json()) == report


def test_the_served_model_has_learnt_from_every_rating_despite_early_stopping():
    model, report = trained(planted(), trainer="sgd")
    assert report.settings.early_stopping
    on_all = fit(model.matrix, None, TrainSettings(trainer="sgd", epochs=report.settings.epochs))
    assert len(model.matrix) == len(planted())
    assert np.array_equal(model.rating.factors.users.vectors, on_all.factors.users.vectors)


def test_a_large_stores_check_is_shortened_but_its_served_model_is_not(monkeypatch):
    whole, whole_report = trained(planted())
    monkeypatch.setattr("app.engine.rating.trainers.bayes.auto_size.LEAST_TO_SHORTEN", 0)
    model, report = trained(planted())
    assert len(report.losses) == len(whole_report.losses) // 2
    assert report.settings == whole_report.settings
    assert report.rmse == pytest.approx(whole_report.rmse, rel=0.01)
    assert np.array_equal(model.rating.factors.users.vectors, whole.rating.factors.users.vectors)


def test_three_ratings_give_a_model_and_no_figures():
    model, report = trained(ratings_of([0, 0, 1], [0, 1, 1], [1, 3, 5]))
    assert len(model.matrix) == 3
    assert report.losses
    assert (report.rmse, report.ndcg_at_10, report.rejection) == (None, None, None)


def test_a_store_with_events_alone_trains_and_is_checked():
    ratings = planted()
    plays = Feedback(*ratings.columns(), np.full(len(ratings), Kind.PLAY, np.uint8))
    model, report = trained(plays[np.random.default_rng(0).random(len(plays)) < 0.9])
    assert (model.rating, report.ratings, report.rmse, report.rejection) == (None, 0, None, None)
    assert report.events == len(model.matrix)


def test_one_odd_rating_moves_neither_the_range_nor_the_likes():
    ratings = cinema.planted()
    model, _ = trained(Feedback.join([ratings, cinema.ratings_of((0, cinema.NEW_MOVIE, 7))]))
    assert (model.rating.factors.low, model.rating.factors.high) == (1, 5)
    recommender = Recommender.of(model, None, cinema.catalogue_of())
    assert recommender.popular(ListQuery(1)).items[0].score == max(
        np.bincount(ratings.movie_keys[ratings.values >= 4])
    )


def test_progress_only_moves_forward():
    calls = []
    trained(planted(), lambda *call: calls.append(call), trainer="sgd")
    stages, shares = zip(*calls, strict=True)
    assert list(dict.fromkeys(stages)) == ["checking", "checking lists", "fitting", "ranking"]
    assert list(shares) == sorted(shares)
    assert 0 == shares[0] < shares[-1] <= 1


def test_a_model_that_has_learnt_nothing_is_rejected_with_the_figures():
    _, report = trained(planted(bias=0.8), learning_rate=1e-9, epochs=1)
    assert f"RMSE {report.rmse:.4g} against {report.biases_only.rmse:.4g}" in report.rejection


@pytest.mark.parametrize("count", [120, 4_000])
@pytest.mark.parametrize("shares", [[0.2] * 5, [0, 0, 0, 1, 0], [0.03, 0, 0, 0, 0.97]])
def test_the_default_is_never_rejected_on_ratings_with_no_structure(count, shares):
    random = np.random.default_rng(count)
    drawn = [random.integers(0, count // 10, count), random.zipf(1.2, count) % 300]
    users, movies = np.unique(drawn, axis=1)
    _, report = trained(ratings_of(users, movies, 1 + random.choice(5, len(users), p=shares)))
    assert report.rejection is None


def test_a_bad_showing_counts_only_on_enough_evidence():
    errors = np.random.default_rng(0).normal(size=(2, 5_000))
    assert acceptance.on_errors(1.2 * errors[0], errors[1], scale=4)
    assert not acceptance.on_errors(1.2 * errors[0, :120], errors[1, :120], scale=4)
    assert not acceptance.on_errors(1.03 * errors[0], errors[0], scale=4)
    assert "0.020 against 0.120" in acceptance.on_lists(0.02, 0.12, "trending", users=1_000)
    assert not acceptance.on_lists(0.02, 0.12, "trending", users=60)
    assert not acceptance.on_lists(0.11, 0.12, "trending", users=100_000)


def test_cutting_validation_rows_loses_no_rating_and_empties_no_row():
    matrix = RatingMatrix.of(planted(users=60, movies=4))
    rest, held = cut_validation(matrix, 0.6, seed=0)
    assert len(held.values)
    assert min(rest.user_counts().min(), rest.movie_counts().min()) >= 1

    def triples(*columns):
        return list(zip(*columns, strict=True))

    parts = triples(rest.user_rows(), rest.movie_rows, rest.values) + triples(*vars(held).values())
    assert sorted(parts) == triples(matrix.user_rows(), matrix.movie_rows, matrix.values)
