import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.settings import Settings
from harness.load import all_events
from harness.servers import Api, eventually


def rows(items):
    return [tuple(item.values()) for item in items]


def test_an_event_that_is_sent_again_stores_nothing_new(api):
    play = {"user": 8, "movie": "007", "type": "play", "timestamp": 100, "list": "home-1"}
    assert api.post("/events", json=play).json() == {"stored": 1, "repeated": 0}
    again = api.act(("8", 7, "play", 100), (8, 7, "play", 101, 3), (8, 7, "view", 100))
    assert again == {"stored": 2, "repeated": 1}
    assert api.act() == {"stored": 0, "repeated": 0}
    assert api.read("/events", type="play") == {
        "items": [
            {"user": "8", "movie": "007", "type": "play", "timestamp": 100, "count": 1},
            {"user": "8", "movie": "007", "type": "play", "timestamp": 101, "count": 3},
        ],
        "next": None,
    }


@pytest.mark.both_databases
def test_every_event_with_no_timestamp_counts_and_none_changes_a_rating(api):
    api.rate(("a", "m", 4, 100))
    with ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(lambda _: api.act(("a", "m", "view")), range(40)))
    assert receipts == [{"stored": 1, "repeated": 0}] * 40
    held = api.read("/users/a")
    assert sum(event["count"] for event in held["events"]) == 40
    assert abs(held["events"][0]["timestamp"] - time.time()) < 600
    assert rows(held["ratings"]) == [("a", "m", 4, 100)]


def test_ratings_and_events_share_commits_and_each_gets_its_own_receipt(api):
    def post(index):
        if index % 3 == 0:
            return api.rate((index, 1, 3, 9), (index, 1, 4, 8))
        late = 2**40 if index % 3 == 1 else 9
        body = [{"user": index, "movie": 1, "type": "like", "timestamp": at} for at in (8, late)]
        return api.post("/events", json=body).json().get("stored")

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(post, range(60))) == [{"stored": 1, "superseded": 1}, None, 2] * 20
    stats = api.read("/stats")
    assert [stats[name] for name in ("ratings", "events", "users", "movies")] == [20, 40, 40, 1]
    assert "matinee_events 40" in api.get("/metrics").text


@pytest.mark.both_databases
def test_pages_join_up_under_each_filter_and_deletions_take_only_what_they_name(api):
    held = {
        (f"u{user}", f"m{movie}", type, at, 1)
        for user in range(4)
        for movie in range(2)
        for type in ("view", "dismiss")
        for at in range(3)
    }
    api.act(*held)
    api.rate(("u1", "m1", 3))

    def walk(**filters):
        page = api.read("/events", limit=3 if "type" in filters else 4, **filters)
        rest = walk(**filters | {"cursor": page["next"]}) if page["next"] else []
        return rows(page["items"]) + rest

    def matching(filters):
        return sorted(event for event in held if set(filters.values()) <= set(event))

    user, movie, type = {"user": "u1"}, {"movie": "m1"}, {"type": "dismiss"}
    for filters in {}, user, movie, type, user | movie, user | type, movie | type:
        assert sorted(walk(**filters)) == matching(filters)
    assert walk(user="nobody") == walk(movie="nothing") == walk(user="u1", movie="nothing") == []
    for filters in user | {"movie": "x"}, user | movie | type, user | type, user | movie, user:
        assert api.delete("/events", params=filters).status_code == 204
        held -= set(matching(filters))
        assert sorted(walk()) == sorted(held)
        assert sorted(walk(**movie)) == matching(movie)
    assert api.listed("/ratings") == api.listed("/ratings", movie="m1") == ["m1"]


@pytest.mark.parametrize(
    "text", ["2020-09-13T12:26:40Z", "2020-09-13T14:26:40.999+02:00", "2020-09-13 12:26:40"]
)
def test_a_timestamp_can_be_iso_8601(tmp_path, text):
    with Api(Settings(data_dir=tmp_path)) as api:
        api.rate(("a", "m", 4, text))
        api.act(("a", "m", "play", text))
        held = api.read("/users/a")
    assert held["ratings"][0]["timestamp"] == held["events"][0]["timestamp"] == 1_600_000_000


@pytest.mark.parametrize(
    "wrong",
    [
        *({"type": word} for word in ("rating", "click", 1, None)),
        *({"count": count} for count in (0, 1.5, "2", True, 1_000_001)),
        *({"timestamp": at} for at in (-1, "1969-12-31", "2020-13-01", "2999-01-01", "17", 1.5)),
        {"list": "x" * 129},
        {"rating": 4},
    ],
    ids=lambda wrong: str(wrong)[:30],
)
def test_a_bad_event_is_named_and_its_array_stores_nothing(trained, wrong):
    good = {"user": 1, "movie": 1, "type": "view"}
    response = trained.post("/events", json=[good, good | wrong])
    assert response.status_code == 422
    assert response.json()["detail"].startswith(f"1.{next(iter(wrong))}: ")
    assert trained.read("/stats")["changes_since_model"] == 0


@pytest.mark.both_databases
def test_a_merge_keeps_the_newer_rating_and_every_event_and_is_safe_to_repeat(api):
    api.rate(("a/merge", "x", 1, 20), ("a/merge", "y", 1, 10), ("7", "x", 5, 10), ("7", "y", 5, 20))
    api.act(("a/merge", "x", "view", 5, 2), ("a/merge", "z", "dismiss", 5), ("7", "x", "view", 5))
    for moved in 2, 0:
        receipt = api.post("/users/a%2Fmerge/merge", json={"into": 7}).json()
        assert receipt == {"user": "7", "ratings": moved, "events": moved}
        held = api.read("/users/7")
        assert rows(held["ratings"]) == [("7", "x", 1, 20), ("7", "y", 5, 20)]
        assert rows(held["events"]) == [("7", "x", "view", 5, 2), ("7", "z", "dismiss", 5, 1)]
    assert api.get("/users/a%2Fmerge").json()["code"] == "unknown_user"
    assert api.post("/users/7/merge", json={"into": "7"}).status_code == 422
    assert api.post("/users/7/merge", json={"into": "new"}).json()["events"] == 2
    stats = api.read("/stats")
    assert [stats[name] for name in ("ratings", "events", "users")] == [2, 2, 1]


def test_events_are_erased_with_their_user_in_every_process(api, settings):
    with Api(settings) as other:
        api.act(("a", "m", "purchase", 5), ("b", "m", "view", 5))
        eventually(lambda: other.read("/stats")["events"] == 2)
        assert api.delete("/users/a").status_code == 204
        eventually(lambda: other.read("/stats")["events"] == 1)
        assert other.get("/users/a").status_code == 404
        assert all_events(other) == ["b,m,view,5,1"]


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_an_export_is_imported_whole_into_another_store(api, tmp_path, format):
    types = "view", "save", "play", "purchase", "like", "dismiss"
    api.act(*[("=1+1", "007", type, 30_000 + at, 10**at) for at, type in enumerate(types)])
    api.act(("10.0", 'a,"b"', "view", 0, 1_000_000))
    file = api.get("/export/events", params={"format": format}).content
    with Api(Settings(data_dir=tmp_path / "other")) as other:
        for stored in 7, 0:
            summary = other.post("/import/events", content=file).json()
            assert (summary["stored"], summary["repeated"]) == (stored, 7 - stored)
        assert other.read("/events") == api.read("/events")
        assert other.read("/stats")["max_rating"] == 10


def test_a_file_with_no_times_counts_repeated_rows_but_not_a_second_import(api):
    def load(text, **options):
        return api.post("/import/events", params=options, content="user,item\n" + text).json()

    assert "name that with `type`" in load("a,m\n")["detail"]
    assert load("a,m\na,m\nb,m\n", type="play", dry_run=True)["types"] == {"play": 3}
    assert load("a,m\na,m\nb,m\n", type="play")["stored"] == 3
    assert load("a,m\na,m\nb,m\n", type="play")["stored"] == 0
    assert load("a,m\na,m\nb,m\na,m\n", type="play")["stored"] == 1
    assert sum(event["count"] for event in api.read("/users/a")["events"]) == 3
