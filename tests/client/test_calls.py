import ast
import re
import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pytest

import generate_types
from app.api.problems import KINDS
from harness.servers import as_csv, two_camps
from matinee_client import errors
from tests.client.wire import Wire


def movies_of(answer):
    return [item["movie"] for item in answer["items"]]


def write_and_read(matinee, folder):
    assert matinee.add_ratings(two_camps())["stored"] == len(two_camps())
    when = datetime(2024, 5, 1, tzinfo=UTC)
    matinee.add_ratings({"user": np.int64(7), "movie": "m1", "rating": 5, "timestamp": when})
    [rating] = matinee.list_ratings(user=7)
    assert rating == {"user": "7", "movie": "m1", "rating": 5, "timestamp": when.timestamp()}
    assert len(list(matinee.list_ratings(limit=300))) == len(two_camps()) + 1
    matinee.add_events({"user": 7, "movie": f"m{n}", "type": "view"} for n in range(5))
    matinee.delete_events(user=7, movie="m0")
    assert len(list(matinee.list_events(user=7, limit=2))) == 4
    assert matinee.delete_rating(user=7, movie="m1") is None

    for awkward in "..", "a/b?c#d%2F é":
        assert matinee.merge_user(7, into=awkward)["events"] == 4
        assert matinee.get_user(awkward)["user"] == awkward
        matinee.merge_user(awkward, into=7)
    matinee.delete_user(7)
    matinee.put_movie("m1", title="Dune (2021)", genres=("Sci-Fi",))
    assert matinee.get_movie("m1")["year"] == 2021
    assert [movie["movie"] for movie in matinee.search_movies(q="dune")] == ["m1"]
    matinee.put_movie("new", attributes={"price": np.float64(2.5)})
    assert [attribute["name"] for attribute in matinee.list_attributes()["items"]].count("price")
    matinee.delete_movie("new")
    assert len(list(matinee.search_movies(limit=7))) == 30

    assert matinee.import_events(b"user,movie\nu1,m2\n", type="play")["stored"] == 1
    for kind, suffix in ("ratings", "csv"), ("events", "jsonl"), ("movies", "parquet"):
        path = getattr(matinee, f"export_{kind}")(folder / f"{kind}.{suffix}")
        summary = getattr(matinee, f"import_{kind}")(path, dry_run=True)
        assert (summary["reading"]["format"], summary["rows"] > 0) == (suffix, True)


def train(matinee, worker):
    job = matinee.retrain(trainer="sgd")
    with pytest.raises(TimeoutError):
        matinee.wait(job, timeout=0.01)
    worker.run_until_ended(job["id"])
    model = matinee.wait(job)["model"]
    assert matinee.get_model(model)["settings"]["trainer"] == "sgd"
    assert matinee.activate_model(model) == matinee.list_models()["items"][0]
    cancelled = matinee.cancel_job(matinee.purge()["id"])
    with pytest.raises(errors.JobFailed, match="cancelled") as failure:
        matinee.wait(cancelled["id"])
    assert failure.value.job == matinee.list_jobs()["items"][0]
    assert (matinee.health()["status"], matinee.ready()["status"]) == ("alive", "ready")
    assert matinee.get_stats()["model"] == model
    assert f"matinee_model {model}" in matinee.get_metrics()


def ask(matinee):
    one = matinee.predict(user="u0", movie="m0", at=0)
    many = matinee.predict_many([("u0", "m0")] * 10_000 + [("nobody", "m0")], at=0)
    assert (many[9_999]["rating"], many[10_000]["code"]) == (one["rating"], "unknown_user")
    first, *rest = movies_of(matinee.recommend(user="u0", n=3, explain=True))
    assert movies_of(matinee.recommend(user="u0", n=2, exclude={first})) == rest
    assert matinee.recommend(ratings=[{"movie": "m0", "rating": 5}])["source"] == "fold_in"
    first, *rest = movies_of(matinee.similar(movie="m0", n=3))
    assert movies_of(matinee.similar(movie="m0", n=2, exclude=[first])) == rest
    first, *rest = movies_of(matinee.popular(n=3))
    assert movies_of(matinee.popular(n=2, exclude=np.array([first]))) == rest
    first = movies_of(matinee.onboarding(n=3))[0]
    assert first not in movies_of(matinee.onboarding(ratings=[{"movie": first, "rating": 5}]))
    assert len(matinee.audience(movie="m0", n=2)["items"]) == 2


def experiment(matinee):
    matinee.put_experiment("trial", placement="home", variants={"a": {"baseline": True}, "b": {}})
    assert matinee.stop_experiment("trial")["status"] == matinee.get_experiment("trial")["status"]
    matinee.delete_experiment("trial")
    assert matinee.list_experiments()["items"] == []
    assert matinee.get_performance(days=1)


def test_every_route_has_a_method_that_works(connect, api, tmp_path):
    matinee = connect(transport=(wire := Wire()))
    write_and_read(matinee, tmp_path)
    train(matinee, api.worker)
    ask(matinee)
    experiment(matinee)

    called = {
        f"{one.method} {one.url.raw_path.decode().partition('?')[0]}" for one in wire.requests
    }
    for path, methods in api.read("/openapi.json")["paths"].items():
        for method in methods:
            pattern = f"{method.upper()} {re.sub('{.*?}', '[^/]+', path)}"
            assert any(re.fullmatch(pattern, one) for one in called), f"{method} {path} is left out"


def test_each_code_has_its_own_error(connect, api):
    assert {kind.code for kind in KINDS} <= errors.BY_CODE.keys()
    api.post("/import/ratings", content=as_csv(two_camps()))
    for kind, status, fail in [
        (errors.Unauthorized, 401, lambda: connect("wrong").get_stats()),
        (errors.Forbidden, 403, lambda: connect("app").get_stats()),
        (errors.UnknownUser, 404, lambda: connect().get_user("nobody")),
        (errors.InvalidRequest, 422, lambda: connect().popular(misspelt=1)),
        (errors.InvalidFile, 422, lambda: connect().import_ratings(b"user,movie,rating\n1,1,x\n")),
        (errors.NoModel, 503, lambda: connect().ready()),
    ]:
        with pytest.raises(kind, match=r"\w+ \w+") as failure:
            fail()
        assert (failure.value.status, len(failure.value.request_id)) == (status, 16)


def test_the_types_are_those_of_the_description():
    written, wanted = generate_types.TARGET.read_text(), generate_types.source()
    is_current = ast.dump(ast.parse(written)) == ast.dump(ast.parse(wanted))
    assert is_current, "run python client/generate_types.py"


def test_it_needs_nothing_but_httpx():
    script = "import sys, matinee_client; print({'app', 'numpy', 'pandas'} & set(sys.modules))"
    folder = generate_types.TARGET.parents[1]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=folder) == b"set()\n"
