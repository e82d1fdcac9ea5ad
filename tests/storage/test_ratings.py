import numpy as np
import pytest

from app.records import Movie, Ratings
from app.rules import NO_TIMESTAMP
from app.storage import bulk_read, change_log, movies, ratings, users


def put(store, *rows):
    user_keys, movie_keys, values, times = map(np.array, zip(*rows, strict=True))
    with store.database.write() as transaction:
        given = Ratings(user_keys, movie_keys, values.astype(float), times)
        return ratings.put(transaction, given, first_new_user_key=2**30).tolist()


def rows_of(found):
    return list(zip(*(column.tolist() for column in found.columns()[:4]), strict=True))


def stored(store):
    with store.database.read() as transaction:
        return rows_of(Ratings.join(list(bulk_read.rating_pages(transaction))))


def test_the_newer_rating_wins_and_a_tie_goes_to_the_later_arrival(store):
    put(store, (0, 0, 1, 100), (0, 1, 1, 100), (0, 2, 1, 100))
    assert put(store, (0, 0, 2, 99), (0, 1, 2, 100), (0, 2, 2, 101)) == [False, True, True]
    assert stored(store) == [(0, 0, 1, 100), (0, 1, 2, 100), (0, 2, 2, 101)]


def test_a_rating_with_no_timestamp_replaces_even_one_from_the_future(store):
    now = int(store.database.state().now)
    put(store, (0, 0, 1, now + 5000))
    put(store, (0, 0, 2, NO_TIMESTAMP))
    [(_, _, value, time)] = stored(store)
    assert value == 2
    assert now <= time < now + 5000


def test_batches_give_the_result_of_one_rating_at_a_time_and_the_log_replays_it(store):
    random, expected = np.random.default_rng(0), {}
    now = int(store.database.state().now)
    for batch in range(30):
        rows = [
            (*random.integers(4, size=2).tolist(), batch * 20 + index, int(time))
            for index, time in enumerate(random.choice([NO_TIMESTAMP, 0, 5, 6, now + 9000], 12))
        ]
        put(store, *rows)
        for user, movie, value, time in rows:
            if time == NO_TIMESTAMP or time >= expected.get((user, movie), (0, 0))[1]:
                expected[user, movie] = value, now if time == NO_TIMESTAMP else time
        with store.database.write() as transaction:
            ratings.remove(transaction, batch % 4, None if batch % 3 else 1)
        gone = [(batch % 4, movie) for movie in (range(4) if batch % 3 else [1])]
        expected = {pair: kept for pair, kept in expected.items() if pair not in gone}

        values = {pair: value for pair, (value, _) in expected.items()}
        assert {(user, movie): value for user, movie, value, _ in stored(store)} == values
        with store.database.read() as transaction:
            assert transaction.state.ratings == len(values)
            logged = {row[:2]: row[2] for row in rows_of(change_log.since(transaction, 0))}
        assert {pair: value for pair, value in logged.items() if not np.isnan(value)} == values


@pytest.mark.parametrize("values", [[0, 0.5, -3.5, 100], [0.1 + 0.2, -9.87654321012345, 1e-300, 4]])
def test_ratings_come_back_exactly(store, values):
    rows = [(index, 2**31 - 1, value, 4_000_000_000) for index, value in enumerate(values)]
    put(store, *rows)
    assert stored(store) == rows


def test_a_snapshot_of_several_pages_is_whole_and_sorted(store):
    random = np.random.default_rng(0)
    pairs = random.choice(10**6, 210_000, replace=False)
    given = Ratings(pairs // 1000, pairs % 1000, random.integers(10, size=len(pairs)) / 2, pairs)
    with store.database.write() as transaction:
        ratings.put(transaction, given, first_new_user_key=0)
    with store.database.read() as transaction:
        assert rows_of(bulk_read.whole(transaction)) == rows_of(given[np.argsort(pairs)])
        assert len(change_log.since(transaction, 0)) == len(pairs)


def test_ids_are_kept_exactly_and_a_returning_user_is_new(store):
    ids = ["007", "7", "a'b\"c\\", " x ", "é", "e\u0301", "🎬", "NULL", "{a,b}", "\\N", "A", "a"]
    with store.database.write() as transaction:
        keys = users.keys_of(transaction, ids)
    with store.database.write() as transaction:
        assert users.keys_of(transaction, ids[::-1]) == keys[::-1]
        assert list(users.ids_of(transaction, np.array(keys))) == ids
        users.forget(transaction, keys[-1])
        assert users.keys_of(transaction, ["a"]) == [len(ids)]


def test_a_movie_keeps_its_first_spelling_and_the_fields_not_given(store):
    first = Movie(0, "007", "Tab\tand\nline", ("A|B", '"'), 1962, True)
    with store.database.write() as transaction:
        movies.put(transaction, [first], ["title", "genres", "year", "hidden"])
    with store.database.write() as transaction:
        version = transaction.state.movies_version
        assert movies.keys_of(transaction, ["7", "x7", "0007"]) == [0, 1, 0]
        assert movies.changed_since(transaction, version) == [Movie(1, "x7")]
        assert movies.find(transaction, "7") == first
        movies.put(transaction, [Movie(0, "007", "Dr. No")], ["title"])
        assert movies.find(transaction, "07") == first._replace(title="Dr. No")
