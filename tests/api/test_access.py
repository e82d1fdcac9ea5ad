import logging

import pytest
from pydantic import ValidationError

from app.settings import Settings
from harness.servers import Api

APPLICATION_CALLS = {
    *("GET /predict", "POST /predict", "GET /recommend", "POST /recommend"),
    *("GET /similar", "GET /popular", "GET /movies", "GET /movies/{id}"),
    *("POST /ratings", "DELETE /ratings", "DELETE /users/{id}"),
}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    keys = {"api_key": "new-admin, old-admin", "app_key": "new-site,old-site"}
    with Api(Settings(data_dir=tmp_path_factory.mktemp("locked"), access_log=True, **keys)) as api:
        yield api


def allowed_calls(api, authorization):
    return {
        f"{method.upper()} {path}"
        for path, methods in api.read("/openapi.json")["paths"].items()
        for method in methods
        if api.request(
            method, path.replace("{id}", "1"), headers={"Authorization": authorization}
        ).status_code
        not in (401, 403)
    }


@pytest.mark.parametrize("header", ["", "Bearer wrong", "Bearer new-admi", "Basic new-admin"])
def test_without_a_key_only_the_probes_answer(locked, header):
    assert allowed_calls(locked, header) == {"GET /health", "GET /ready"}


@pytest.mark.parametrize("key", ["new-site", "old-site"])
def test_the_application_key_gets_answers_and_one_users_ratings(locked, key):
    headers = {"Authorization": f"Bearer {key}"}
    assert allowed_calls(locked, f"Bearer {key}") == {
        "GET /health",
        "GET /ready",
        *APPLICATION_CALLS,
    }
    assert locked.get("/ratings?user=1", headers=headers).status_code == 200
    assert locked.get("/ratings?movie=1", headers=headers).status_code == 403


def test_both_admin_keys_open_everything(locked):
    paths = locked.read("/openapi.json")["paths"]
    for header in "Bearer new-admin", "bearer old-admin":
        assert len(allowed_calls(locked, header)) == sum(map(len, paths.values()))


def test_the_log_has_request_ids_but_no_key_or_user(locked, caplog):
    with caplog.at_level(logging.INFO, "matinee"):
        response = locked.delete("/users/ada", headers={"X-Request-Id": "trace-1"})
        assert len(locked.get("/health").headers["x-request-id"]) == 16
    assert response.headers["x-request-id"] == caplog.records[0].fields["request_id"] == "trace-1"
    assert "DELETE /users/{id} 204" in caplog.text
    assert "ada" not in caplog.text
    assert "admin" not in caplog.text


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example:8000"},
        {"Host": "localhost.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ],
)
def test_with_no_key_another_sites_page_can_neither_read_nor_write(trained, headers):
    rating = {"user": 1, "movie": 1, "rating": 1}
    assert trained.get("/ratings", headers=headers).status_code == 403
    assert trained.post("/ratings", json=rating, headers=headers).status_code == 403


def test_with_no_key_its_own_pages_and_links_to_them_work(trained):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    for headers in {"Origin": trained.url}, {"Host": "localhost:1"}, {"Host": "[::1]:1"}, link:
        assert trained.get("/stats", headers=headers).status_code == 200


@pytest.mark.parametrize(
    "keys",
    [{"app_key": "k1"}, {"api_key": "k1", "app_key": "k1"}, {"api_key": "k1,"}, {"api_key": " "}],
)
def test_keys_that_would_not_guard_are_refused_without_being_shown(keys):
    with pytest.raises(ValidationError) as caught:
        Settings(**keys)
    assert "k1" not in str(caught.value)
