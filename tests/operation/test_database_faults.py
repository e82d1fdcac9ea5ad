"""A database that hangs, is read-only or is full. `--long` tries each moment of a write."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psycopg
import pytest
from pydantic import SecretStr

from harness.load import all_ratings, load
from harness.proxy import Proxy
from harness.servers import Api, as_csv, eventually, two_camps

only_postgresql = pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
only_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


@pytest.fixture
def proxy(postgres):
    with Proxy(postgres.port) as proxy:
        yield proxy


@pytest.fixture
def proxied(settings, proxy):
    url = proxy.url(settings.database_url.get_secret_value())
    return settings.model_copy(update={"database_url": SecretStr(url)})


def status_of_post(server, user, movie="m1", rating=1):
    return server.post(
        "/ratings", json={"user": user, "movie": movie, "rating": rating}
    ).status_code


def is_up(server):
    lines = server.get("/metrics").text.splitlines()
    [value] = [line.split()[1] for line in lines if line.startswith("matinee_database_up")]
    return float(value) == 1


def overview_says(server, sentence):
    response = server.get("/")
    return response.status_code == 200 and sentence in response.text


# What the connection is about to send when it falls silent, and what it has sent before.
MOMENTS_OF_A_WRITE = {
    "commit": (b"COMMIT", b"COPY changes"),
    "first statement": (b"UPDATE state", b""),
    "between statements": (b"COPY ratings", b""),
    "within a statement": (b"\t1.0\t", b"COPY ratings"),
}


@only_postgresql
@pytest.mark.parametrize("moment", MOMENTS_OF_A_WRITE)
def test_a_write_that_was_given_up_on_never_lands(api, proxy, proxied, launch, moment, long):
    if moment != "commit" and not long:
        pytest.skip("each moment takes ten seconds; run with --long")
    server = launch("serve", "--no-worker", settings=proxied).until("/health")
    late = [{"user": user, "movie": "m1", "rating": 1} for user in ("ada", "bob", "cy")]
    proxy.pause_before(*MOMENTS_OF_A_WRITE[moment])
    assert server.post("/ratings", json=late).status_code == 503
    assert proxy.is_paused
    if moment != "commit":  # where another write would itself be in the late one's way
        eventually(lambda: api.post("/ratings", json=late[:2]).status_code == 201, 30)
        api.rate(("ada", "m1", 5))
        assert api.delete("/users/bob").status_code == 204
    before = all_ratings(api)
    proxy.resume()
    eventually(lambda: status_of_post(server, "zoe") == 201)
    assert all_ratings(api)[:-1] == before
    assert len(before) == (moment != "commit")


@only_sqlite
def test_a_write_that_waited_for_sqlite_in_vain_never_lands(settings, launch, long):
    if not long:
        pytest.skip("this waits out the lock; run with --long")
    server = launch("serve", "--no-worker", settings=settings).until("/health")
    with closing(sqlite3.connect(settings.data_dir / "matinee.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with ThreadPoolExecutor(2) as pool:
            deleting = pool.submit(server.delete, "/users/ada")
            assert status_of_post(server, "ada") == deleting.result().status_code == 503
        assert server.get("/stats").status_code == 200
    server.rate(("zoe", "m1", 1))
    assert [line.split(",")[0] for line in all_ratings(server)] == ["zoe"]


@only_postgresql
def test_a_database_that_hangs_holds_up_nothing(proxy, proxied, launch, long):
    server = launch("serve", settings=proxied).until("/health")
    server.rate(*two_camps())
    server.until("/ready")
    paths = ["/stats", "/ratings?user=u0", "/ratings?movie=m1", "/jobs", "/export/ratings"] * 4
    for round_ in range(5 if long else 1):
        if round_:
            proxy.resume()
            eventually(lambda: status_of_post(server, "back") == 201 and is_up(server))
            with load(lambda number: status_of_post(server, f"w{number}")) as statuses:
                eventually(lambda: len(statuses) > 20)
                proxy.pause()
            assert set(statuses) == {201, 503}
        proxy.pause()
        with ThreadPoolExecutor(len(paths)) as pool:
            answers = pool.map(server.get, paths)
            assert server.read("/recommend", user="u0")["items"]
            assert not is_up(server)
            assert overview_says(server, "The database cannot be reached.")
        assert {answer.status_code for answer in answers} <= {429, 503}
    server.process.terminate()
    assert server.process.wait(20) == 0  # which is before the supervisor would resort to killing
    assert "Traceback" not in server.output


@only_postgresql
def test_a_read_only_database_refuses_writes_until_it_is_not(postgres, settings, launch):
    url = settings.database_url.get_secret_value()
    name = url.rpartition("/")[2]
    server = launch("serve", "--no-worker", settings=settings).until("/health")
    server.rate(("ada", "m1", 5))
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        ending = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
        admin.execute(ending, [name])
        assert [status_of_post(server, "bob") for _ in range(3)] == [503] * 3
        assert server.delete("/users/ada").status_code == 503
        assert server.read("/ratings", user="ada")["items"]
        assert not is_up(server)
        admin.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")
    assert (status_of_post(server, "bob"), is_up(server)) == (201, True)
    assert "read-only" in server.output
    assert "Traceback" not in server.output


@only_sqlite
def test_a_full_disk_is_shown_and_logged(small_disk, settings, launch):
    server = launch("serve", "--no-worker", settings=settings).until("/health")
    assert is_up(server)
    with suppress(OSError), (small_disk / "ballast").open("wb", buffering=0) as ballast:
        while ballast.write(bytes(4096)):
            pass
    assert server.post("/ratings", json=two_camps(400)).status_code == 503
    assert not is_up(server)
    assert "disk is full" in server.output
    assert overview_says(server, "Writes are failing.")
    assert "disk is full" in server.read("/stats")["notices"][0]["detail"]
    (small_disk / "ballast").unlink()
    server.rate(*two_camps(400))
    assert is_up(server)
    assert not overview_says(server, "Writes are failing.")


@only_sqlite
def test_after_sigterm_the_database_file_alone_holds_every_rating(settings, launch, tmp_path):
    server = launch("serve", "--workers", 2, settings=settings).until("/health")
    server.post("/import/ratings", content=as_csv(two_camps()))
    server.until("/ready").ask_retrain(epochs=2000)
    server.rate(("last", "m1", 5))
    before = all_ratings(server)
    server.process.terminate()
    assert server.process.wait(60) == 0
    (tmp_path / "copy").mkdir()
    shutil.copy(settings.data_dir / "matinee.db", tmp_path / "copy")
    with Api(settings.model_copy(update={"data_dir": tmp_path / "copy"})) as copy:
        assert all_ratings(copy) == before
