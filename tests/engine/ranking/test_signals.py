"""What lists do with the blend at its starting weights."""

import numpy as np
import pytest

from app.engine.data.activity import ABSENCE_SECONDS
from app.engine.ranking.history import Horizon
from app.engine.ranking.signals.registry import SIGNALS
from app.engine.serving.query import ListQuery
from app.records import Feedback, Kind
from tests.engine.cinema import (
    MOVIES,
    NEW_USER,
    NOW,
    START,
    TASTES,
    after,
    catalogue_of,
    keys_of,
    planted,
    ratings_of,
    recommender_of,
    trained,
)

LARGE = 20_000
EVERYTHING = ListQuery(1_000, at=NOW + 100)


def scores_of(recommender, user, query=EVERYTHING):
    return {item.movie.key: item.score for item in recommender.recommend(user, query).items}


def rank_of(movie, recommender, user, query=EVERYTHING):
    return keys_of(recommender.recommend(user, query)).index(movie)


@pytest.mark.parametrize("signal", SIGNALS)
def test_every_signal_gives_finite_values_that_do_not_depend_on_the_other_candidates(signal):
    recommender = after(trained(), (0, MOVIES, 5), (0, 5, 1, NOW, Kind.VIEW), (0, 8, 5))
    viewer, ranker = recommender.viewer(0, NOW), recommender.model.ranker
    span = next(span for one, span in ranker.spans if isinstance(one, signal))
    rows = np.arange(MOVIES + 1, dtype=np.int32)
    whole, some = (
        ranker.values(viewer.history, recommender.scorer.candidates(viewer, which))[span]
        for which in (rows, rows[::-7].copy())
    )
    assert np.isfinite(whole).all()
    assert np.ptp(whole, axis=1).any()
    assert np.array_equal(whole[:, ::-7], some)


@pytest.mark.parametrize("retrained", [False, True])
def test_a_new_film_reaches_people_of_its_raters_taste_first(retrained):
    ratings, catalogue = planted(users=1_500, movies=LARGE, each=40), catalogue_of(LARGE + 1)
    rows = [(user, LARGE, 5, NOW + 1) for user in range(0, 30 * TASTES, TASTES)]
    if retrained:
        recommender = recommender_of(Feedback.join([ratings, ratings_of(*rows)]), catalogue)
    else:
        recommender = after(recommender_of(ratings, catalogue), *rows)
    reached = [LARGE in keys_of(recommender.recommend(u, ListQuery())) for u in range(200, 400)]
    by_taste = np.reshape(reached, (-1, TASTES)).mean(axis=0)
    assert by_taste[0] > 0.8
    assert by_taste[1:].max() < 0.2


def test_a_trend_counts_at_once_for_users_and_for_strangers():
    unknown = ListQuery(fallback=True)
    burst = after(trained(), *((NEW_USER + user, 116, 5, NOW + user) for user in range(60)))
    assert 116 not in keys_of(trained().recommend(-1, unknown))
    assert keys_of(burst.recommend(-1, unknown))[0] == 116
    user = next(u for u in range(0, 99, TASTES) if 116 in scores_of(trained(), u))
    assert rank_of(116, burst, user) < 5 < rank_of(116, trained(), user)


def test_the_last_action_counts_at_once_and_no_longer_after_an_absence():
    sequel = [(user, 117 - step, 5, START + step) for user in range(1, 30) for step in (0, 1)]
    ratings = planted(movies=116)
    recommender = recommender_of(Feedback.join([ratings_of(*sequel), ratings]), catalogue_of())
    watched = after(recommender, (40, 117, 1, NOW + 9, Kind.PLAY))
    returning = EVERYTHING._replace(at=NOW + 9 + ABSENCE_SECONDS)

    def share_of_the_sequel(recommender, query):
        scores = scores_of(recommender, 40, query)
        return scores[116] / sum(scores.values())

    at_once = share_of_the_sequel(watched, EVERYTHING)
    assert at_once > 10 * share_of_the_sequel(recommender, EVERYTHING)
    assert at_once > 5 * share_of_the_sequel(watched, returning)
    assert {key % TASTES for key in keys_of(watched.recommend(40, returning))[:3]} == {0}


@pytest.mark.parametrize(("kind", "value"), [(Kind.DISMISS, 1), (Kind.RATING, 1)])
def test_a_dislike_pushes_its_kind_down(kind, value):
    liked = [(NEW_USER, movie, 5) for movie in (0, 1, 4, 5)]
    before = after(trained(), *liked)
    now = after(before, *((NEW_USER, movie, value, NOW + 1, kind) for movie in (9, 13)))

    def places(recommender):
        keys = np.array(keys_of(recommender.recommend(NEW_USER, EVERYTHING)))
        return np.flatnonzero(keys % TASTES == 1).mean()

    assert places(now) > places(before) + 5


def test_a_thousand_views_count_for_little_more_than_ten():
    def viewed(times):
        return after(trained(), *((NEW_USER, 100, 1, NOW + at, Kind.VIEW) for at in range(times)))

    ten, thousand, query = viewed(10), viewed(1_000), EVERYTHING._replace(at=NOW + 1_000)
    assert scores_of(ten, 0, query) == scores_of(thousand, 0, query)
    assert ten.popular(query) == thousand.popular(query)
    own = scores_of(ten, NEW_USER, query)
    assert scores_of(thousand, NEW_USER, query) == pytest.approx(own, rel=0.1)


def test_with_repeat_what_is_bought_often_comes_first():
    bought = [(0, 100, 1, NOW - 86_400 * day, Kind.PURCHASE) for day in range(9)]
    recommender = after(trained(), *bought, (0, 104, 1, NOW, Kind.PURCHASE))
    again = EVERYTHING._replace(repeat=True)
    assert 100 not in scores_of(recommender, 0)
    assert rank_of(100, recommender, 0, again) < min(rank_of(104, recommender, 0, again), 10)


def test_events_alone_give_lists_of_the_users_taste_with_no_rating():
    ratings = planted()
    plays = Feedback(*ratings.columns()[:4], np.full(len(ratings), Kind.PLAY, np.uint8))
    recommender = recommender_of(plays, catalogue_of())
    listing = recommender.recommend(2, ListQuery(5, explain=True))
    assert {key % TASTES for key in keys_of(listing)} == {2}
    assert all(np.isnan(item.rating) for item in listing.items)
    assert {cause.kind for item in listing.items for cause in item.because} == {Kind.PLAY}


@pytest.mark.parametrize("kind", [Kind.DISMISS, Kind.RATING])
def test_other_peoples_dislikes_do_not_promote_a_movie(kind):
    movie = keys_of(trained().recommend(0, EVERYTHING))[20]
    disliked = after(trained(), *((NEW_USER + user, movie, 1, NOW, kind) for user in range(100)))
    assert rank_of(movie, disliked, 0) >= 18


def test_a_flood_of_dismissals_leaves_a_taste_in_place():
    likes = [(NEW_USER, movie, 5) for movie in (1, 5, 9)]
    flood = [(NEW_USER, 200 + at, 1, NOW + 1, Kind.DISMISS) for at in range(2_000)]
    history = after(trained(), *likes, *flood).viewer_history(NEW_USER, NOW)
    assert set(history.rows[history.weights[Horizon.EVER] > 0]) == {1, 5, 9}
