import socket

import pytest

from app.files.options import MAX_FILE_BYTES
from app.settings import Settings
from harness.servers import Api, as_csv, two_camps


@pytest.mark.both_databases
def test_an_import_gives_a_summary_and_is_served_at_once(api):
    body = "user,movie,rating,timestamp\n1,10,4.5,1000000001\n2,10,3,1000000000\n1,10,1,1000000000"
    dry = api.post("/import/ratings?dry_run=true", content=body).json()
    assert (dry["rows"], dry["stored"], api.read("/stats")["ratings"]) == (3, 0, 0)
    summary = api.post("/import/ratings", content=body).json()
    counts = [summary[name] for name in ("rows", "stored", "superseded", "users", "movies")]
    assert counts == [3, 2, 1, 2, 1]
    assert (summary["lowest"], summary["highest"], summary["scale"]) == (1, 4.5, [0, 5])
    assert api.read("/stats")["ratings"] == 2
    assert api.post("/ratings", json={"user": 1, "movie": 1, "rating": 8}).status_code == 422


def test_a_refused_file_stores_nothing(api):
    body = "user,movie,rating\n1,10,4.5\n1,20,great\n"
    problem = api.post("/import/ratings", content=body).json()
    assert (problem["status"], problem["code"]) == (422, "invalid_file")
    assert "Line 3" in problem["detail"]
    assert api.read("/stats")["catalogue"] == 0
    assert api.post("/import/ratings?skip_invalid=true", content=body).json()["stored"] == 1


@pytest.mark.parametrize("rows", [2, 200_000])
@pytest.mark.parametrize("header", ["user,movie,rating,timestamp", ""])
def test_a_file_whose_line_breaks_were_stripped_is_refused_with_the_cause(api, header, rows):
    response = api.post("/import/ratings", content=header + "ada,10,4,1500000000" * rows)
    assert response.is_client_error
    assert "--data-binary" in response.json()["detail"]


@pytest.mark.both_databases
def test_a_catalogue_import_unhides_nothing_by_accident(api):
    api.put("/movies/1", json={"title": "Old", "genres": ["Drama"], "hidden": True})
    api.post("/import/movies", content="movie,title\n1,New\n")
    movie = api.read("/movies/1")
    assert (movie["title"], movie["genres"], movie["hidden"]) == ("New", ["Drama"], True)


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
@pytest.mark.both_databases
def test_a_store_moves_to_another_whole(api, tmp_path, format):
    with Api(Settings(data_dir=tmp_path / "source")) as source:
        source.put("/movies/007", json={"title": "'burbs, The (1989)", "genres": ["A|B", "C"]})
        source.put("/movies/=1+1", json={"title": "=cmd()", "hidden": True})
        source.rate(("NA", 7, 0.1 + 0.2, 0), ("=A1", "=1+1", 10, 1_700_000_000), (" 1", "x", 0))
        for kind in "movies", "ratings":
            exported = source.get(f"/export/{kind}", params={"format": format})
            response = api.post(f"/import/{kind}", content=exported.content)
            assert response.status_code == 200, response.text
        assert api.read("/movies") == source.read("/movies")
        assert api.read("/ratings") == source.read("/ratings")


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(trained):
    with socket.create_connection(("127.0.0.1", trained.base_url.port)) as connection:
        head = f"POST /import/ratings HTTP/1.1\r\nContent-Length: {MAX_FILE_BYTES + 1}\r\n"
        connection.sendall(f"{head}Host: localhost\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.both_databases
def test_downloads_that_are_abandoned_give_their_turn_back(api):
    api.post("/import/ratings", content=as_csv(two_camps(users=100)))
    for _ in range(8):
        with api.stream("GET", "/export/ratings") as response:
            assert response.status_code == 200
