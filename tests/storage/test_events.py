import numpy as np

from app.records import Feedback, Kind, Ratings
from app.rules import MAX_COUNT, NO_TIMESTAMP
from app.storage import bulk_read, change_log, events, ratings

NOW = 1_000


def feedback_of(rows):
    """Each row is a user, a movie, a kind, a time and a count."""
    user_keys, movie_keys, kinds, times, counts = np.array(rows).T
    return Feedback(user_keys, movie_keys, counts.astype(float), times, kinds.astype(np.uint8))


def counts_of(found):
    names = found.user_keys, found.movie_keys, found.kinds, found.times
    return dict(zip(zip(*(n.tolist() for n in names), strict=True), found.values, strict=True))


def put(store, *rows, from_file=False):
    with store.database.write() as transaction:
        now, transaction.state.now = transaction.state.now, NOW
        given = feedback_of(rows)
        given = events.beyond_stored(transaction, given) if from_file else given
        stands = events.put(transaction, given, first_new_user_key=2**31).tolist()
        transaction.state.now = now
    return stands


def stored(store):
    with store.database.read() as transaction:
        return counts_of(bulk_read.whole(transaction))


def test_an_event_sent_again_adds_nothing_unless_its_count_has_grown(store):
    view, play = (0, 0, Kind.VIEW, 5), (0, 0, Kind.PLAY, 5)
    assert put(store, (*view, 2), (*view, 2), (*play, 1)) == [True, False, True]
    assert put(store, (*view, 1), (*view, 2), (*play, 3)) == [False, False, True]
    assert stored(store) == {view: 2, play: 3}


def test_undated_events_of_one_second_add_up_as_far_as_the_limit(store):
    view = 0, 0, Kind.VIEW
    assert put(store, (*view, NO_TIMESTAMP, 1), (*view, NO_TIMESTAMP, 1)) == [True, True]
    assert put(store, (*view, NO_TIMESTAMP, 3)) == [True]
    assert stored(store) == {(*view, NOW): 5}
    put(store, (*view, NO_TIMESTAMP, MAX_COUNT))
    assert stored(store) == {(*view, NOW): MAX_COUNT}


def test_undated_rows_of_a_file_add_only_what_the_store_lacks(store):
    view, other = (0, 0, Kind.VIEW), (1, 0, Kind.VIEW)
    put(store, (*view, 7, 1))
    rows = [(*view, NO_TIMESTAMP, 1), (*other, NO_TIMESTAMP, 4), (*view, NO_TIMESTAMP, 2)]
    assert put(store, *rows, from_file=True) == [True, True]
    assert put(store, *rows, from_file=True) == []
    assert stored(store) == {(*view, 7): 1, (*view, NOW): 2, (*other, NOW): 4}


def test_batches_and_deletions_match_a_dictionary_and_the_log_replays_them(store):
    random, expected = np.random.default_rng(0), {}
    for batch in range(30):
        rows = random.integers([0, 0, 1, 0, 1], [3, 3, 4, 3, 5], (15, 5)).tolist()
        put(store, *rows)
        for *name, count in rows:
            expected[*name] = max(count, expected.get((*name,), 0))
        wanted = batch % 3, [None, 0, 1, 2][batch % 4], [None, *Kind][batch % 5] or None
        gone = {
            name: expected.pop(name)
            for name in list(expected)
            if all(value in (None, part) for value, part in zip(wanted, name, strict=False))
        }
        with store.database.write() as transaction:
            assert counts_of(events.remove(transaction, *wanted)) == gone
            assert transaction.state.events == len(expected)
            logged = counts_of(change_log.since(transaction, 0))
        assert {name: count for name, count in logged.items() if count > 0} == expected
        assert stored(store) == expected


def test_the_largest_keys_times_and_counts_come_back_exactly(store):
    name = 2**31 - 1, 2**28 - 1, Kind.DISMISS, 2**32 - 1
    put(store, (*name, MAX_COUNT))
    with store.database.read() as transaction:
        assert counts_of(change_log.since(transaction, 0)) == stored(store) == {name: MAX_COUNT}


def test_several_pages_of_ratings_and_events_are_read_as_one_sorted_whole(store):
    random = np.random.default_rng(0)
    rated = np.unique(random.integers([0, 0, 0, 0, 1], [900, 200, 1, 1, 2], (160_000, 5)), axis=0)
    acted = random.integers([50, 0, 1, 0, 1], [1000, 4, 3, 10**6, 2], (210_000, 5))
    acted = np.unique(acted, axis=0)
    with store.database.write() as transaction:
        ratings.put(transaction, Ratings(*feedback_of(rated).columns()[:4]), 0)
        events.put(transaction, feedback_of(acted), 0)
    with store.database.read() as transaction:
        whole = bulk_read.whole(transaction)
    expected = feedback_of(np.unique(np.vstack([rated, acted]), axis=0))
    assert all(map(np.array_equal, whole.columns(), expected.columns()))
    assert [c.dtype for c in whole.columns()] == [c.dtype for c in Feedback.empty().columns()]
