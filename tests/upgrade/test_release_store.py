"""A store that release 0.1.0 wrote opens whole, and predicts the same. `make_store` built it."""

import json
import shutil
from pathlib import Path

import psycopg
import pytest

from app.services.store import Store
from app.services.worker import schedule
from app.services.worker.loop import Worker
from app.settings import Settings
from harness.servers import Api
from tests.upgrade.make_store import predictions

RELEASE = Path(__file__).with_name("0.1.0")
A_THOUSAND_YEARS = 365_000  # in days, so that the idle model never grows old enough to be pruned


@pytest.fixture(params=["sqlite", "postgresql"])
def folder(request, tmp_path):
    return shutil.copytree(RELEASE / request.param, tmp_path / request.param)


@pytest.fixture
def recorded(folder):
    return json.loads((folder / "answers.json").read_text())


@pytest.fixture
def upgraded(folder, request):
    url = None
    if folder.name == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
        with psycopg.connect(url) as connection:
            connection.execute((folder / "dump.sql").read_text("utf-8"))
    with Api(Settings(data_dir=folder, database_url=url, keep_days=A_THOUSAND_YEARS)) as api:
        yield api


def known_fields(answer, recorded):
    """An answer without the fields that it has gained since the release."""
    if isinstance(recorded, dict):
        return {name: known_fields(answer[name], value) for name, value in recorded.items()}
    if isinstance(recorded, list):
        return [known_fields(*pair) for pair in zip(answer, recorded, strict=True)]
    return answer


def assert_same_predictions(api, recorded):
    """The tolerance is float32's rounding, which differs between processors."""
    for call, answer in predictions(api).items():
        assert answer == pytest.approx(recorded[call], abs=1e-5), call


def test_it_is_ready_at_once_and_whole(upgraded, recorded):
    assert upgraded.get("/ready").status_code == 200
    upgraded.worker.step()  # finds nothing to retrain, repair or prune
    answers = {
        "stats": upgraded.read("/stats"),
        "ratings": upgraded.read("/ratings", limit=1_000)["items"],
        "movies": upgraded.read("/movies", limit=1_000)["items"],
        "models": upgraded.read("/models")["items"],
        "jobs": upgraded.read("/jobs")["items"],
    }
    for name, answer in answers.items():
        assert known_fields(answer, recorded[name]) == recorded[name], name
    assert (answers["stats"]["model"], answers["stats"]["paused"]) == (1, True)


def test_both_models_predict_the_same_and_list_by_the_rules(upgraded, recorded):
    listable = {m["movie"] for m in recorded["movies"] if m["ratings"] and not m["hidden"]}
    for model in "1", "2":
        if model == "2":
            upgraded.post("/models/2/activate").raise_for_status()
        assert_same_predictions(upgraded, recorded["predictions"][model])
        for user in "u0", "u1", "u2", "newcomer":
            rated = {each["movie"] for each in recorded["ratings"] if each["user"] == user}
            items = upgraded.read("/recommend", user=user, n=100)["items"]
            assert sorted(item["movie"] for item in items) == sorted(listable - rated)
            for item in items:
                predicted = upgraded.read("/predict", user=user, movie=item["movie"])
                assert item["rating"] == predicted["rating"]
        assert set(upgraded.listed("/popular", n=100)) == listable
        assert set(upgraded.listed("/similar", movie="m1", n=100)) == listable - {"m1"}
        assert upgraded.get("/recommend?user=leaver").json()["code"] == "unknown_user"


def test_it_takes_new_ratings_and_trains_again(upgraded, recorded):
    upgraded.rate(("leaver", "m2", 5), ("leaver", "sequel", 4))
    assert upgraded.listed("/ratings", user="leaver") == ["m2", "sequel"]
    assert upgraded.retrain(factors=2, epochs=20)["model"] == 3
    assert upgraded.read("/predict", user="leaver", movie="debut")["source"] == "model"
    assert upgraded.read("/stats")["ratings"] == recorded["stats"]["ratings"] + 2


@pytest.mark.parametrize("auto_retrain", [True, False])
def test_without_its_pause_it_retrains_into_the_current_format_once(upgraded, auto_retrain):
    with upgraded.store.database.write() as transaction:
        transaction.state.retrain_paused = False
        schedule.mark_attempt(transaction.state)  # so that no change is reason enough
    with Store(upgraded.store.settings.model_copy(update={"auto_retrain": auto_retrain})) as store:
        for _ in range(2):
            Worker(store).step()
    assert len(upgraded.read("/jobs")["items"]) == 2 + auto_retrain
