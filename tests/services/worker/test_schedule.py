import pytest

from app.files.options import ReadOptions
from app.services.imports import import_ratings
from app.services.worker import schedule
from harness.servers import as_csv, two_camps
from tests.services.worker.stepping import change, jobs_after_step


def test_it_trains_by_itself_at_first_and_then_when_enough_has_changed(api):
    assert len(jobs_after_step(api)) == 1
    change(api, 99)
    assert len(jobs_after_step(api)) == 1
    change(api, 1)
    assert len(jobs_after_step(api, auto_retrain=False)) == 1
    assert [job["status"] for job in jobs_after_step(api)] == ["succeeded"] * 2


def test_events_count_as_changes_and_ratings_among_them_count_when_they_double(api):
    for user in range(1, 40):
        api.delete(f"/users/u{user}")
    api.act(*[(f"v{at % 50}", f"m{at % 30}", "view", at) for at in range(3000)])
    assert len(jobs_after_step(api)) == 1
    api.act(*[("v0", "m0", "play", at) for at in range(150)])
    assert len(jobs_after_step(api)) == 1
    api.act(*[("v0", "m0", "play", at) for at in range(160)])
    assert len(jobs_after_step(api)) == 2
    change(api, api.read("/models/2")["ratings"] - 1)
    assert len(jobs_after_step(api)) == 2
    change(api, api.read("/models/2")["ratings"])
    assert len(jobs_after_step(api)) == len(jobs_after_step(api)) == 3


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


@pytest.mark.both_databases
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


@pytest.mark.both_databases
def test_no_retrain_starts_while_a_file_loads(api, tmp_path):
    seen = []
    (tmp_path / "more.csv").write_text(as_csv(two_camps(seed=1)))

    def watch(*_):
        import_ratings(api.store, tmp_path / "more.csv", ReadOptions())  # another that ends sooner
        seen.append(len(jobs_after_step(api)))

    import_ratings(api.store, tmp_path / "more.csv", ReadOptions(), on_progress=watch)
    assert (set(seen), len(jobs_after_step(api))) == ({0}, 1)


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


@pytest.mark.both_databases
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
