import hashlib

import numpy as np
import pytest
from sqlalchemy import text

from app.files.options import ReadOptions
from app.services.imports import import_ratings
from app.services.replica.follower import Replica
from app.services.store import Store
from app.services.worker import schedule
from app.services.worker.loop import Worker
from app.storage.model_files import text_array
from harness.servers import as_csv, two_camps


@pytest.fixture
def api(api):
    api.rate(*two_camps())
    return api


def jobs_after_step(api, **settings):
    with Store(api.store.settings.model_copy(update=settings)) as store:
        Worker(store).step()
    listed = api.read("/jobs")["items"]
    for job in listed[:1]:
        api.read(f"/jobs/{job['id']}")  # which answers only once the API serves its model
    return listed


def change(api, count):
    api.rate(*[(f"extra{index}", "m1", 4) for index in range(count)])


def test_it_trains_by_itself_at_first_and_then_when_enough_has_changed(api):
    assert len(jobs_after_step(api)) == 1
    change(api, 99)
    assert len(jobs_after_step(api)) == 1
    change(api, 1)
    assert len(jobs_after_step(api, auto_retrain=False)) == 1
    assert [job["status"] for job in jobs_after_step(api)] == ["succeeded"] * 2


def test_a_tiny_store_retrains_after_every_change(api):
    for user in range(40):
        api.delete(f"/users/u{user}")
    for count, stars in enumerate([1, 5, 4], start=1):
        api.rate(("ada", count, stars))
        assert len(jobs_after_step(api)) == len(jobs_after_step(api)) == count
    assert api.read("/predict", user="ada", movie=2)["rating"] > 2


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
    schedule.queue_retrain_if_due(api.store)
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
    assert sorted(api.store.files.listing()) == sorted(model["file"] for model in kept)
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
        transaction.execute(text("UPDATE models SET created_at = 0, used_at = -1e9"))
    api.retrain(trainer="sgd")
    jobs_after_step(api)
    assert [model["id"] for model in api.read("/models")["items"]] == [4, 1]


@pytest.mark.parametrize("ending", ["cancelled", "failed"])
def test_a_pause_survives_a_retrain_that_does_not_succeed(api, ending):
    api.retrain()
    api.retrain(trainer="sgd")
    api.post("/models/1/activate")
    job_id = api.ask_retrain(learning_rate=50.0)
    if ending == "cancelled":
        api.delete(f"/jobs/{job_id}")
    assert api.outcome(job_id)["status"] == ending
    change(api, 200)
    assert len(jobs_after_step(api)) == 3
    assert api.read("/stats").items() >= {"model": 1, "paused": True}.items()


def test_a_model_that_was_rolled_back_from_is_not_the_one_to_fall_back_on(api, settings):
    api.retrain()
    api.retrain(trainer="sgd")
    api.post("/models/1/activate")
    api.retrain(seed=1)
    file_of(api, 3).unlink()
    assert Replica(api.store).snapshot.model.id == 1


def test_a_catalogue_that_is_loaded_or_much_changed_starts_a_retrain(api):
    def load(genre_of):
        rows = [f"m{number},{genre_of(number)}\n" for number in range(40)]
        api.post("/import/movies", content="movie,genres\n" + "".join(rows)).raise_for_status()
        return len(jobs_after_step(api))

    def predicted(movie):
        return api.read("/predict", user="u0", movie=movie, fallback=True)["rating"]

    jobs_after_step(api)
    assert load(lambda number: ["Even", "Odd"][number % 2]) == 2
    assert predicted("m38") > predicted("m39") + 1
    assert load(lambda number: ["Even", "Odd"][number % 2] if number else "Other") == 2
    assert len(jobs_after_step(api, retrain_seconds=1e-9)) == 3
    for number in range(40):
        api.put(f"/movies/m{number}", json={"title": "Untitled", "hidden": True})
    assert len(jobs_after_step(api, retrain_seconds=1e-9)) == 3
    assert load(lambda number: "Drama") == 4


def file_of(api, model_id):
    return api.store.settings.data_dir / "models" / api.read(f"/models/{model_id}")["file"]


def rewrite(api, model_id, write):
    """Give a model another file, with a sound checksum."""
    path = file_of(api, model_id)
    with np.load(path) as stored:
        arrays = dict(stored)
    write(path, arrays)
    values = {"sum": hashlib.sha256(path.read_bytes()).hexdigest(), "id": model_id}
    with api.store.database.write() as transaction:
        transaction.execute(text("UPDATE models SET checksum = :sum WHERE id = :id"), values)


def save_as_newer(path, arrays):
    np.savez(path, **arrays | {"metadata": text_array(['{"format_version": 999}'])})


HARMS = {
    "torn": lambda api: file_of(api, 2).write_bytes(b"torn"),
    "missing": lambda api: file_of(api, 2).unlink(),
    "no archive": lambda api: rewrite(api, 2, lambda path, _: path.write_bytes(b"PK\3\4")),
    "no arrays": lambda api: rewrite(api, 2, lambda p, a: np.savez(p, metadata=a["metadata"])),
    "newer": lambda api: rewrite(api, 2, save_as_newer),
}


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
@pytest.mark.parametrize("harm", HARMS)
def test_a_model_that_cannot_be_read_is_never_served_and_is_replaced(api, harm):
    api.retrain()
    api.retrain(seed=1)
    assert api.read("/stats")["model"] == 2
    HARMS[harm](api)
    assert Replica(api.store).snapshot.model.id == 1
    assert api.post("/models/2/activate").json()["code"] == "damaged_model"
    assert len(jobs_after_step(api, auto_retrain=False)) == 3
    assert (api.read("/models/2")["status"], api.read("/stats")["model"]) == ("damaged", 3)
