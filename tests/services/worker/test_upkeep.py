import pytest
from sqlalchemy import text

from app.files.options import ReadOptions
from app.services.imports import import_ratings
from app.services.replica.follower import Replica
from app.services.store import Store
from app.services.worker import upkeep
from app.services.worker.loop import Worker
from harness.servers import as_csv, two_camps


@pytest.fixture
def api(api):
    api.rate(*two_camps())
    return api


def jobs_after_step(api, **settings):
    with Store(api.store.settings.model_copy(update=settings)) as store:
        Worker(store).step()
    return api.read("/jobs")["items"]


def change(api, count):
    api.rate(*[(f"extra{index}", "m1", 4) for index in range(count)])


def test_it_trains_by_itself_at_first_and_then_when_enough_has_changed(api):
    assert len(jobs_after_step(api)) == 1
    change(api, 99)
    assert len(jobs_after_step(api)) == 1
    change(api, 1)
    assert len(jobs_after_step(api, auto_retrain=False)) == 1
    assert [job["status"] for job in jobs_after_step(api)] == ["succeeded"] * 2


def test_after_the_set_time_one_change_is_enough_but_none_is_not(api):
    api.retrain(trainer="sgd", factors=3)
    api.retrain(learning_rate=50.0)
    assert len(jobs_after_step(api, retrain_seconds=1e-9)) == 2
    change(api, 1)
    latest = jobs_after_step(api, retrain_seconds=1e-9)[0]
    assert (latest["automatic"], latest["settings"]) == (True, {"trainer": "sgd", "factors": 3})


def test_a_failing_fit_does_not_loop(api):
    with api.store.database.write() as transaction:
        transaction.state.retrain_settings = {"learning_rate": 50.0}
    jobs_after_step(api)
    assert [job["status"] for job in jobs_after_step(api)] == ["failed"]


def test_a_rollback_pauses_retraining_until_one_is_asked_for(api):
    api.retrain()
    change(api, 200)
    upkeep.queue_retrain_if_due(api.store)
    api.ask_retrain(seed=1)
    api.post("/models/1/activate")
    change(api, 200)
    assert [job["status"] for job in jobs_after_step(api)] == ["cancelled"] * 2 + ["succeeded"]
    assert api.read("/stats")["retraining"] == "paused"
    api.retrain()
    change(api, 200)
    assert len(jobs_after_step(api)) == 5


def test_no_retrain_starts_while_a_file_loads(api, tmp_path):
    seen = []
    (tmp_path / "more.csv").write_text(as_csv(two_camps(seed=1)))

    def watch(*_):
        import_ratings(api.store, tmp_path / "more.csv", ReadOptions())  # another that ends sooner
        seen.append(len(jobs_after_step(api)))

    import_ratings(api.store, tmp_path / "more.csv", ReadOptions(), on_progress=watch)
    assert (set(seen), len(jobs_after_step(api))) == ({0}, 1)


def test_old_models_go_with_their_files_and_their_part_of_the_log(api):
    laggard = Replica(api.store)
    for count in range(1, 5):
        change(api, count)
        api.retrain(trainer="sgd")
    api.post("/models/2/activate")
    jobs_after_step(api, keep_models=2)
    kept = api.read("/models")["items"]
    assert [model["id"] for model in kept] == [4, 3, 2]
    assert sorted(api.store.files.names()) == sorted(model["file"] for model in kept)
    assert api.store.database.state().pruned_position == len(two_camps()) + 1 + 2

    laggard.sync()
    assert (laggard.snapshot.model.id, len(laggard.snapshot.feedback)) == (2, len(two_camps()) + 4)
    jobs_after_step(api, keep_days=1e-9)
    assert [model["id"] for model in api.read("/models")["items"]] == [2]


def test_the_model_just_replaced_is_kept_however_old_it_is(api):
    for seed in range(3):
        api.retrain(trainer="sgd", seed=seed)
    api.post("/models/1/activate")
    with api.store.database.write() as transaction:
        transaction.execute(text("UPDATE models SET created_at = 0, used_at = 0"))
    api.retrain(trainer="sgd")
    jobs_after_step(api)
    assert [model["id"] for model in api.read("/models")["items"]] == [4, 1]


@pytest.mark.parametrize("harm", [lambda path: path.write_bytes(b"torn"), lambda p: p.unlink()])
def test_a_damaged_model_is_never_served_and_is_replaced(api, settings, harm):
    api.retrain()
    api.retrain(seed=1)
    harm(settings.data_dir / "models" / api.read("/models/2")["file"])
    assert api.read("/stats")["model"] == 2
    assert Replica(api.store).snapshot.model.id == 1
    assert api.post("/models/2/activate").json()["code"] == "damaged_model"
    jobs_after_step(api)
    assert api.read("/models/2")["status"] == "damaged"
    assert api.outcome(jobs_after_step(api)[0]["id"])["model"] == api.read("/stats")["model"] == 3
