"""A retrain learns what matters on each planted site, with nothing set by hand."""

import numpy as np

from app.engine.data.matrix import FeedbackMatrix
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.retrain import train
from app.engine.serving.query import ListQuery
from app.engine.serving.recommender import Recommender
from app.records import Kind
from tests.engine.cinema import START, after, catalogue_of, keys_of, ratings_of

MOVIES, VISITS = 300, 1_500
CATALOGUE = catalogue_of(MOVIES)


def trained_on(visit, **settings):
    """`visit` gives the movies, values and kinds of one of 300 users' visits, an hour apart."""
    random, rows = np.random.default_rng(0), {}
    for number in range(VISITS):
        user = random.integers(300)
        for step, (movie, value, kind) in enumerate(visit(number, random)):
            rows[user, movie] = user, movie, value, START + 3_600 * number + step, kind
    matrix = FeedbackMatrix.of(ratings_of(*rows.values()))
    model, report = train(matrix, CATALOGUE, TrainSettings(**settings), lambda *_: None)
    return Recommender.of(model, None, CATALOGUE), report


def test_where_people_follow_a_series_the_next_part_comes_first():
    def series(number, random):
        first = random.integers(MOVIES - 4)
        return [(first + step, 1, Kind.PLAY) for step in range(4)]

    recommender, report = trained_on(series)
    assert report.signals[0].name == "next"
    assert report.ndcg_at_10 > 0.6 > 5 * report.trending.ndcg_at_10
    at = START + 3_600 * VISITS
    watched = after(recommender, (999, 50, 1, at, Kind.PLAY))
    assert keys_of(watched.recommend(999, ListQuery(1, at=at))) == [51]


def test_where_people_follow_the_fashion_the_trend_decides():
    def fashion(number, random):
        hits = np.random.default_rng(number // 40).choice(MOVIES, 3)
        return [(random.choice(hits), 1, Kind.PLAY), (random.integers(MOVIES), 1, Kind.PLAY)]

    _, report = trained_on(fashion)
    assert report.signals[0].name == "trending"
    assert report.ndcg_at_10 > 3 * report.most_liked.ndcg_at_10
    assert report.rejection is None


def test_predictions_follow_a_mood_while_it_lasts_and_agree_with_the_lists():
    def moody(number, random):
        mood = random.choice([2, 4])
        return [(movie, mood + random.integers(-1, 2), 0) for movie in random.choice(MOVIES, 6)]

    recommender, report = trained_on(moody, trainer="sgd")
    assert report.replay_errors.rmse < 0.9 * report.replay_errors.without_drift
    at = START + 3_600 * VISITS
    glum = after(recommender, *((0, movie, 1, at + movie) for movie in range(3)))
    now, next_year = (glum.predictor.predict(0, 9, time).rating for time in (at + 9, at + 10**8))
    assert now < next_year - 0.5
    items = glum.recommend(0, ListQuery(at=at + 9)).items
    batch = glum.predictor.predict_many([0] * 10, [item.movie.key for item in items], at + 9)
    singles = [glum.predictor.predict(0, item.movie.key, at + 9).rating for item in items]
    assert [item.rating for item in items] == batch.ratings.tolist() == singles


def test_where_a_view_and_a_save_precede_each_purchase_lists_still_lead_to_best_sellers():
    random, rows = np.random.default_rng(0), []
    for visit in range(VISITS):
        user, time = random.integers(300), START + 3_600 * visit
        for movie in np.unique((random.random(3) ** 3 * 70).astype(int)) * 4 + user % 4:
            steps = [Kind.VIEW, Kind.SAVE, Kind.PURCHASE][: random.choice([1, 3])]
            rows += [(user, movie, 1, time + 5 * kind, kind) for kind in steps]
            time += 60
    matrix = FeedbackMatrix.of(ratings_of(*rows))
    model, _ = train(matrix, CATALOGUE, TrainSettings(), lambda *_: None)
    browsing = after(Recommender.of(model, None, CATALOGUE), (999, 41, 1, time, Kind.PURCHASE))
    assert set(keys_of(browsing.recommend(999, ListQuery(3, at=time)))) == {1, 5, 9}
