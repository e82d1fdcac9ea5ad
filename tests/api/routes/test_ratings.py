from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest


@pytest.mark.both_databases
def test_the_receipt_counts_what_was_stored_and_superseded(api):
    assert api.rate((8, "007", 4, 100), ("8", 7, 3, 99)) == {"stored": 1, "superseded": 1}
    assert api.read("/ratings") == {
        "items": [{"user": "8", "movie": "007", "rating": 4, "timestamp": 100}],
        "next": None,
    }


@pytest.mark.both_databases
def test_pages_join_up_under_each_filter(api):
    everything = {(f"u{user}", f"m{movie}") for user in range(5) for movie in range(5)}
    api.rate(*[(*pair, 3) for pair in everything])

    def walk(**filters):
        page = api.read("/ratings", limit=2, **filters)
        found = [(item["user"], item["movie"]) for item in page["items"]]
        return found + (walk(**filters | {"cursor": page["next"]}) if page["next"] else [])

    assert sorted(walk()) == sorted(everything)
    assert sorted(walk(user="u2")) == [("u2", f"m{movie}") for movie in range(5)]
    assert sorted(walk(movie="m3")) == [(f"u{user}", "m3") for user in range(5)]
    assert walk(user="u2", movie="m3") == [("u2", "m3")]
    assert walk(user="nobody") == walk(movie="nothing") == walk(user="u2", movie="nothing") == []


@pytest.mark.both_databases
def test_a_bad_request_in_a_shared_commit_harms_no_other(api):
    def post(index):
        body = [{"user": index, "movie": 1, "rating": 3}, {"user": index, "movie": 2, "rating": 3}]
        body[1]["rating"] = 99 if index % 3 == 0 else 4
        return api.post("/ratings", json=body).status_code

    with ThreadPoolExecutor(12) as pool:
        statuses = list(pool.map(post, range(60)))
    assert statuses == [422 if index % 3 == 0 else 201 for index in range(60)]
    assert api.read("/stats")["ratings"] == 80


@pytest.mark.both_databases
def test_ids_with_slashes_and_quotes_work_everywhere(api):
    for name in "a/b", "/", 'it\'s "x"', "50%+?#&=", "'; DROP TABLE users; --", "é🎬", " ":
        path = quote(name, safe="")
        api.rate((name, name, 5))
        assert api.put(f"/movies/{path}", json={"title": name}).status_code == 200
        assert api.read(f"/movies/{path}")["ratings"] == 1
        assert api.listed("/ratings", user=name) == [name]
        assert api.delete(f"/users/{path}").status_code == 204
        assert api.read("/stats")["ratings"] == 0


def test_ids_with_control_characters_or_lone_surrogates_are_refused(api):
    api.rate(("a", "a", 5))
    for in_url, in_json in ("a%00", r"a\u0000"), ("a%ED%A0%80", r"a\ud800"), ("a%0A", r"a\n"):
        body = f'{{"user": "{in_json}", "movie": 1, "rating": 1}}'
        assert api.post("/ratings", content=body).status_code == 422
        assert api.get(f"/ratings?user={in_url}").status_code == 422
        assert api.delete(f"/users/{in_url}").status_code == 422
        assert api.put(f"/movies/{in_url}", json={}).status_code == 422
    assert api.read("/stats")["ratings"] == 1
