import time

import pytest

from app.api.problems import status_of
from app.services.replica.snapshot import LogPruned

GOOD = '{"user": 1, "movie": 1, "rating": 3}'
NEXT_WEEK = int(time.time()) + 7 * 86_400


@pytest.mark.parametrize(
    ("call", "body", "status", "named"),
    [
        ("POST /ratings", '{"user": 1, "movie": 1}', 422, "rating: Field required"),
        ("POST /ratings", '{"user": 1, "movie": 1, "rating": NaN}', 422, "rating:"),
        ("POST /ratings", '{"user": 1, "movie": 1, "rating": true}', 422, "rating:"),
        ("POST /ratings", '{"user": 1.5, "movie": 1, "rating": 1}', 422, "user:"),
        ("POST /ratings", '{"user": "", "movie": 1, "rating": 1}', 422, "user:"),
        ("POST /ratings", f'[{GOOD}, {{"user": 1, "movie": 2, "rating": 11}}]', 422, "1.rating"),
        ("POST /ratings", f'{GOOD[:-1]}, "timestamp": {NEXT_WEEK}}}', 422, "timestamp:"),
        ("POST /ratings", f'{GOOD[:-1]}, "timestamp": {10**30}}}', 422, "timestamp:"),
        ("POST /ratings", f'{GOOD[:-1]}, "time": 5}}', 422, "time:"),
        ("POST /ratings", GOOD[:-1], 422, "Invalid JSON"),
        ("POST /ratings", "", 422, "Invalid JSON"),
        ("POST /ratings", "[" * 100_000, 422, "recursion limit"),
        ("POST /ratings", f"[{','.join([GOOD] * 10_001)}]", 422, "at most 10000"),
        ("POST /ratings", " " * (4 * 2**20 + 1), 413, "limit"),
        ("PUT /movies/m1", "{", 422, "Invalid JSON"),
        ("PUT /movies/m1", "[" * 300 + "]" * 300, 422, "recursion limit"),
        ("PUT /movies/m1", '{"title": "\\ud800"}', 422, "Invalid JSON"),
        ("PUT /movies/m1", '{"name": "x"}', 422, "name: Not a field"),
        ("PUT /movies/m1", " " * (4 * 2**20 + 1), 413, "limit"),
        ("GET /popular?n=1&n=2", None, 422, "n: give it only once"),
        ("GET /popular?genre=%ff", None, 422, "query: not valid UTF-8"),
        ("GET /popular?" + "genre=a&" * 2_001, None, 422, "more than 2,000"),
        ("POST /recommend", "{}", 422, "`user`, `users`, or a visitor's `ratings`"),
        ("POST /recommend", '{"ratings": [{"movie": 1, "rating": 11}]}', 422, "ratings.0.rating"),
        ("POST /retrain", '{"factors": 100000}', 422, "factors:"),
        ("POST /retrain", '{"trainer": "bayes", "learning_rate": 1}', 422, "learning_rate"),
        ("GET /recommend?user=u0&n=-1", None, 422, "n:"),
        ("GET /recommend?user=u0&n=1001", None, 422, "n:"),
        ("GET /recommend?user=u0&diversity=nan", None, 422, "diversity:"),
        ("GET /recommend?user=u0&genres=Odd", None, 422, "genres:"),
        ("GET /recommend?user=u0&user=u1", None, 422, "user:"),
        ("GET /predict?user=u0", None, 422, "movie:"),
        ("DELETE /ratings?user=u0", None, 422, "movie:"),
        ("GET /jobs/99999999999999999999", None, 422, "id:"),
        ("GET /jobs/99", None, 404, "no job 99"),
        ("GET /nowhere", None, 404, "/docs"),
        ("PATCH /ratings", None, 405, "/docs"),
    ],
    ids=lambda value: str(value)[:30].replace(str(NEXT_WEEK), ""),
)
def test_bad_input_is_named_and_stores_nothing(trained, call, body, status, named):
    response = trained.request(*call.split(), content=body)
    assert (response.status_code, response.json()["status"]) == (status, status)
    assert named in response.json()["detail"]
    assert trained.read("/stats")["changes_since_model"] == 0


def test_a_process_that_has_fallen_behind_asks_for_a_retry():
    assert status_of(LogPruned()) == 503
