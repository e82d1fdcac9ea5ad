import pytest
from sqlalchemy import text

from app.services.replica.follower import Replica
from harness.servers import two_camps
from tests.services.worker.stepping import change, jobs_after_step


@pytest.mark.both_databases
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
