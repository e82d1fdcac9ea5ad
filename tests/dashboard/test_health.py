"""What the overview and `/stats` say of each failure, and that they stop when it is over."""

import time

import psycopg
from playwright.sync_api import expect
from sqlalchemy import update

from app.errors import Unavailable
from app.services.health import notices, traffic
from app.services.worker.model_check import ModelCheck
from app.services.worker.purge_job import PurgeJob
from app.storage import models, schema
from harness.servers import eventually, two_camps
from tests.dashboard.serving import QUICK, Dashboard, words

LEASE = 2


def codes(server):
    return {notice["code"] for notice in server.read("/stats")["notices"]}


def shown(dashboard, page):
    """The overview's notices, which must be those of `/stats`. These tests step their worker."""
    page.goto(dashboard.url)
    on_page = {each.get_attribute("data-code") for each in page.locator("#health .notice").all()}
    assert on_page == codes(dashboard)
    return codes(dashboard) - {"no_worker"}


def until_it_says(page, *sentences):
    """The page is not reloaded: it follows by itself."""
    expect(page.locator("#health .notice strong")).to_have_text(list(sentences))
    expect(page.locator("#health .badge")).to_have_class(f"badge {'bad' if sentences else 'good'}")


def test_the_overview_follows_other_processes_and_the_database(postgres, launch, page, tmp_path):
    """The page comes from one API process, while all else happens to a second and to workers."""
    url = postgres.new_database()
    with Dashboard(tmp_path, database_url=url, lease_seconds=LEASE) as dashboard:
        settings = dashboard.fill().store.settings
        other = launch("serve", "--no-worker", settings=settings)
        page.goto(dashboard.url)
        until_it_says(page, "No worker is running.")
        expect(page.locator(".lead")).to_contain_text("retrain will use factors 2, epochs 20, and")

        worker = launch("worker", settings=settings.model_copy(update={"auto_retrain": False}))
        until_it_says(page)
        other.until("/ready")
        expected = {"health": "ok", "api_processes": 2, "workers": 1, "retraining": "off"}
        eventually(lambda: other.read("/stats").items() >= expected.items())

        for _ in range(notices.LEAST_CALLS):
            assert other.post("/ratings", json={"user": "ada"}).status_code == 422
            assert other.get("/recommend?user=nobody").status_code == 404
        until_it_says(
            page, "Most calls of POST /ratings are errors.", "Most answers are cold starts."
        )
        for _ in range(notices.LEAST_CALLS):
            dashboard.rate(("ada", "m0", 4))
            dashboard.read("/predict", user="u0", movie="m0")
        assert dashboard.read("/stats")["notices"] == []

        job = dashboard.ask_retrain(epochs=10_000, factors=64)
        eventually(lambda: dashboard.read(f"/jobs/{job}")["status"] == "running")
        worker.kill_all()
        until_it_says(page, "No worker is running.", f"The worker of job {job} has died.")
        assert "Waiting for a worker" in words(dashboard.visit("/"))
        dashboard.delete(f"/jobs/{job}")

        other.kill_all()
        eventually(lambda: codes(dashboard) == {"no_worker", "api_silent"})

        name = url.rpartition("/")[2]
        with psycopg.connect(postgres.url("postgres"), autocommit=True) as admin:
            admin.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
            ending = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
            admin.execute(ending, [name])
            until_it_says(page, "Writes are failing.")  # though no caller has tried one
            expect(page.locator("#health")).to_contain_text("read-only transaction")
            admin.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")
        postgres.stop()
        try:
            page.reload()
            until_it_says(page, "The database cannot be reached.")
            expect(page.locator(".tiles")).to_contain_text(str(len(two_camps()) + 1))
            assert "Their list" in words(dashboard.visit("/ui/user", id="u0"))
        finally:
            postgres.start()
        eventually(lambda: dashboard.get("/stats").is_success)
        eventually(lambda: codes(dashboard) == {"no_worker", "api_silent"})
        page.close()


def test_the_notices_of_a_model_go_when_their_cause_does(filled, page, monkeypatch):
    for _ in range(notices.LEAST_CALLS):  # which are no cold starts
        assert filled.read("/recommend", user="u0", baseline=True)["source"] == "popular"
    assert shown(filled, page) == set()
    filled.rate(*two_camps(users=400))
    assert shown(filled, page) == {"model_stale"}
    filled.retrain(**QUICK)
    filled.rate(("ada", "m0", 3))
    assert shown(filled, page) == set()
    with filled.store.database.write() as transaction:
        transaction.execute(update(schema.models).values(created_at=time.time() - 8 * 86_400))
    assert shown(filled, page) == {"model_stale"}
    assert "trained 8 days ago" in words(filled.visit("/"))
    filled.retrain(**QUICK)

    job = filled.retrain(trainer="sgd", epochs=1, biases=False, learning_rate=1e-6)
    assert shown(filled, page) == {"training_failed"}
    with monkeypatch.context() as later:
        later.setattr(notices, "NEWS_SECONDS", 0)
        assert shown(filled, page) == set()
    filled.post(f"/models/{job['model']}/activate")
    assert shown(filled, page) == {"model_rejected", "retraining_paused"}
    assert filled.read("/stats")["retrain_settings"]["trainer"] == "sgd"
    filled.retrain(**QUICK)
    assert shown(filled, page) == set()
    assert filled.read("/stats")["retrain_settings"] == QUICK


def test_a_lost_model_and_a_failed_purge_are_shown_until_they_are_made_good(
    filled, page, monkeypatch
):
    def fail(*_):
        raise Unavailable("The disk has failed.")

    filled.retrain(**QUICK)
    with filled.store.database.write() as transaction:  # as a rollback on another machine would
        first = models.get(transaction, 1)
        (filled.store.settings.data_dir / "models" / first.file).write_bytes(b"torn")
        models.activate(transaction, 1)
    eventually(lambda: codes(filled) == {"no_worker", "api_behind"})
    assert "It answers from model 2." in words(filled.visit("/"))
    ModelCheck(filled.store).run()
    assert shown(filled, page) == {"api_behind", "model_damaged"}
    filled.worker.step()
    eventually(lambda: codes(filled) == {"no_worker"})

    filled.delete("/users/u0")
    with monkeypatch.context() as patch:
        patch.setattr(PurgeJob, "_work", fail)
        filled.outcome(filled.post("/purge").json()["id"])
    assert shown(filled, page) == {"purge_failed"}
    filled.outcome(filled.post("/purge").json()["id"])
    eventually(lambda: codes(filled) == {"no_worker"})


def test_only_the_latest_calls_count(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(traffic, "monotonic", lambda: clock[0])
    counts = traffic.Traffic()
    counts.count("busy", 503, 1_000)
    counts.count("quiet", 503, 30)
    clock[0] = 20
    counts.recent()
    counts.count("busy", 200, traffic.ENOUGH_CALLS)
    counts.count("quiet", 200)
    assert traffic.by_subject(counts.recent()) == {
        "busy": {"200": traffic.ENOUGH_CALLS},
        "quiet": {"503": 30, "200": 1},
    }
    clock[0] += traffic.WINDOW_SECONDS + 1
    assert counts.recent() == []
