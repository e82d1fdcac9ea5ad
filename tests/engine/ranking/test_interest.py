import numpy as np
import pytest

from app.engine.data.matrix import RatingMatrix
from app.engine.ranking.interest import InterestModel
from app.engine.serving.query import ListQuery
from app.records import Feedback
from tests.engine.cinema import (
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

LARGE = 50_000


@pytest.fixture(scope="module")
def long_tail():
    ratings, catalogue = planted(users=1_500, movies=LARGE, each=40), catalogue_of(LARGE + 1)
    return ratings, recommender_of(ratings, catalogue)


@pytest.mark.parametrize("retrained", [False, True])
def test_a_new_film_reaches_people_of_its_raters_taste(long_tail, retrained):
    ratings, recommender = long_tail
    rows = [(user, LARGE, 5, NOW + 1) for user in range(0, 30 * TASTES, TASTES)]
    if retrained:
        everything = Feedback.join([ratings, ratings_of(*rows)])
        recommender = recommender_of(everything, recommender.catalogue)
    else:
        recommender = after(recommender, *rows)
    reached = [LARGE in keys_of(recommender.recommend(u, ListQuery())) for u in range(200, 400)]
    by_taste = np.reshape(reached, (-1, TASTES)).mean(axis=0)
    assert by_taste[0] > 0.4
    assert by_taste[1:].max() < 0.05


def test_skipping_hopeless_movies_changes_no_list(long_tail):
    recommender = long_tail[1]
    assert len(recommender.model.interest.head) < recommender.model.matrix.movies / 10
    for user in range(4):
        whole = recommender.recommend(user, ListQuery(LARGE)).items
        assert len(whole) == recommender.feedback.movies - recommender.feedback.user_count(user)
        for n in 1, 10, 1_500:
            assert recommender.recommend(user, ListQuery(n)).items == whole[:n]


def test_movies_rated_in_one_sitting_are_closer_than_those_rated_apart():
    # Everyone rates all 80 movies: the even ones on one day and the odd ones on another.
    random = np.random.default_rng(0)
    rows = [
        (user, movie, 4, START + (movie + user) % 2 * 86_400 + random.integers(3_600))
        for user in range(50)
        for movie in range(80)
    ]
    interest_model = InterestModel.fit(RatingMatrix.of(ratings_of(*rows)), seed=0)
    interest = interest_model.interest(np.int32([0]), np.float32([4]), np.uint32([NOW])).head
    interest = interest[np.argsort(interest_model.head)]
    assert interest[2::2].mean() > 1.2 * interest[1::2].mean()


def test_the_trend_is_that_of_the_users_own_time():
    old = [(user, 0, 4, START + user) for user in range(100)]
    recent = [(user, 1, 4, NOW + user) for user in range(100, 200)]
    recommender = recommender_of(ratings_of(*old, *recent), catalogue_of(), jitter=0)
    interest_model, unmet = recommender.model.interest, (np.int32([-1]), np.float32([4]))
    for time, movie in (START, 0), (NOW + 500, 1):
        assert (
            interest_model.head[interest_model.interest(*unmet, np.uint32([time])).head.argmax()]
            == movie
        )


def test_reasons_add_up_to_the_interest_that_ratings_bring():
    interest_model, own = trained().model.interest, trained().feedback.of_user(0)
    rows, rest = trained().model.movie_table[own.movie_keys], (own.values, own.times)
    trend = interest_model.interest(np.full_like(rows, -1), *rest).head
    pulls = interest_model.pulls(
        rows, *rest, interest_model.head, interest_model.embedding.vectors[interest_model.head]
    )
    assert pulls.sum(axis=1) + trend == pytest.approx(
        interest_model.interest(rows, *rest).head, abs=1e-5
    )
