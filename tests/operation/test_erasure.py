"""After a purge, no file holds a user who was erased."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import select

from app.errors import TrainingFailed
from app.services.worker import schedule, training_job
from app.storage.schema import changes
from harness.load import all_ratings
from harness.servers import as_csv, eventually, two_camps

SECRET = "erased-person"
# Values that nothing else holds, so that the history can be searched for as well as the id.
STARS, WHEN = 3.1234567, 1_234_567_891
TRACES = [
    SECRET.encode(),
    *(np.array(STARS, kind).tobytes() for kind in (">f8", "<f4")),
    *(np.array(WHEN, kind).tobytes() for kind in (">u4", "<u4")),
]


def add_secret_user(server):
    server.rate(*((SECRET, f"m{movie}", STARS, WHEN) for movie in range(8)))
    event = {"user": SECRET, "movie": "m9", "type": "play", "timestamp": WHEN}
    assert server.post("/events", json=event).status_code == 201


def files_with_traces(*folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return sorted(path.name for path in files if any(map(read(path).__contains__, TRACES)))


def read(path):
    """In another process: closing a database file here would drop SQLite's locks on it."""
    return subprocess.run(["cat", path], capture_output=True).stdout


def log_has_traces(store):
    with store.database.read() as transaction:
        packed = b"".join(transaction.execute(select(changes.c.packed)).scalars())
    return any(trace in packed for trace in TRACES)


def purge(server):
    response = server.post("/purge")
    assert (response.status_code, response.json()["kind"]) == (202, "purge")
    assert response.headers["Location"] == f"/jobs/{response.json()['id']}"
    job = server.outcome(response.json()["id"])
    assert job["status"] == "succeeded", job["error"]
    return job


def model_ids(server):
    return [model["id"] for model in server.read("/models")["items"]]


@pytest.fixture
def api(api):
    api.rate(*two_camps())
    add_secret_user(api)
    api.retrain(trainer="sgd", factors=3)
    return api


def test_a_purge_reaches_every_file_of_a_running_service(settings, store, launch, tmp_path):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    options = {"settings": settings, "environment": {"TMPDIR": str(temporary)}}
    server = launch("serve", **options).until("/health")
    killed = launch("serve", "--no-worker", **options).until("/health")
    server.rate(*two_camps())
    add_secret_user(server)
    server.retrain(trainer="sgd")
    with socket.create_connection(("127.0.0.1", killed.base_url.port)) as upload:
        upload.sendall(b"POST /import/ratings HTTP/1.1\r\nContent-Length: 99000000\r\n\r\n")
        upload.sendall(f"{SECRET},m1,5\n".encode() * 200_000)
        eventually(lambda: files_with_traces(temporary))
        killed.kill_all()
    in_training = server.ask_retrain(epochs=100)
    eventually(lambda: server.read(f"/jobs/{in_training}")["progress"] > 0)
    assert server.delete(f"/users/{SECRET}").status_code == 204
    others = all_ratings(server)
    assert files_with_traces(settings.data_dir)
    assert log_has_traces(store)

    job = purge(server)
    assert files_with_traces(settings.data_dir, temporary) == []
    assert not log_has_traces(store)
    assert all_ratings(server) == others
    assert server.read("/recommend", user="u0")["model"] >= job["id"]


def test_a_purge_keeps_a_rollback_and_its_settings(api, settings):
    api.retrain(trainer="sgd", factors=5)
    api.post("/models/1/activate")
    rolled_back_to = api.read("/models/1")["settings"]
    api.delete(f"/users/{SECRET}")
    job = purge(api)
    assert model_ids(api) == [job["model"]] == [api.read("/stats")["model"]]
    assert api.read(f"/models/{job['model']}")["settings"] == rolled_back_to
    assert api.read("/stats")["paused"]
    assert files_with_traces(settings.data_dir) == []


def test_a_purge_keeps_the_models_that_hold_no_erased_user(api):
    api.delete(f"/users/{SECRET}")
    api.retrain(trainer="sgd", factors=4)
    api.retrain(trainer="sgd", factors=5)
    assert (purge(api)["model"], model_ids(api)) == (None, [3, 2])
    assert api.post("/models/2/activate").status_code == 200
    assert api.read("/recommend", user="u0")["model"] == 2


def test_a_purge_of_an_empty_store_leaves_no_model(api, settings):
    for user in SECRET, *{rating["user"] for rating in two_camps()}:
        api.delete(f"/users/{user}")
    purge(api)
    assert (model_ids(api), api.read("/stats")["model"]) == ([], None)
    assert files_with_traces(settings.data_dir) == []
    assert not log_has_traces(api.store)
    api.post("/import/ratings", content=as_csv(two_camps()))
    api.worker.step()
    eventually(lambda: api.get("/ready").status_code == 200)


def test_a_model_that_cannot_be_replaced_is_removed(api, settings, monkeypatch):
    def diverge(*_):
        raise TrainingFailed("It diverged.")

    monkeypatch.setattr(training_job, "train", diverge)
    api.delete(f"/users/{SECRET}")
    purge(api)
    assert (model_ids(api), files_with_traces(settings.data_dir)) == ([], [])
    assert api.listed(user="u0")
    api.worker.step()
    assert api.read("/stats")["retraining_error"] == "It diverged."


def test_a_purge_waits_for_a_read_that_still_sees_the_user(api, settings):
    with ThreadPoolExecutor(1) as pool, api.store.database.read():
        api.delete(f"/users/{SECRET}")
        purging = pool.submit(purge, api)
        if not settings.database_url:
            eventually(lambda: api.read("/jobs")["items"][0]["stage"] == "waiting for reads")
            api.rate(("meanwhile", "m1", 5))
    purging.result()
    assert files_with_traces(settings.data_dir) == []


def test_a_purge_comes_by_itself_within_a_day(api, settings):
    def let_pass(hours):
        with api.store.database.write() as transaction:
            transaction.state.tick_clock += hours * 3600
        api.worker.step()
        return [job["kind"] for job in api.read("/jobs")["items"]]

    api.post("/models/1/activate")
    api.delete(f"/users/{SECRET}")
    assert let_pass(12) == ["retrain"]
    api.delete("/users/u1")  # which must not put off the purge of the first
    assert let_pass(9) == ["purge", "retrain"]
    assert files_with_traces(settings.data_dir) == []
    assert let_pass(48) == ["purge", "retrain"]


def test_a_merge_starts_no_purge_but_is_covered_by_the_next(api, settings):
    api.post(f"/users/{SECRET}/merge", json={"into": "account"})
    api.post("/models/1/activate")
    with api.store.database.write() as transaction:
        transaction.state.tick_clock += schedule.PURGE_AFTER_SECONDS
    api.worker.step()
    assert [job["kind"] for job in api.read("/jobs")["items"]] == ["retrain"]
    purge(api)
    assert not any(SECRET.encode() in read(path) for path in settings.data_dir.rglob("*"))


@pytest.mark.parametrize("way", ["merged", "experiment deleted"])
def test_deleting_a_user_whom_only_the_files_still_hold_starts_a_purge(api, settings, way):
    user = f"{SECRET}-2"
    api.put("/experiments/length", json={"variants": {"one": {"n": 1}, "two": {"n": 2}}})
    api.read("/recommend", user=user, fallback=True)
    assert api.read("/experiments/length")["users"] == 1
    if way == "merged":
        api.post(f"/users/{user}/merge", json={"into": "account"})
    else:
        api.delete("/experiments/length")
    api.delete(f"/users/{user}")
    with api.store.database.write() as transaction:
        transaction.state.tick_clock += schedule.PURGE_AFTER_SECONDS
    api.worker.step()
    assert not any(user.encode() in read(path) for path in settings.data_dir.rglob("*"))


def test_a_user_erased_during_a_purge_gets_the_next(api, monkeypatch):
    train = training_job.train

    def train_while_another_is_erased(*arguments):
        api.delete(f"/users/{SECRET}")
        return train(*arguments)

    monkeypatch.setattr(training_job, "train", train_while_another_is_erased)
    api.delete("/users/u1")
    purge(api)
    with api.store.database.write() as transaction:
        transaction.state.tick_clock += schedule.PURGE_AFTER_SECONDS
    api.worker.step()
    assert files_with_traces(api.store.settings.data_dir) == []
