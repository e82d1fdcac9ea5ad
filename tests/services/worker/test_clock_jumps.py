"""The database's time of day jumps by two months, either way, and comes back."""

import time
from contextlib import contextmanager

import pytest

from app.files.options import ReadOptions
from app.services.imports import import_ratings
from app.services.store import Store
from app.services.worker.loop import Worker
from app.storage import jobs
from harness.servers import as_csv, two_camps

DAY = 86_400


@pytest.fixture(params=[60 * DAY, -60 * DAY], ids=["ahead", "behind"])
def jump(request):
    return request.param


@pytest.fixture
def later(api, monkeypatch):
    """Opens the store with this many seconds added to the database's time of day."""

    @contextmanager
    def later(seconds, **settings):
        dialect = type(api.store.database.dialect)
        with monkeypatch.context() as patch:
            patch.setattr(dialect, "now", f"({dialect.now} + {seconds})")
            with Store(api.store.settings.model_copy(update=settings)) as store:
                yield store

    return later


def pass_minutes(later, minutes, **settings):
    for minute in range(minutes + 1):
        with later(minute * 60, **settings) as store:
            Worker(store).step()


def test_models_are_kept_for_their_time_and_timed_retraining_goes_on(api, later, jump):
    def models():
        return [model["id"] for model in api.read("/models")["items"]]

    api.retrain()
    api.retrain(seed=1)
    api.rate(("during", "m1", 5))
    with later(jump, retrain_changes=1) as store:
        Worker(store).step()
    api.rate(("after", "m1", 5))
    pass_minutes(later, 0, retrain_seconds=170)
    assert models() == [3, 2, 1]
    pass_minutes(later, 4, retrain_seconds=170)
    assert models() == [4, 3, 2, 1]
    pass_minutes(later, 4, keep_days=170 / DAY)
    assert models() == [4]


@pytest.mark.both_databases
def test_the_lease_of_a_worker_that_died_during_the_jump_runs_out(api, later, jump):
    job_id = api.ask_retrain()
    with later(jump) as store, store.database.write() as transaction:
        jobs.claim(transaction, 15)
    pass_minutes(later, 1)
    assert api.read(f"/jobs/{job_id}")["status"] == "succeeded"


def test_the_hold_of_an_import_that_died_during_the_jump_lapses(api, later, jump, tmp_path):
    def die(*_):
        store.database.write = None  # so that it cannot let go
        raise SystemExit

    (tmp_path / "more.csv").write_text(as_csv(two_camps()))
    with later(jump) as store, pytest.raises(TypeError):
        import_ratings(store, tmp_path / "more.csv", ReadOptions(), on_progress=die)
    assert api.store.database.state().imports
    pass_minutes(later, 1)
    assert [job["status"] for job in api.read("/jobs")["items"]] == ["succeeded"]


def test_a_rating_stamped_during_the_jump_does_not_outrank_later_ones(api, later, tmp_path):
    (tmp_path / "one.csv").write_text("user,movie,rating\nada,m1,1\n")
    with later(60 * DAY) as store:
        import_ratings(store, tmp_path / "one.csv", ReadOptions())
    assert api.rate(("ada", "m1", 5, int(time.time())))["stored"] == 1
