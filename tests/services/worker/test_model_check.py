import hashlib

import numpy as np
import pytest
from sqlalchemy import text

from app.services.replica.follower import Replica
from app.storage.model_files import text_array
from tests.services.worker.stepping import jobs_after_step


def test_a_model_that_was_rolled_back_from_is_not_the_one_to_fall_back_on(api, settings):
    api.retrain()
    api.retrain(trainer="sgd")
    api.post("/models/1/activate")
    api.retrain(seed=1)
    file_of(api, 3).unlink()
    assert Replica(api.store).snapshot.model.id == 1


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
