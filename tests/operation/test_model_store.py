"""Real processes that share a model store, or are meant to."""

import shutil
import subprocess
import sys
import time

import pytest

from app.settings import Settings
from harness.s3 import minio
from harness.servers import eventually, two_camps


@pytest.fixture
def s3(tmp_path, missing):
    if not shutil.which("minio"):
        missing("minio is not installed")
    with minio(tmp_path / "minio") as server:
        yield server


@pytest.fixture
def shared(postgres, tmp_path):
    return Settings(data_dir=tmp_path / "data", database_url=postgres.new_database())


def changed(settings, **changes):
    return settings.model_copy(update=changes)


def rolled_back(launch, settings):
    """A service that was rolled back from model 2 to model 1."""
    server = launch("serve", settings=settings).until("/health")
    server.rate(*two_camps())
    server.until("/ready").retrain(trainer="sgd")
    server.post("/models/1/activate").raise_for_status()
    return server


def statuses(server):
    return {model["id"]: model["status"] for model in server.read("/models")["items"]}


def test_a_process_with_its_own_folder_is_refused_and_harms_nothing(launch, shared, tmp_path, long):
    server = rolled_back(launch, shared)
    astray = changed(shared, data_dir=tmp_path / "own", keep_days=1e-9)
    others = [launch(command, settings=astray) for command in ("worker", "serve", "train")]
    cause = f"another running process has in {shared.data_dir / 'models'}"
    eventually(lambda: all(cause in other.output for other in others))
    assert [other.process.wait(30) for other in others[1:]] == [1, 1]
    assert statuses(server) == {1: "accepted", 2: "accepted"}
    assert server.read("/stats").items() >= {"model": 1, "retraining": "paused"}.items()
    eventually(lambda: any(cause in one["detail"] for one in server.read("/stats")["notices"]))

    server.child("worker").suspend()
    job_id = server.ask_retrain()
    time.sleep(15 if long else 1)
    assert server.read(f"/jobs/{job_id}")["status"] == "queued"


def test_after_a_restore_from_the_database_alone_a_worker_waits_for_the_api(launch, shared):
    assert rolled_back(launch, shared).press_ctrl_c() == 0
    shutil.rmtree(shared.data_dir / "models")
    worker = launch("worker", settings=shared)
    eventually(lambda: "holds none of this database's models" in worker.output)

    server = launch("serve", "--no-worker", settings=shared).until("/ready")
    assert statuses(server) == {1: "damaged", 2: "damaged", 3: "accepted"}
    assert server.read("/models/3")["settings"]["trainer"] == "bayes"
    assert server.read("/stats")["paused"]


def test_machines_share_s3_and_leave_it_alone_when_idle(launch, shared, s3, tmp_path, long):
    settings = changed(shared, model_store="s3://models/matinee", keep_models=1)
    mistyped = changed(settings, model_store="s3://modles/matinee")
    server = launch("serve", "--no-worker", settings=settings, environment=s3.environment)
    astray = launch("worker", settings=mistyped, environment=s3.environment)
    server.until("/health").rate(*two_camps())
    eventually(lambda: "modles does not exist" in astray.output)
    launch("worker", settings=settings, environment=s3.environment)
    server.until("/ready")
    assert [server.retrain(seed=seed)["model"] for seed in (1, 2)] == [2, 3]
    eventually(lambda: len(list((tmp_path / "minio/models/matinee").iterdir())) == 2)
    assert server.post("/models/2/activate").status_code == 200
    assert server.read("/predict", user="u0", movie="m0")["model"] == 2
    assert statuses(server) == {2: "accepted", 3: "accepted"}
    assert not settings.data_dir.exists()

    astray.kill_all()
    time.sleep(65 if long else 0.5)  # until the worker has looked at the model now active
    before = s3.total("requests_total")
    time.sleep(120 if long else 4)
    assert 0 <= s3.total("requests_total") - before <= (2 if long else 0) < before


ROUND_TRIP = """
import sys, numpy as np
from app.storage.model_files import ModelFiles
files = ModelFiles("s3://models/matinee", "abc")
if len(sys.argv) == 1:
    print(files.write("a.npz", {name: np.arange(5_000_000) for name in "xy"}, {}))
else:
    with files.open("a.npz", sys.argv[1]) as arrays:
        print(arrays["y"][-1], arrays["x"][-1])
"""


def test_loading_a_model_downloads_it_once(s3, monkeypatch):
    def run(*arguments):
        command = [sys.executable, "-c", ROUND_TRIP, *arguments]
        return subprocess.check_output(command, text=True).strip()

    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    checksum = run()
    before = s3.total("requests_traffic_sent_bytes")
    assert run(checksum) == "4999999 4999999"
    assert s3.total("requests_traffic_sent_bytes") - before == pytest.approx(80e6, rel=0.01)
