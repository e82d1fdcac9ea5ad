"""Real processes, killed and starved. `pytest --long` runs these at full length."""

import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress

import httpx

from app.settings import Settings
from harness.load import all_events, all_ratings, load, without_id
from harness.postgres import Postgres
from harness.servers import as_csv, eventually, two_camps


def served_model(server):
    return server.read("/predict", user="u0", movie="m0")["model"]


def started(launch, settings, users=40):
    server = launch("serve", settings=settings.model_copy(update={"lease_seconds": 2}))
    server.until("/health").post("/import/ratings", content=as_csv(two_camps(users)))
    return server.until("/ready")


def test_killing_the_api_loses_no_acknowledged_rating(launch, settings, long):
    acknowledged, chance = set(), random.Random(0)
    for round_ in range(50 if long else 2):
        server = launch("serve", "--no-worker", settings=settings).until("/health")

        def post(number, server=server, round_=round_):
            with suppress(httpx.TransportError):
                server.rate((f"r{round_}", number, 3))
                return f"r{round_},{number},3"

        with load(post, threads=8) as results:
            eventually(lambda: len(results) > 30)
            time.sleep(chance.random() / 5)
            os.killpg(server.process.pid, signal.SIGKILL)
        acknowledged |= set(results) - {None}
    server = launch("serve", "--no-worker", settings=settings).until("/health")
    assert acknowledged <= {line.rpartition(",")[0] for line in all_ratings(server)}


def test_killing_the_api_loses_no_event_and_tears_no_merge(launch, settings, long):
    """Each visitor posts a rating and three events, and is then merged into an account."""
    history, chance, reached = ("view", "purchase", "dismiss"), random.Random(0), {}

    def visit(server, name):
        reached[name] = "began"
        with suppress(httpx.TransportError):
            server.rate((name, "m", 3, 5))
            server.act(*[(name, "m", type, 5) for type in history])
            reached[name] = "posted"
            server.post(f"/users/{name}/merge", json={"into": f"{name}+"}).raise_for_status()
            reached[name] = "merged"

    def holdings(server):
        held = Counter(line.partition(",")[0] for line in all_ratings(server) + all_events(server))
        return {name: (held[name], held[f"{name}+"]) for name in reached}

    for round_ in range(50 if long else 2):
        server = launch("serve", "--no-worker", settings=settings).until("/health")
        with load(lambda n, server=server, at=round_: visit(server, f"v{at}-{n}"), 8) as visits:
            eventually(lambda: len(visits) > 20)
            time.sleep(chance.random() / 5)
            os.killpg(server.process.pid, signal.SIGKILL)
    server = launch("serve", "--no-worker", settings=settings).until("/health")
    allowed = {"began": {(0, 0), (1, 0), (4, 0)}, "posted": {(4, 0), (0, 4)}, "merged": {(0, 4)}}
    found = holdings(server)
    assert [name for name in reached if found[name] not in allowed[reached[name]]] == []

    unsure = [name for name in reached if reached[name] != "merged" and any(found[name])]
    for name in unsure:
        visit(server, name)  # all of it again, as a client that got no answer would
    found = holdings(server)
    assert [name for name in unsure if found[name] != (0, 4)] == []


def test_a_killed_worker_is_restarted_and_its_job_taken_over(launch, settings, long):
    server = started(launch, settings, users=400)
    moments = [0, 0.1, 0.3, 0.5, 0.7, 0.8] if long else [0.1]
    for seed, moment in enumerate(moments):
        old = served_model(server)
        job_id = server.ask_retrain(seed=seed, epochs=2000)

        def has_reached(job_id=job_id, moment=moment):
            job = server.read(f"/jobs/{job_id}")
            return job["status"] != "queued" and job["progress"] >= moment

        worker = server.child("worker")
        eventually(has_reached)
        worker.kill()
        assert served_model(server) in (old, job_id)
        assert server.outcome(job_id)["status"] == "succeeded"
        assert served_model(server) == job_id
    assert server.read("/jobs/2")["attempts"] == 2


def test_killing_serve_leaves_no_process_behind(launch, tmp_path):
    server = launch("serve", "--workers", 2).until("/health")
    assert len(server.family()) >= 4
    server.process.kill()
    assert eventually(lambda: not server.family(), 60)


def test_a_full_disk_leaves_the_old_model_serving(small_disk, launch, settings):
    server = started(launch, settings)
    with suppress(OSError), (small_disk / "ballast").open("wb", buffering=0) as ballast:
        while ballast.write(bytes(4096)):
            pass
    response = server.post("/retrain")
    if response.status_code == 202:
        assert "No space left" in server.outcome(response.json()["id"])["error"]
    else:
        assert (response.status_code, "disk is full" in response.text) == (503, True)
    assert served_model(server) == 1
    (small_disk / "ballast").unlink()
    assert server.retrain()["model"] == served_model(server) > 1


def test_a_corrupted_model_is_replaced_with_nobodys_help(launch, settings):
    server = started(launch, settings)
    path = settings.data_dir / "models" / server.read("/models/1")["file"]
    with load(lambda _: served_model(server), threads=1) as models:
        path.write_bytes(path.read_bytes()[::-1])
        eventually(lambda: 2 in models)
    assert set(models) == {1, 2}


def test_answers_go_on_while_postgresql_is_down(postgres, launch, tmp_path):
    with Postgres() as own:
        server = started(launch, Settings(data_dir=tmp_path, database_url=own.new_database()))
        before = without_id(server.read("/recommend", user="u0"))
        own.stop()
        assert without_id(server.read("/recommend", user="u0")) == before
        assert (served_model(server), server.get("/ready").status_code) == (1, 200)
        refused = server.post("/ratings", json={"user": 1, "movie": 1, "rating": 1}, timeout=5)
        assert (refused.status_code, refused.json()["code"]) == (503, "unavailable")
        assert server.delete("/users/u0", timeout=5).status_code == 503
        assert "matinee_database_up 0" in server.get("/metrics").text
        own.start()
        server.rate(("back", "m1", 5))
        assert server.retrain()["model"] == server.read("/recommend", user="back")["model"] > 1
    assert "Traceback" not in server.output
