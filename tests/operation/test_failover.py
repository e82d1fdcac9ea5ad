"""The database goes back in time under a running service. `--long` does so again and again."""

import sqlite3
import subprocess
from contextlib import ExitStack, closing

import numpy as np
import pytest
from pydantic import SecretStr

from app.errors import Unavailable
from app.files.options import ReadOptions
from app.services import imports
from app.services.worker import training_job
from app.services.worker.training_job import TrainingJob
from harness.load import all_answers, all_ratings
from harness.postgres import Postgres, free_port
from harness.servers import Api, as_csv, eventually, two_camps


def on(settings, url):
    return settings.model_copy(update={"database_url": SecretStr(url)})


def stored(server, rating):
    """Send a rating until it is taken, as a client does."""
    body = dict(zip(("user", "movie", "rating"), rating, strict=True))

    def is_taken():
        response = server.post("/ratings", json=body)
        assert response.status_code in (201, 503), response.text
        return response.status_code == 201

    eventually(is_taken)


def rated(server, **which):
    def page():
        response = server.get("/ratings", params=which)
        assert response.status_code in (200, 503), response.text
        return response.json().get("items")

    return [(item["user"], item["movie"], item["rating"]) for item in eventually(page)]


def check_follows_the_copy(server, copy, round_):
    """The lost commit and the copy's first new one gave the same keys to different ids."""
    stored(server, (f"next{round_}", f"lost-film{round_}", 2))
    assert rated(server, movie=f"lost-film{round_}") == [(f"next{round_}", f"lost-film{round_}", 2)]
    assert rated(server, movie=f"new-film{round_}") == [(f"new{round_}", f"new-film{round_}", 1)]
    assert server.get(f"/recommend?user=lost{round_}").status_code == 404
    users = ["u0", f"new{round_}", f"next{round_}", f"lost{round_}"]
    with Api(copy) as afresh:
        assert all_answers(server, users) == all_answers(afresh, users)
        assert all_ratings(server) == all_ratings(afresh)


def go_separate_ways(server, copy, round_, further):
    server.rate((f"lost{round_}", f"lost-film{round_}", 5))
    with Api(copy) as other:
        other.rate((f"new{round_}", f"new-film{round_}", 1))
        for number in range(further):
            other.rate((f"u{number}", "m0", 3))


@pytest.fixture
def trained(settings):
    with Api(settings) as api:
        api.rate(*two_camps())
        api.retrain(trainer="sgd")
    return settings


only_postgresql = pytest.mark.parametrize("settings", ["postgresql"], indirect=True)


@only_postgresql
def test_a_failover_to_a_copy_that_was_behind_is_noticed(postgres, trained, launch, long):
    name = trained.database_url.get_secret_value().rpartition("/")[2]
    ports = [free_port() for _ in range(7 if long else 2)]
    hosts = ",".join(f"127.0.0.1:{port}" for port in ports)
    with ExitStack() as servers:
        primary = servers.enter_context(Postgres(copy_of=postgres, port=ports[0]))
        any_host = on(trained, f"postgresql://matinee@{hosts}/{name}")
        server = launch("serve", "--no-worker", settings=any_host).until("/ready")
        for round_, port in enumerate(ports[1:]):
            promoted = servers.enter_context(Postgres(copy_of=primary, port=port))
            copy = on(trained, promoted.url(name))
            go_separate_ways(server, copy, round_, further=(round_ + 1) % 3)
            primary.stop()
            check_follows_the_copy(server, copy, round_)
            primary = promoted
    assert "Traceback" not in server.output


def copy_database(source, target, folder):
    """With the databases' own tools, and whether or not the target is in use."""
    if source.database_url:
        dump = folder / "dump"
        source, target = (each.database_url.get_secret_value() for each in (source, target))
        subprocess.run(["pg_dump", "-Fc", "-f", dump, source], check=True)
        subprocess.run(["pg_restore", "--clean", "--if-exists", "-d", target, dump], check=True)
    else:
        target.data_dir.mkdir(exist_ok=True)
        files = (sqlite3.connect(each.data_dir / "matinee.db") for each in (source, target))
        with closing(next(files)) as old, closing(next(files)) as new:
            old.backup(new)


@pytest.fixture
def spare(settings, request, tmp_path):
    """Another database of the same kind, with the same model files."""
    models = str(settings.data_dir / "models")
    spare = settings.model_copy(update={"data_dir": tmp_path / "spare", "model_store": models})
    if settings.database_url:
        return on(spare, request.getfixturevalue("postgres").new_database())
    return spare


def test_a_restore_under_a_running_service_is_noticed(trained, spare, launch, tmp_path, long):
    server = launch("serve", "--no-worker", settings=trained).until("/ready")
    for round_ in range(10 if long else 1):
        copy_database(trained, spare, tmp_path)
        go_separate_ways(server, spare, round_, further=(round_ + 1) % 3)
        copy_database(spare, trained, tmp_path)
        check_follows_the_copy(server, trained, round_)
    assert "Traceback" not in server.output


def test_a_backup_restored_into_a_new_service_is_taken_over(trained, spare, tmp_path):
    with Api(spare) as api:
        api.rate(("before", "m1", 5))
        copy_database(trained, spare, tmp_path)
        eventually(lambda: api.get("/ready").status_code == 200)
        assert api.get("/recommend?user=before").status_code == 404
        api.delete("/users/u1")
        assert api.outcome(api.post("/purge").json()["id"])["status"] == "succeeded"
        [model] = api.read("/models")["items"]
    assert [file.name for file in (trained.data_dir / "models").iterdir()] == [model["file"]]


def test_an_import_stops_when_its_first_part_is_lost(settings, spare, store, tmp_path, monkeypatch):
    copy_database(settings, spare, tmp_path)
    with Api(spare) as other:
        other.rate(*((f"other{number}", f"other{number}", 3) for number in range(50)))

    def restore_midway(stage, _):
        if stage == "storing":
            copy_database(spare, settings, tmp_path)

    monkeypatch.setattr(imports, "ROWS_PER_TRANSACTION", 100)
    (file := tmp_path / "ratings.csv").write_text(as_csv(two_camps()))
    with pytest.raises(Unavailable, match="run it again"):
        imports.import_ratings(store, file, ReadOptions(), on_progress=restore_midway)
    assert store.database.state().ratings == 50


def test_a_model_of_a_lost_timeline_is_not_published(trained, spare, tmp_path, monkeypatch):
    """The copy has the job and its lease, but lacks a commit that the job then read."""
    run, train = TrainingJob.run, training_job.train

    def run_on_a_commit_that_will_be_lost(attempt):
        monkeypatch.setattr(TrainingJob, "run", run)
        copy_database(trained, spare, tmp_path)
        go_separate_ways(api, spare, "", further=1)
        run(attempt)

    def train_during_a_restore(*arguments):
        monkeypatch.setattr(training_job, "train", train)
        result = train(*arguments)
        copy_database(spare, trained, tmp_path)
        return result

    monkeypatch.setattr(TrainingJob, "run", run_on_a_commit_that_will_be_lost)
    monkeypatch.setattr(training_job, "train", train_during_a_restore)
    with Api(trained) as api:
        job_id = api.ask_retrain(trainer="sgd")
        api.worker.run_until_ended(job_id)
        file = trained.data_dir / "models" / api.read(f"/models/{job_id}")["file"]
    with np.load(file) as model:
        user_ids = model["user_ids"].tobytes().decode().split("\n")
    assert ("new" in user_ids, "lost" in user_ids) == (True, False)


@only_postgresql
def test_a_restore_is_not_used_before_it_is_complete(trained, tmp_path):
    url, dump = trained.database_url.get_secret_value(), tmp_path / "dump"
    with Api(trained) as api:
        subprocess.run(["pg_dump", "-Fc", "-f", dump, url], check=True)
        subprocess.run(["psql", "-qc", "DROP SCHEMA public CASCADE; CREATE SCHEMA public", url])
        for section in "pre-data", "data", "post-data":
            refused = api.post("/ratings", json={"user": "early", "movie": "m1", "rating": 1})
            assert refused.status_code == 503
            subprocess.run(["pg_restore", "--section", section, "-d", url, dump], check=True)
        stored(api, ("late", "m1", 1))
        assert len(all_ratings(api)) == len(two_camps()) + 1


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_database_file_that_is_replaced_is_left_whole(trained, spare, launch, tmp_path):
    server = launch("serve", "--no-worker", settings=trained).until("/ready")
    copy_database(trained, spare, tmp_path)
    go_separate_ways(server, spare, "", further=1)
    (spare.data_dir / "matinee.db").replace(trained.data_dir / "matinee.db")
    eventually(lambda: "has been replaced" in server.output)
    refused = server.post("/ratings", json={"user": "next", "movie": "m1", "rating": 1})
    assert (refused.status_code, "Restart" in refused.text) == (503, True)
    server.kill_all()
    with Api(trained) as api:
        assert rated(api, user="new") == [("new", "new-film", 1)]
        assert api.read("/ratings", user="lost")["items"] == []
