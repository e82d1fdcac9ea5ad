import json

import numpy as np
import pytest

from app.engine.rating.trainers.settings import TrainSettings
from app.errors import Overloaded, Unavailable
from app.services import training
from app.services.worker import retention
from app.services.worker.training_job import TrainingJob
from app.storage import jobs
from harness.servers import two_camps


def claim(store, seconds):
    with store.database.write() as transaction:
        return jobs.claim(transaction, seconds)


def test_the_model_file_holds_every_rating_and_id(api, settings):
    response = api.post("/retrain", json={"factors": 12, "learning_rate": 0.005, "epochs": 100})
    assert (response.json()["status"], response.headers["location"]) == ("queued", "/jobs/1")
    assert api.outcome(1).items() >= {"status": "succeeded", "progress": 1, "model": 1}.items()
    model = api.read("/models/1")
    assert (model["settings"]["trainer"], len(model["losses"])) == ("sgd", 100)
    assert model["ratings"] == len(two_camps())
    with np.load(settings.data_dir / "models" / model["file"]) as arrays:
        assert arrays["user_ids"].tobytes().decode().split("\n") == [f"u{n}" for n in range(40)]
        assert json.loads(arrays["metadata"].tobytes())["rmse"] == model["rmse"]


def test_a_fit_that_diverges_fails_with_its_reason_and_the_old_model_stays(api):
    api.retrain()
    job = api.retrain(learning_rate=50.0)
    assert job["status"] == "failed"
    assert "diverged" in job["error"]
    assert api.read("/predict", user="u0", movie="m0")["model"] == 1
    assert api.read("/stats")["retraining"] == "failing"
    assert "matinee_retraining_failing 1" in api.get("/metrics").text


def test_a_poor_model_is_rejected_with_a_reason_but_can_be_activated(api):
    api.rate(*two_camps(users=400))
    api.retrain()
    job = api.retrain(learning_rate=1e-6, epochs=1, biases=False)
    assert (job["status"], job["model"]) == ("failed", 2)
    assert api.read("/models/2")["rejection"] in job["error"]
    assert api.read("/stats")["model"] == 1
    api.post("/models/2/activate")
    assert api.read("/stats")["model"] == 2


def test_identical_waiting_requests_merge_and_the_queue_has_a_limit(api):
    assert api.ask_retrain() == api.ask_retrain(seed=0) != api.ask_retrain(seed=1)
    for seed in range(2, training.MAX_WAITING_JOBS):
        api.ask_retrain(seed=seed)
    with pytest.raises(Overloaded):
        training.request_retrain(api.store, TrainSettings(seed=99))


@pytest.mark.both_databases
def test_a_double_click_gives_one_job_that_learns_from_everything(api):
    job_id = api.ask_retrain()
    first = TrainingJob(api.store, claim(api.store, 60))
    api.rate(("between", "m1", 5))
    assert api.ask_retrain() == job_id
    first.run()
    assert api.read("/models")["items"] == []
    assert api.outcome(job_id).items() >= {"status": "succeeded", "attempts": 1}.items()
    assert api.read("/recommend", user="between")["source"] == "model"


def test_a_later_request_joins_no_job_that_misses_ratings_or_would_be_replaced(api, monkeypatch):
    monkeypatch.setattr(training, "DOUBLE_CLICK_SECONDS", 0)
    api.ask_retrain()
    claim(api.store, 60)
    api.rate(("between", "m1", 5))
    assert [api.ask_retrain(seed=seed) for seed in (0, 1, 0, 0)] == [2, 3, 4, 4]


@pytest.mark.both_databases
def test_a_cancelled_job_publishes_nothing(api):
    job_id = api.ask_retrain()
    attempt = TrainingJob(api.store, claim(api.store, 60))
    assert api.delete(f"/jobs/{job_id}").json()["status"] == "cancelled"
    attempt.run()
    assert (api.read(f"/jobs/{job_id}")["status"], api.read("/models")["items"]) == (
        "cancelled",
        [],
    )


@pytest.mark.both_databases
def test_a_worker_that_lost_its_lease_cannot_publish(api):
    job_id = api.ask_retrain()
    stalled = claim(api.store, 0)
    successor = claim(api.store, 60)
    assert (successor.id, successor.attempts, claim(api.store, 60)) == (job_id, 2, None)
    TrainingJob(api.store, stalled).run()
    assert api.read("/models")["items"] == []
    TrainingJob(api.store, successor).run()
    retention.prune(api.store, api.store.files.listing())
    assert list(api.store.files.listing()) == [api.read("/models/1")["file"]]


def test_a_job_that_keeps_killing_its_worker_is_given_up(api):
    job_id = api.ask_retrain()
    assert [bool(claim(api.store, 0)) for _ in range(4)] == [True, True, True, False]
    assert "died 3 times" in api.read(f"/jobs/{job_id}")["error"]


@pytest.mark.both_databases
def test_a_stopping_worker_hands_its_job_back_at_no_cost(api):
    job_id = api.ask_retrain()
    TrainingJob(api.store, claim(api.store, 60)).give_up()
    assert api.outcome(job_id).items() >= {"status": "succeeded", "attempts": 1}.items()


@pytest.mark.both_databases
def test_ratings_that_arrive_during_a_fit_count_once_it_is_served(api):
    class Overtaken(TrainingJob):
        def _publish(self, model):
            api.rate(("late", "m1", 5))
            api.delete("/users/u0")
            super()._publish(model)

    job_id = api.ask_retrain()
    Overtaken(api.store, claim(api.store, 60)).run()
    assert api.read(f"/jobs/{job_id}")["status"] == "succeeded"
    assert api.read("/recommend", user="late")["source"] == "fold_in"
    assert api.get("/recommend?user=u0").status_code == 404


@pytest.mark.both_databases
def test_a_finished_fit_outlasts_a_lapse_of_the_database(api):
    lapses = [Unavailable(), Unavailable()]

    class Unlucky(TrainingJob):
        def _publish(self, model):
            if lapses:
                raise lapses.pop()
            super()._publish(model)

    job_id = api.ask_retrain()
    Unlucky(api.store, claim(api.store, 60)).run()
    assert api.read(f"/jobs/{job_id}")["status"] == "succeeded"
