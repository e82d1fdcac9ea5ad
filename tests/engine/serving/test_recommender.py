from dataclasses import replace
from functools import cache, partial
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.row_table import look_up
from app.engine.serving.query import ListQuery, Reason
from app.engine.serving.recommender import Recommender
from app.errors import UnknownMovie, UnknownUser
from app.records import Kind
from tests.engine.cinema import (
    DELETE,
    GENRES,
    LATER,
    MOVIES,
    NEW_MOVIE,
    NEW_USER,
    NOW,
    TASTES,
    UNRATED_MOVIE,
    after,
    catalogue_of,
    keys_of,
    planted,
    ratings_of,
    recommender_of,
    trained,
)

users = st.sampled_from([0, 1, 2, NEW_USER, NEW_USER + 1])
movies = st.integers(0, 8) | st.integers(MOVIES - 4, MOVIES + 5)
kinds = st.just(Kind.RATING) | st.sampled_from(Kind)
values, times = st.sampled_from([1, 3, 5, DELETE]), st.sampled_from([NOW, NOW + 1])
changes = st.lists(st.tuples(users, movies, values, times, kinds), max_size=12)
masks = st.builds(
    lambda seed, share: np.random.default_rng(seed).random(MOVIES + 10) < share,
    st.integers(0, 9),
    st.sampled_from([0.03, 0.5]),
)
queries = st.builds(
    ListQuery,
    n=st.sampled_from([1, 4, 10, 500]),
    offset=st.just(0),
    genres=st.lists(st.sampled_from(["comedy", "HORROR", "Opera"]), max_size=2),
    exclude=st.lists(movies | st.just(-1), max_size=3),
    candidates=st.none() | st.lists(movies | st.sampled_from([-1, 10**6])),
    filter=st.none() | masks,
    boost=st.none() | masks,
    boost_by=st.sampled_from([0.01, 2, 1000]),
    explore=st.sampled_from([0, 0, 0.25, 1]),
    seed=st.integers(0, 9),
    sort=st.sampled_from(["score", "rating"]),
    diversity=st.sampled_from([0, 0, 0.5, 1]),
    explain=st.booleans(),
    fallback=st.booleans(),
    repeat=st.booleans(),
    at=st.sampled_from([NOW + 5, NOW + 86_400, LATER]),
)


@cache
def tied():
    """Many movies with the very same predicted rating."""
    return recommender_of(planted(), catalogue_of(), jitter=0)


def kept_from(own, query):
    had = (own.kinds != Kind.VIEW) & (not query.repeat)
    return own.movie_keys[had | (own.kinds == Kind.DISMISS)]


def available(recommender, query):
    wanted = {genre.title() for genre in query.genres}
    return {
        movie.key
        for movie in recommender.catalogue
        if (query.fallback or query.explore or recommender.feedback.movie_count(movie.key))
        and (query.filter is None or query.filter[movie.key])
        and not movie.hidden
        and movie.key not in query.exclude
        and (query.candidates is None or movie.key in query.candidates)
        and (not wanted or wanted & set(movie.genres))
    }


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.booleans(), changes, st.lists(movies, max_size=3), users, movies, queries)
def test_every_list_keeps_the_rules(ties, rows, hidden, user, movie, query):
    recommender = after(tied() if ties else trained(), *rows)
    feedback, catalogue = recommender.feedback, recommender.catalogue
    catalogue = catalogue.with_movies(catalogue[key]._replace(hidden=True) for key in hidden)
    recommender = recommender.updated(feedback, catalogue)
    assume(query.fallback or (feedback.user_count(user) and feedback.movie_count(movie)))
    viewers = [recommender.viewer(user, query.at)] if feedback.user_count(user) else []
    had = kept_from(feedback.of_user(user), query).tolist()
    for ask, left_out in [
        (lambda query: recommender.recommend(user, query), had),
        (lambda query: recommender.similar(movie, query), [movie]),
        (lambda query: recommender.similar(movie, query, viewers), [movie, *had]),
        (recommender.popular, []),
        (lambda query: recommender.popular(query, None, viewers), had),
        (lambda query: recommender.onboarding(query, viewers), had),
    ]:
        whole = ask(query._replace(n=1000))
        assert sorted(keys_of(whole)) == sorted(available(recommender, query) - set(left_out))
        pages = [ask(query._replace(offset=page * query.n)).items for page in range(3)]
        assert [item for page in pages for item in page] == whole.items[: 3 * query.n]
        order = [
            (-i.score, -i.rating, -look_up(feedback.likes, i.movie.key), i.movie.id)
            for i in whole.items
        ]
        assert query.diversity or query.explore or order == sorted(order)
    for item in recommender.recommend(user, query).items:
        predicted = recommender.predictor.predict(user, item.movie.key, query.at, fallback=True)
        assert item.rating == predicted.rating
        is_plain = query.boost is None and not (query.explore or query.baseline)
        assert query.sort == "score" or not is_plain or item.score == item.rating


@settings(derandomize=True, deadline=None, max_examples=40)
@given(changes, st.randoms(use_true_random=False))
def test_answers_depend_on_the_ratings_and_not_on_how_they_came(rows, random):
    stepwise = trained()
    for row in rows:
        stepwise = after(stepwise, row)
        stepwise.predictor.predict(row[0], row[1], NOW, fallback=True)
    final = list({(*row[:2], row[4], row[4] and row[3]): row for row in rows}.values())
    random.shuffle(final)
    feedback = CurrentFeedback(stepwise.model.matrix).with_changes(ratings_of(*final))
    at_once = Recommender.of(stepwise.model, feedback, stepwise.catalogue)
    query = ListQuery(200, explain=True, fallback=True, at=NOW + 5)
    for user, movie, *_ in rows:
        assert stepwise.recommend(user, query) == at_once.recommend(user, query)
        assert stepwise.similar(movie, query) == at_once.similar(movie, query)


@pytest.mark.parametrize("genres", [(), ("comedy",)])
@pytest.mark.parametrize("diversity", [0, 0.5])
def test_pages_join_up_far_past_the_candidates(genres, diversity):
    recommender = recommender_of(planted(600, 2_000, 40), catalogue_of(2_000))
    query = ListQuery(10_000, genres=genres, diversity=diversity)
    whole = recommender.recommend(0, query).items
    unseen = available(recommender, query) - set(recommender.feedback.of_user(0).movie_keys)
    assert sorted(item.movie.key for item in whole) == sorted(unseen)
    assert diversity or all(a.score >= b.score > 0 for a, b in pairwise(whole))
    pages = (query._replace(n=70, offset=at) for at in range(0, len(whole) + 70, 70))
    assert [item for page in pages for item in recommender.recommend(0, page).items] == whole


def test_lists_fit_each_users_taste():
    for user in range(20):
        listing = trained().recommend(user, ListQuery(5))
        assert listing.source == "model"
        assert {key % TASTES for key in keys_of(listing)} == {user % TASTES}


def test_a_visitor_gets_the_list_of_a_new_user_with_the_same_ratings():
    stored = after(trained(), (NEW_USER, 1, 5), (NEW_USER, 2, 1), (NEW_USER, 5, 4))
    query, given = ListQuery(explain=True, at=NOW), [(5, 4), (1, 2), (-1, 3), (2, 1), (1, 5)]
    listing = stored.recommend_to(
        [stored.visitor(ratings_of(*((0, *row) for row in given)), NOW)], query
    )
    assert listing == stored.recommend(NEW_USER, query)
    assert listing.source == "fold_in"
    assert {key % TASTES for key in keys_of(listing)} == {1}


def test_cold_lists_are_refused_unless_a_fallback_is_wanted():
    recommender, lenient = trained(), ListQuery(fallback=True)
    stranger = recommender.visitor(ratings_of((0, -1, 5), (0, UNRATED_MOVIE, 5)), NOW)
    with pytest.raises(UnknownUser):
        recommender.recommend(-1, ListQuery())
    with pytest.raises(UnknownMovie):
        recommender.recommend_to([stranger], ListQuery())
    with pytest.raises(UnknownMovie):
        recommender.similar(UNRATED_MOVIE, ListQuery())
    assert recommender.recommend(-1, lenient) == recommender.liked_now(lenient)
    alike = recommender.recommend_to([stranger], lenient)
    assert (alike.source, keys_of(alike)[0] % TASTES) == ("content", UNRATED_MOVIE % TASTES)
    nobody = recommender.visitor(ratings_of(), NOW)
    assert keys_of(recommender.recommend_to([nobody], lenient)) == keys_of(
        recommender.liked_now(lenient)
    )
    by_content = recommender.similar(UNRATED_MOVIE, lenient)
    assert by_content.source == "content"
    assert {item.movie.genres for item in by_content.items} == {(GENRES[UNRATED_MOVIE % TASTES],)}


def test_diversity_brings_in_other_tastes_and_keeps_the_best_first():
    plain, varied = (keys_of(trained().recommend(0, ListQuery(diversity=d))) for d in (0, 0.9))
    assert varied[0] == plain[0]
    assert len({key % TASTES for key in varied}) > len({key % TASTES for key in plain})


def test_similar_movies_share_an_audience():
    assert {key % TASTES for key in keys_of(trained().similar(2, ListQuery()))} == {2}


def test_popular_counts_the_likes_since_a_time():
    recommender = after(trained(), (0, NEW_MOVIE, 5), (1, NEW_MOVIE, 4), (2, NEW_MOVIE, 3))
    top = recommender.popular(ListQuery(1), since=NOW).items[0]
    assert (top.movie.key, top.score) == (NEW_MOVIE, 2)
    assert keys_of(recommender.popular(ListQuery(1)))[0] < TASTES


@pytest.mark.parametrize("factor", [0.1, 3, 1e6])
def test_a_boost_multiplies_the_scores_of_its_movies_and_of_no_others(factor):
    recommender = recommender_of(planted(600, 2_000, 40), catalogue_of(2_000))
    westerns = recommender.catalogue.matching('"Western" in genres', NOW)
    for ask in (
        partial(recommender.recommend, 0),
        partial(recommender.similar, 0),
        recommender.popular,
    ):
        plain = ask(ListQuery(100)).items
        boosted = {
            item.movie.key: item
            for item in ask(ListQuery(2_000, boost=westerns, boost_by=factor)).items
        }
        for item in plain:
            same, is_western = boosted[item.movie.key], westerns[item.movie.key]
            assert same.score == pytest.approx(item.score * (factor if is_western else 1), rel=1e-5)
            assert (same.reason == Reason.BOOST) == (is_western and factor > 1)
        assert factor < 1e6 or westerns[list(boosted)[:10]].all()


def test_a_group_is_offered_nothing_that_a_member_has_had_or_would_dislike():
    either = [(NEW_USER, movie, 5 if movie % TASTES < 2 else 1) for movie in range(40, 64)]
    recommender = after(trained(), *either, (1, 101, 1, NOW, Kind.DISMISS))
    members, query = (1, NEW_USER), ListQuery(1000, fallback=True, explain=True)
    listing = recommender.recommend_to([recommender.viewer(key, LATER) for key in members], query)
    assert len(listing.items) > 10
    assert {key % TASTES for key in keys_of(listing)} == {1}
    for member in members:
        assert not set(keys_of(listing)) & set(recommender.feedback.of_user(member).movie_keys)
    for item in listing.items:
        own = [recommender.predictor.predict(key, item.movie.key, LATER, True) for key in members]
        assert item.rating == min(one.rating for one in own) >= 2.5


def test_onboarding_asks_about_every_taste_and_then_about_what_is_still_unknown():
    recommender = trained()
    assert {key % TASTES for key in keys_of(recommender.onboarding(ListQuery(6)))} == {0, 1, 2, 3}
    visitor = recommender.visitor(
        ratings_of(*((0, key, 4) for key in range(24) if key % TASTES)), NOW
    )
    assert keys_of(recommender.onboarding(ListQuery(1), [visitor]))[0] % TASTES == 0


@pytest.mark.parametrize("movie", [41, UNRATED_MOVIE])
def test_an_audience_holds_the_fans_of_a_kind_and_not_those_who_love_everything(movie):
    recommender = after(trained(), *((NEW_USER, key, 5) for key in range(2, MOVIES)))
    users, scores = recommender.audience(movie, 10, repeat=False, fallback=True)
    assert (users % TASTES).tolist() == [1] * 10
    assert scores.tolist() == sorted(scores, reverse=True)
    assert not set(users) & set(recommender.feedback.of_movie(movie).user_keys)


@pytest.mark.parametrize("only", [(50, 1, NOW, Kind.DISMISS), (NEW_MOVIE, 1, NOW, Kind.VIEW)])
def test_a_history_with_no_links_never_has_popularity_counted_against_a_movie(only):
    model = trained().model
    blend = model.ranker.blend
    is_count = np.array([name.startswith(("trending", "popularity")) for name in blend.columns])
    perverse = replace(blend, weights=np.where(is_count, -np.abs(blend.weights), blend.weights))
    model = replace(model, ranker=replace(model.ranker, blend=perverse))
    recommender = after(Recommender.of(model, None, catalogue_of()), (NEW_USER, *only))
    sound = after(trained(), (NEW_USER, *only))
    assert recommender.recommend(NEW_USER, ListQuery()) == sound.recommend(NEW_USER, ListQuery())


def test_on_a_quiet_day_the_popular_row_goes_on_with_the_most_liked_of_all_time():
    plays = replace(planted(), kinds=np.full(len(planted()), Kind.PLAY, np.uint8))
    recommender = recommender_of(plays, catalogue_of())
    quiet, ever = (recommender.popular(ListQuery(), since) for since in (LATER, None))
    assert keys_of(quiet) == keys_of(ever)
