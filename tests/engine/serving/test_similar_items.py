import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.serving.query import ListQuery
from app.records import Movie
from tests.engine.cinema import keys_of, ratings_of, recommender_of


def shop():
    """Movie 0 sells best. Movies 1 to 5 share 12 of its buyers, and 100 others share one each."""
    random = np.random.default_rng(0)
    pairs = [(user, 0) for user in range(300)] + [(user, 10 + user) for user in range(100)]
    for movie in range(1, 6):
        pairs += [(user, movie) for user in random.choice(300, 12, replace=False)]
        pairs += [(1_000 * movie + user, movie) for user in range(150)]
    rows = [(*pair, 5, random.integers(10**6)) for pair in [*pairs, (9_999, 200)]]
    return recommender_of(ratings_of(*rows), Catalogue.of(Movie(k, str(k)) for k in range(202)))


def test_many_shared_users_count_for_more_than_one():
    assert set(keys_of(shop().similar(0, ListQuery(5)))) == {1, 2, 3, 4, 5}


def test_a_movie_of_which_nothing_is_known_gets_what_is_liked():
    recommender = shop()
    for alone_or_unrated in 200, 201:
        listing = recommender.similar(alone_or_unrated, ListQuery(fallback=True))
        assert (listing.source, keys_of(listing)[0] < 6) == ("popular", True)
        assert alone_or_unrated not in keys_of(listing)
