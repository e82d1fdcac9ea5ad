"""Movies with no feedback, in a world where nothing but one attribute tells the tastes apart."""

from collections import Counter
from functools import cache

import pytest

from app.engine.data.catalogue import Catalogue
from app.engine.serving.query import ListQuery, Reason
from app.engine.serving.recommender import Recommender
from app.records import Movie
from tests.engine.cinema import (
    LATER,
    MOVIES,
    TASTES,
    USERS,
    after,
    keys_of,
    planted,
    recommender_of,
)

TELLING = {
    "text": ["Ada Moss", "Ben Okri", "Cy Lund", "Di Petrov"],
    "list": [("Ada", "Eve"), ("Ben", "Eve"), ("Cy",), ("Di", "Flo")],
    "prose": [
        f"A long and rambling account, as so many of them are, of {subject} and what came of it."
        for subject in ("a wedding", "a haunting", "a trial", "a cattle drive")
    ],
    "number": [2.5, 10, 45, 300],
}
NEW = range(MOVIES, MOVIES + 8)
WITH_NEW = ListQuery(fallback=True)


def entry(key, kind="prose", taste=None):
    taste = key % TASTES if taste is None else taste
    return Movie(key, str(key), attributes={"about": TELLING[kind][taste], "stock": key % 7})


def with_movies(recommender, movies):
    return recommender.updated(recommender.feedback, recommender.catalogue.with_movies(movies))


@cache
def shop(kind="prose"):
    """Four of the new movies were in the catalogue at training, and four came later."""
    catalogue = Catalogue.of(entry(key, kind) for key in range(NEW[4]))
    return with_movies(recommender_of(planted(), catalogue), [entry(key, kind) for key in NEW[4:]])


@pytest.mark.parametrize("kind", TELLING)
def test_attributes_rank_and_rate_movies_that_have_no_feedback(kind):
    recommender, shortlist = shop(kind), WITH_NEW._replace(candidates=NEW)
    for user in range(8):
        items = recommender.recommend(user, shortlist).items
        assert [item.movie.key % TASTES == user % TASTES for item in items] == [1, 1, *[0] * 6]
        assert {item.reason for item in items} == {Reason.CONTENT}
        assert min(item.rating for item in items[:2]) > max(item.rating for item in items[2:]) + 0.5
        assert recommender.recommend(user, shortlist._replace(fallback=False)).items == []


@pytest.mark.parametrize("kind", TELLING)
def test_new_and_known_movies_are_similar_to_each_other_by_their_attributes(kind):
    for new in NEW[1], NEW[5]:
        assert {key % TASTES for key in keys_of(shop(kind).similar(new, WITH_NEW))} == {1}
    if kind != "number":  # one like price is too faint a likeness to vie with feedback
        assert {NEW[1], NEW[5]} <= set(keys_of(shop(kind).similar(1, WITH_NEW._replace(n=31))))


def test_a_new_description_counts_at_once_and_alike_in_a_process_that_starts_later():
    stepwise = shop()
    for changed in entry(NEW[0], taste=1), entry(NEW[6], taste=1), entry(NEW[1], taste=2):
        stepwise = with_movies(stepwise, [changed])
    for key in NEW[5], 3:
        movie = stepwise.catalogue[key]
        stepwise = with_movies(
            stepwise, [movie._replace(attributes={**movie.attributes, "stock": 2})]
        )
    query = WITH_NEW._replace(n=1000)
    ranked = [key for key in keys_of(stepwise.recommend(1, query)) if key in NEW]
    assert set(ranked[:3]) == {NEW[0], NEW[5], NEW[6]}
    afresh = Recommender.of(stepwise.model, None, Catalogue.of(stepwise.catalogue))
    assert afresh.recommend(1, query) == stepwise.recommend(1, query)


@pytest.mark.parametrize("stars", [1, 5])
def test_feedback_takes_over_from_attributes_a_little_at_a_time(stars):
    recommender, ranks = shop(), []
    for fan in range(4, 84, TASTES):
        ranks.append(keys_of(recommender.recommend(0, WITH_NEW._replace(n=1000))).index(NEW[0]))
        recommender = after(recommender, (fan, NEW[0], stars))
    assert max(ranks[:3]) < MOVIES / TASTES
    assert ranks[:10] == sorted(ranks[:10], reverse=stars == 5)
    assert ranks[-1] < ranks[0] if stars == 5 else ranks[-1] > MOVIES / 2


@pytest.mark.parametrize("share", [0.03, 0.2])
def test_exploring_takes_its_share_of_places_for_new_movies_that_suit_each_user(share):
    recommender, shown, suited = shop(), Counter(), 0
    for user in range(USERS):
        items = recommender.recommend(user, ListQuery(explore=share, seed=user, at=LATER)).items
        explored = [item.movie.key for item in items if item.reason == Reason.EXPLORE]
        others = [item.movie.key for item in items if item.reason != Reason.EXPLORE]
        assert others == keys_of(recommender.recommend(user, ListQuery(len(others), at=LATER)))
        shown.update(explored)
        suited += sum(key % TASTES == user % TASTES for key in explored)
    assert shown.total() == pytest.approx(share * 10 * USERS, rel=0.05)
    assert set(NEW) <= set(shown)
    assert suited > 0.6 * shown.total()
