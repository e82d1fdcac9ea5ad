from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.delta import feedback_of
from app.engine.data.matrix import FeedbackMatrix
from app.engine.data.rating_range import RatingRange
from app.engine.data.recent import WINDOW
from app.records import Feedback, Kind
from tests.engine.cinema import DELETE, ratings_of

keys, times = st.integers(0, 4), st.integers(0, 6)
values = st.sampled_from([1.0, 2.0, 4.0, 5.0])
kinds = st.just(0) | st.integers(0, max(Kind))
TELLING = [Kind.VIEW, Kind.SAVE, Kind.PLAY, Kind.PURCHASE, Kind.LIKE, Kind.RATING, Kind.DISMISS]


def rows_of(feedback):
    return list(zip(*(column.tolist() for column in feedback.columns()), strict=True))


def apply(current, batch):
    for user, movie, value, time, kind in batch:
        name = user, movie, kind, time if kind else 0
        current[name] = user, movie, value, time, kind
        if np.isnan(value):
            del current[name]
    return current


def interactions_of(rows):
    by_pair = defaultdict(list)
    for row in rows:
        by_pair[row[:2]].append(row)
    for pair, own in by_pair.items():
        kind = max((row[4] for row in own), key=TELLING.index)
        own = [row for row in own if row[4] == kind]
        yield *pair, sum(row[2] for row in own), max(row[3] for row in own), kind


def check(feedback, current, users, movies):
    rows = [current[name] for name in sorted(current)]
    ratings = [row for row in rows if row[4] == Kind.RATING]
    by_user, by_movie = (Counter(row[column] for row in rows) for column in (0, 1))
    assert (feedback.ratings, feedback.events) == (len(ratings), len(rows) - len(ratings))
    assert (feedback.users, feedback.movies) == (len(by_user), len(by_movie))
    assert feedback.user_keys().tolist() == sorted(by_user)
    for key in users:
        assert rows_of(feedback.of_user(key)) == [row for row in rows if row[0] == key]
        assert feedback.user_count(key) == by_user[key]
    for key in movies:
        assert rows_of(feedback.of_movie(key)) == [row for row in rows if row[1] == key]
        assert feedback.movie_count(key) == by_movie[key]
        assert feedback.movie_rating_count(key) == sum(row[1] == key for row in ratings)
    expected = np.histogram([row[2] for row in ratings], np.arange(6))[0]
    assert feedback.value_counts(np.arange(6)).tolist() == expected.tolist()

    interactions = list(interactions_of(rows))
    for since, found in (0, feedback.likes), (3, feedback.likes_since(3)):
        quarters = Counter()
        for _, movie, value, time, kind in interactions:
            worth = {Kind.VIEW: 1, Kind.SAVE: 2, Kind.DISMISS: 0}.get(kind, 4)
            counts = time >= since and (kind or value >= feedback.like_threshold)
            quarters[movie] += worth if counts else 0
        assert +Counter(dict(enumerate(found.tolist()))) == +quarters
    window = rows_of(feedback_of(feedback.recent.window))
    assert window == rows_of(feedback_of(afresh(current).recent.window))
    assert [row[3] for row in window] == sorted(row[3] for row in interactions)[-WINDOW:]
    assert set(window) <= set(interactions)


def afresh(current):
    return CurrentFeedback(FeedbackMatrix.of(ratings_of(*current.values())))


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(st.tuples(keys, keys, values, times, kinds)),
    st.lists(st.lists(st.tuples(keys, keys, values | st.just(DELETE), times, kinds)), max_size=4),
)
def test_the_current_feedback_agrees_with_a_dictionary(rows, batches):
    base = apply({}, rows)
    first = afresh(base)
    feedback, current = first, dict(base)
    for batch in batches:
        feedback = feedback.with_changes(ratings_of(*batch))
        apply(current, batch)
    check(feedback, current, range(-1, 8), range(-1, 8))
    check(first, base, range(6), range(6))


def test_changes_stay_right_as_they_sink_through_the_layers_and_empty_the_recent_window():
    random = np.random.default_rng(0)
    feedback, current = CurrentFeedback(FeedbackMatrix.of(Feedback.empty())), {}
    for size in 90_000, 3_000, 700, 700, 30:
        pairs, stamps = random.integers(0, 400, (2, size)), random.integers(0, 10, size)
        rest = random.choice([1.0, 4.0, 5.0, DELETE], size), stamps, random.integers(0, 2, size)
        batch = list(zip(*pairs.tolist(), *(column.tolist() for column in rest), strict=True))
        feedback = feedback.with_changes(ratings_of(*batch))
        apply(current, batch)
    assert all(len(layer) for layer in feedback.layers)
    check(feedback, current, range(0, 400, 57), range(0, 400, 57))
    latest = [(*row[:2], DELETE, *row[3:]) for row in current.values() if row[3] == 9]
    for before in feedback, afresh(current):
        check(before.with_changes(ratings_of(*latest)), apply(dict(current), latest), [0], [0])


def test_a_change_that_is_undone_leaves_the_user_unchanged():
    feedback = CurrentFeedback(FeedbackMatrix.of(ratings_of((0, 0, 3), (0, 1, 4))))
    swapped = feedback.with_changes(ratings_of((0, 0, 4), (0, 1, 3)))
    assert swapped.user_state(0)[2] != 0
    assert swapped.with_changes(ratings_of((0, 0, 3), (0, 1, 4))).user_state(0)[:3] == (0, 2, 0)


@pytest.mark.parametrize(("low", "high", "liked"), [(0.5, 5, 4), (0, 10, 8), (-10, 10, 6)])
@pytest.mark.parametrize("count", [30, 10_000])
def test_a_like_is_four_fifths_of_the_way_up_the_bulk_of_the_ratings(low, high, liked, count):
    ratings = np.resize(np.linspace(low, high, 10, dtype=np.float32), count)
    bulk = RatingRange.of(np.append(ratings, [low - 30, high + 0.5]))
    assert (bulk, bulk.like_threshold) == ((low, high), liked)
