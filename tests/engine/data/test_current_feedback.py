from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.matrix import RatingMatrix
from app.engine.ranking.popularity import Likes, liked_threshold
from app.records import Ratings
from tests.engine.cinema import DELETE, ratings_of

keys = st.integers(0, 5)
values = st.sampled_from([0.0, 1.0, 2.5, 4.0, 5.0])
times = st.integers(0, 9)


def rows_of(ratings):
    return list(zip(*(column.tolist() for column in ratings.columns()), strict=True))


def check(feedback, current, users, movies):
    rows = sorted((*pair, *rating) for pair, rating in current.items())
    by_user, by_movie = (Counter(row[column] for row in rows) for column in (0, 1))
    assert (len(feedback), feedback.users, feedback.movies) == (
        len(rows),
        len(by_user),
        len(by_movie),
    )
    assert feedback.user_keys().tolist() == sorted(by_user)
    for key in users:
        assert rows_of(feedback.of_user(key)) == [row for row in rows if row[0] == key]
        assert feedback.user_count(key) == by_user[key]
    for key in movies:
        assert rows_of(feedback.of_movie(key)) == [row for row in rows if row[1] == key]
        assert feedback.movie_count(key) == by_movie[key]
    edges = np.arange(6)
    expected = np.histogram([row[2] for row in rows], edges)[0]
    assert feedback.value_counts(edges).tolist() == expected.tolist()
    likes = Likes.of(feedback.base, 4.0)
    for since in 0, 5:
        liked = Counter(movie for _, movie, value, time in rows if value >= 4 and time >= since)
        assert +Counter(dict(enumerate(likes.counts(feedback, since).tolist()))) == liked


def apply(current, batch):
    for user, movie, value, time in batch:
        current[user, movie] = value, time
        if np.isnan(value):
            del current[user, movie]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.dictionaries(st.tuples(keys, keys), st.tuples(values, times)),
    st.lists(st.lists(st.tuples(keys, keys, values | st.just(DELETE), times)), max_size=4),
)
def test_history_agrees_with_a_dictionary(base, batches):
    first = CurrentFeedback(RatingMatrix.of(ratings_of(*((*pair, *base[pair]) for pair in base))))
    feedback, current = first, dict(base)
    for batch in batches:
        feedback = feedback.with_changes(ratings_of(*batch))
        apply(current, batch)
    check(feedback, current, range(-1, 8), range(-1, 8))
    check(first, base, range(6), range(6))


def test_changes_stay_right_as_they_sink_through_the_layers():
    random = np.random.default_rng(0)
    feedback, current = CurrentFeedback(RatingMatrix.of(Ratings.empty())), {}
    for size in 90_000, 3_000, 700, 700, 30:
        pairs, stamps = random.integers(0, 400, (2, size)), random.integers(0, 10, size)
        given_values = random.choice([1.0, 4.0, 5.0, DELETE], size)
        batch = list(zip(*pairs.tolist(), given_values.tolist(), stamps.tolist(), strict=True))
        feedback = feedback.with_changes(ratings_of(*batch))
        apply(current, batch)
    assert all(len(layer) for layer in feedback.layers)
    check(feedback, current, range(0, 400, 57), range(0, 400, 57))


def test_a_change_that_is_undone_leaves_the_user_unchanged():
    feedback = CurrentFeedback(RatingMatrix.of(ratings_of((0, 0, 3), (0, 1, 4))))
    swapped = feedback.with_changes(ratings_of((0, 0, 4), (0, 1, 3)))
    assert swapped.user_state(0)[2] != 0
    assert swapped.with_changes(ratings_of((0, 0, 3), (0, 1, 4))).user_state(0) == (0, 2, 0)


@pytest.mark.parametrize(("low", "high", "liked"), [(0.5, 5, 4), (0, 10, 8), (-10, 10, 6)])
def test_a_like_is_four_fifths_of_the_way_up(low, high, liked):
    assert liked_threshold(low, high) == liked
