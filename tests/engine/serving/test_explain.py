import tracemalloc

from app.engine.serving.query import ListQuery, Reason
from tests.engine.cinema import (
    DELETE,
    NEW_USER,
    NOW,
    after,
    catalogue_of,
    planted,
    recommender_of,
    trained,
)

EXPLAINED = ListQuery(20, explain=True, at=NOW)


def test_reasons_are_likes_of_the_users_own_with_the_strongest_first():
    for user in range(8):
        own = trained().feedback.of_user(user)
        given = dict(zip(own.movie_keys.tolist(), own.values.tolist(), strict=True))
        items = trained().recommend(user, EXPLAINED).items
        assert items[0].because[0].movie.genres == items[0].movie.genres
        for item in items:
            assert all(given[cause.movie.key] == cause.value >= 4 for cause in item.because)
            strengths = [cause.strength for cause in item.because]
            assert strengths == sorted(strengths, reverse=True)


def test_a_pick_falls_without_its_reason():
    recommender = after(trained(), *((NEW_USER, movie, 5) for movie in (0, 4, 9)))
    for item in recommender.recommend(NEW_USER, EXPLAINED._replace(n=5)).items:
        without = after(recommender, (NEW_USER, item.because[0].movie.key, DELETE))
        alone = EXPLAINED._replace(candidates=[item.movie.key])
        assert without.recommend(NEW_USER, alone).items[0].score < item.score


def test_a_pick_that_is_only_popular_says_so():
    burst = [(NEW_USER + 1 + user, 119, 5) for user in range(300)]
    recommender = after(trained(), (NEW_USER, 0, 5), (NEW_USER, 4, 5), *burst)
    items = {
        item.movie.key: item
        for item in recommender.recommend(NEW_USER, EXPLAINED._replace(n=200)).items
    }
    assert (items[119].reason, items[119].because) == (Reason.TRENDING, ())
    assert items[8].reason == Reason.HISTORY


def test_explaining_a_long_list_for_a_very_long_history_takes_little_memory():
    recommender = recommender_of(planted(3_000, 40_000, 40), catalogue_of(40_000))
    keys = recommender.model.matrix.movie_keys[1_500:].tolist()
    recommender = after(recommender, *((0, key, 5, NOW + key) for key in keys))
    recommender.recommend(0, EXPLAINED)
    tracemalloc.start()
    items = recommender.recommend(0, EXPLAINED._replace(n=1_000)).items
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(keys) > 30_000, len(items), peak < 50e6) == (True, 1_000, True)
