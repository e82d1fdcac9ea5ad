import numpy as np
import pytest

from app.engine.serving.recommender import Recommender
from app.errors import UnknownMovie, UnknownUser
from app.records import Feedback, Kind, Movie
from tests.engine.cinema import (
    DELETE,
    LATER,
    NEW_MOVIE,
    NEW_USER,
    NOW,
    UNRATED_MOVIE,
    after,
    catalogue_of,
    planted,
    ratings_of,
    recommender_of,
    trained,
)


def test_trained_pairs_get_the_trainers_own_prediction():
    model, rows = trained().model, np.arange(50)
    found = trained().predictor.predict_many(
        model.matrix.user_keys[rows], model.matrix.movie_keys[rows], LATER
    )
    assert found.ratings == pytest.approx(model.rating.factors.predict(rows, rows), abs=1e-5)
    assert found.stds == pytest.approx(model.rating.factors.std(rows, rows), abs=1e-5)
    assert set(found.sources) == {"model"}


@pytest.mark.parametrize(
    ("user", "movie", "error", "source"),
    [
        (-1, 0, UnknownUser, "popular"),
        (NEW_USER, -1, UnknownUser, "popular"),
        (0, UNRATED_MOVIE, UnknownMovie, "content"),
        (0, 10**6, UnknownMovie, "popular"),
    ],
)
def test_cold_pairs_are_refused_unless_a_fallback_is_wanted(user, movie, error, source):
    with pytest.raises(error):
        trained().predictor.predict(user, movie, LATER)
    prediction = trained().predictor.predict(user, movie, LATER, fallback=True)
    assert prediction.source == source
    assert prediction.std > trained().predictor.predict(0, 0, LATER).std


@pytest.mark.parametrize("fallback", [False, True])
def test_a_batch_equals_single_predictions_to_the_last_digit(fallback):
    recommender = after(trained(), (NEW_USER, 0, 5), (1, NEW_MOVIE, 2), (2, 0, 1))
    users, movies = [0, 1, 2, NEW_USER, NEW_USER + 1, -1], [0, 7, NEW_MOVIE, UNRATED_MOVIE, -1]
    pairs = [(user, movie) for user in users for movie in movies]
    batch = recommender.predictor.predict_many(*np.array(pairs).T, LATER, fallback)
    for pair, rating, std, source, cold in zip(pairs, *batch, strict=True):
        if cold:
            with pytest.raises((UnknownUser, UnknownMovie)) as refusal:
                recommender.predictor.predict(*pair, LATER, fallback)
            assert source == refusal.value.code
        else:
            assert recommender.predictor.predict(*pair, LATER, fallback) == (rating, std, source)
    assert len(recommender.predictor.predict_many([], [], LATER).ratings) == 0


def test_a_new_user_is_folded_in_and_grows_surer():
    first = after(trained(), (NEW_USER, 1, 5))
    later = after(first, *((NEW_USER, movie, 5 if movie % 4 == 1 else 2) for movie in range(12)))
    own, other = (
        later.predictor.predict(NEW_USER, 13, LATER),
        later.predictor.predict(NEW_USER, 14, LATER),
    )
    assert own.source == "fold_in"
    assert own.rating > other.rating + 1.5
    assert own.std < first.predictor.predict(NEW_USER, 13, LATER).std


def test_a_new_movie_is_folded_in_from_its_raters_against_its_genre():
    rows = [(user, NEW_MOVIE, 5 if user % 4 == 1 else 1) for user in range(60)]
    recommender = after(trained(), *rows)
    assert recommender.predictor.predict(101, NEW_MOVIE, LATER).source == "fold_in"
    assert recommender.predictor.predict(101, NEW_MOVIE, LATER).rating > 4
    assert recommender.predictor.predict(100, NEW_MOVIE, LATER).rating < 2.5


def test_one_more_rating_as_expected_barely_moves_a_trained_user():
    movies = np.arange(100)
    before = trained().predictor.predict_many(np.zeros(100), movies, LATER).ratings
    unseen = np.setdiff1d(movies, trained().feedback.of_user(0).movie_keys)[0]
    now = after(trained(), (0, unseen, before[unseen])).predictor.predict_many(
        np.zeros(100), movies, LATER
    )
    assert set(now.sources) == {"fold_in"}
    assert np.abs(now.ratings - before).max() < 0.15


def test_deleting_the_last_rating_makes_a_user_or_movie_unknown():
    feedback = trained().feedback
    rows = [(0, movie, DELETE) for movie in feedback.of_user(0).movie_keys]
    rows += [(user, 3, DELETE) for user in feedback.of_movie(3).user_keys]
    recommender = after(trained(), *rows)
    with pytest.raises(UnknownUser):
        recommender.predictor.predict(0, 0, LATER)
    with pytest.raises(UnknownMovie):
        recommender.predictor.predict(1, 3, LATER)


def test_an_unrated_movie_is_predicted_from_its_genre():
    fan, other = (
        trained().predictor.predict(user, UNRATED_MOVIE, LATER, True).rating for user in (1, 2)
    )
    assert fan > other + 0.5


def test_a_new_movie_follows_its_catalogue_entry():
    before = after(trained(), (0, NEW_MOVIE, 3))
    catalogue = before.catalogue.with_movies([Movie(NEW_MOVIE, str(NEW_MOVIE), None, ("horror",))])
    updated = before.updated(before.feedback, catalogue).predictor.predict(1, NEW_MOVIE, LATER)
    assert updated == Recommender.of(before.model, before.feedback, catalogue).predictor.predict(
        1, NEW_MOVIE, LATER
    )
    assert updated.rating > before.predictor.predict(1, NEW_MOVIE, LATER).rating


@pytest.mark.parametrize("retrained", [False, True])
def test_plays_are_evidence_of_a_taste_and_dismissals_are_not(retrained):
    kinds = {NEW_USER: Kind.PLAY, NEW_USER + 1: Kind.DISMISS}
    rows = [(user, movie, 1, NOW, kinds[user]) for user in kinds for movie in range(1, 60, 4)]
    recommender = after(trained(), *rows)
    if retrained:
        recommender = recommender_of(Feedback.join([planted(), ratings_of(*rows)]), catalogue_of())
    fan, other = (recommender.predictor.predict(user, 61, LATER).rating for user in kinds)
    assert fan > other + 0.5
