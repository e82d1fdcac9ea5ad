from contextlib import contextmanager

import pytest
from sqlalchemy import func, select

from app.errors import Unavailable, UnknownUser
from app.services import users
from app.services.batch import Batch
from app.services.feedback import store_batches
from app.services.replica.follower import Replica
from app.services.results import tally as tally_module
from app.services.results.experiments import Plan, get_experiment, put_experiment
from app.services.results.list_ids import new_list_id
from app.services.results.performance import performance
from app.services.results.tally import MAX_PLACEMENTS, Tally, today
from app.storage import exposures, results, schema
from app.storage.results import CREDIT_DAYS, KEEP_DAYS, Cell

pytestmark = pytest.mark.both_databases


def record_of(store, user):
    with store.database.read() as transaction:
        return users.get_user(transaction, user)


@pytest.fixture
def replica(store):
    return Replica(store)


@pytest.fixture
def tally(store, replica):
    return Tally(store, replica)


def figures(store, replica):
    return performance(store, replica.snapshot, KEEP_DAYS)


def view(replica, list_id):
    event = {"user": "u", "movie": "m", "type": "view", "list": list_id}
    assert store_batches(replica, [Batch.of([event])]) == [{"stored": 1, "superseded": 0}]


def start(replica):
    put_experiment(replica, "trial", Plan(placement="home", variants={"a": {}, "b": {}}))
    return replica.snapshot.experiments["home"].key


@pytest.mark.parametrize("commit_lands", [False, True])
def test_sums_are_stored_once_though_a_commit_fails(store, replica, tally, commit_lands):
    write = replica.write

    @contextmanager
    def unanswered():
        with write() as transaction:
            yield transaction
            if not commit_lands:
                store.database._timelines.sign(transaction.state)
                raise Unavailable("The connection broke.")
        raise Unavailable("The connection broke.")

    replica.write = unanswered
    for _ in range(3):
        tally.count_list("home", 1, 0, 0, [])
        tally.flush()
    replica.write = write
    view(replica, None)
    tally.flush()
    assert figures(store, replica).total.lists == 3


def test_placements_past_the_limit_are_counted_together(store, replica, tally):
    for number in [*range(MAX_PLACEMENTS + 7), 0]:
        cell = tally.count_list(f"page-{number}", 1, 0, 0, [])
        if number == MAX_PLACEMENTS:
            view(replica, new_list_id(cell, replica.snapshot.state.list_secret))
    tally.flush()
    first, second, *rest = figures(store, replica).by_placement
    assert (first.placement, first.lists, first.led_to["view"]) == ("(other)", 7, 1)
    assert (second.placement, second.lists, len(rest)) == ("page-0", 2, MAX_PLACEMENTS - 1)


def test_only_this_stores_recent_list_ids_count(store, replica):
    secret, cell = replica.snapshot.state.list_secret, Cell(today() - CREDIT_DAYS + 1, "home", 1)
    good = new_list_id(cell, secret)
    stale = new_list_id(cell._replace(day=cell.day - 2), secret)
    for bad in stale, new_list_id(cell, "another"), good.replace("home", "mail"), "é.é", "." * 6:
        view(replica, bad)
    assert figures(store, replica).total.lists == 0
    view(replica, good)  # whose process was killed before it stored its count
    total = figures(store, replica).total
    assert (total.lists, total.shares["view"]) == (1, 1)


def test_old_days_are_dropped_but_not_by_a_jump_of_the_clock(store, monkeypatch):
    monkeypatch.setattr(results, "_PRUNED_AT_ONCE", 40)
    days = [*range(today() - 99, today() + 1), today() + 3_650]
    with store.database.write() as transaction:
        for cell in (Cell(day, "home", 1) for day in days):
            results.add_outcomes(transaction, [results.Outcome(cell, 2**44 - 1, results.ANY)])
            results.add_movies(transaction, cell, 0b101)
            results.add_errors(transaction, [results.ErrorSums(cell.day, 1, 1, 1.0, None)])
        assert [results.prune(transaction), results.prune(transaction)] == [True, False]
        tables = schema.list_counts, schema.list_movies, schema.live_errors, schema.list_outcomes
        sizes = [transaction.execute(select(func.count()).select_from(t)).scalar() for t in tables]
    assert sizes == [KEEP_DAYS] * 3 + [CREDIT_DAYS + 3]


def test_an_erased_user_does_not_come_back_from_another_processs_memory(store, replica, tally):
    key = start(replica)
    for user in "erased", "kept":
        tally.count_user(user, key, 0, replica.snapshot.state.version)
    users.delete_user(replica, "erased")
    tally.flush()
    with pytest.raises(UnknownUser):
        record_of(store, "erased")
    assert record_of(store, "kept")["experiments"][0]["variant"] == "a"

    tally.count_user("erased", key, 0, replica.snapshot.state.version)
    tally.flush()
    assert get_experiment(store, "trial").users == 2


def test_the_first_exposure_stands_whichever_is_stored_first(store, replica, tally, monkeypatch):
    key, now = start(replica), int(replica.snapshot.state.now)
    for user, variant, ago in ("u", 0, 5), ("u", 0, 9), ("u", 0, 7), ("visitor", 1, 20):
        with monkeypatch.context() as patch:
            patch.setattr(tally_module.time, "time", lambda ago=ago: now - ago)
            tally.count_user(user, key, variant, 0)
        tally.flush()
    enrolment = {"experiment": "trial", "variant": "a", "timestamp": now - 9}
    assert record_of(store, "u")["experiments"] == [enrolment]

    users.merge_user(replica, "visitor", "u")
    assert record_of(store, "u")["experiments"] == [
        enrolment | {"variant": "b", "timestamp": now - 20}
    ]
    assert get_experiment(store, "trial").users == 1


def test_a_full_experiment_counts_no_more_users(store, replica, tally, monkeypatch):
    monkeypatch.setattr(exposures, "MAX_USERS", 5)
    key = start(replica)
    for user in range(9):
        tally.count_user(f"u{user}", key, user % 2, 0)
        if user % 3 == 2:
            tally.flush()
    found = get_experiment(store, "trial")
    assert (found.users, [each.users for each in found.results]) == (5, [3, 2])
