import threading

import pytest

from app.engine.data.movie_table import MovieTable
from app.errors import Conflict, InvalidRequest
from app.rules import MAX_ATTRIBUTES
from app.services import catalogue, catalogue_edits, feedback
from app.services.batch import Batch
from app.services.replica.follower import Replica
from harness.servers import two_camps


def put(api, movie, **change):
    return api.put(f"/movies/{movie}", json=change).raise_for_status().json()


def test_pages_hold_each_matching_movie_once_though_movies_come_and_go(api):
    for price, movie in enumerate(["é", "a b", "10", "9", "z", "B", "m"]):
        put(api, movie, title="Up", attributes={"price": price})
    first = api.read("/movies", filter="price != 2", limit=2)
    assert [item["movie"] for item in first["items"]] == ["9", "B"]
    api.delete("/movies/B")
    put(api, "m", attributes={"price": 2})
    rest = api.read("/movies", filter="price != 2", limit=3, cursor=first["next"])
    assert ([item["movie"] for item in rest["items"]], rest["next"]) == (["a b", "z", "é"], None)
    assert api.listed("/movies", q="up", filter="price > 3") == ["z"]
    assert api.listed("/movies", q="9", filter="price > 3") == []
    assert api.listed("/movies", filter="price > now", at=3) == ["z"]
    for wrong in {"filter": "cost > 1"}, {"cursor": "xy"}, {"q": "up", "cursor": first["next"]}:
        refused = api.get("/movies", params=wrong)
        assert refused.status_code == 422
        assert refused.json()["detail"].startswith([*wrong][-1])


def test_a_filter_that_must_read_many_movies_stays_off_the_event_loop(api, monkeypatch):
    rows = "".join(f"m{key},Up,{key},{key},{key}\n" for key in range(2_500))
    api.post("/import/movies", content="movie,title,price,stock,size\n" + rows).raise_for_status()
    values, threads = MovieTable.values, []

    def noting_the_thread(*arguments):
        threads.append(threading.current_thread().name)
        return values(*arguments)

    monkeypatch.setattr(MovieTable, "values", noting_the_thread)
    assert api.listed("/movies", filter="price < 1") == ["m0"]
    api.read("/popular", filter="stock > 0")
    api.read("/popular", boost="size > 0")
    put(api, "m1", attributes={"price": 0})
    assert api.listed("/movies", filter="price < 1") == ["m0", "m1"]
    assert [name.startswith("ThreadPool") for name in threads] == [True, True, True, False]


def test_attributes_are_listed_with_their_kinds_and_values(api):
    assert api.read("/attributes") == {"items": []}
    put(api, 1, attributes={"price": 5, "regions": ["DE", "DE", "AT"], "plot": "Long. " * 50})
    put(api, 2, attributes={"price": 2.5, "regions": ["DE"], "from": "2024-05-01"})
    put(api, 3, attributes={"price": "n/a"})
    found = {item.pop("name"): item for item in api.read("/attributes")["items"]}
    assert found["price"] == {
        "kind": "number",
        "movies": 3,
        "kinds": {"number": 2, "text": 1},
        "values": [{"value": 2.5, "movies": 1}, {"value": 5, "movies": 1}],
        "min": 2.5,
        "max": 5,
    }
    assert found["regions"]["values"] == [
        {"value": "DE", "movies": 2},
        {"value": "AT", "movies": 1},
    ]
    assert (found["from"]["kind"], found["plot"]["values"]) == ("date", [])
    put(api, 1, attributes={"price": 9, "plot": None})
    assert [item["max"] for item in api.read("/attributes")["items"]] == ["2024-05-01", 9, None]


@pytest.mark.both_databases
def test_a_deleted_movie_is_nowhere_and_its_id_starts_afresh(api, store):
    api.rate(*two_camps())
    api.act(("u0", "last", "view"), ("u1", "last", "purchase"), ("u1", "m3", "play"))
    api.rate(("u2", "last", 5))
    put(api, "last", title="Gone")
    api.retrain()
    elsewhere = Replica(store)  # as another process, which has not heard of the deletion yet
    old_key = elsewhere.snapshot.movie_key("last")
    for movie in "last", "last", "m3":
        assert api.delete(f"/movies/{movie}").status_code == 204

    assert api.get("/movies/last").status_code == api.get("/similar?movie=m3").status_code == 404
    assert api.listed("/movies", q="gone") == []
    lists = "/popular?n=99", "/similar?movie=m1&n=99", "/recommend?user=u0&n=99&explain=true"
    exports = (f"/export/{kind}?format=jsonl" for kind in ("ratings", "events", "movies"))
    for path in *lists, *exports:
        text = api.get(path).raise_for_status().text
        assert '"last"' not in text
        assert '"m3"' not in text
    kept = sum(rating["movie"] != "m3" for rating in two_camps())
    restarted = Replica(store).snapshot
    assert (restarted.state.ratings, restarted.state.events) == (kept, 0)
    assert not restarted.catalogue.visible[old_key]

    feedback.store_batches(elsewhere, [Batch.of([{"user": "u9", "movie": "last", "rating": 4}])])
    assert elsewhere.snapshot.movie_key("last") > old_key
    entry = catalogue.get_movie(elsewhere.snapshot, "last")
    assert (entry["title"], entry["ratings"], entry["events"]) == (None, 1, 0)
    assert api.retrain()["status"] == "succeeded"


def test_edits_that_share_a_commit_are_made_in_turn_and_refused_alone(store):
    replica = Replica(store)
    changes = [
        ("7", {"title": "Up", "attributes": {"price": 1}}),
        ("007", {"title": "Dr. No", "attributes": {"price": 2}}),
        ("8", {"attributes": {str(n): n for n in range(MAX_ATTRIBUTES + 1)}}),
        ("7", {"attributes": {"stock": 3}}),
        ("9", {}),
    ]
    requests = [[catalogue_edits.edit_of(*change)] for change in changes]
    first, clash, too_many, second, _ = catalogue_edits.store_edits(replica, requests)
    assert (type(clash), type(too_many)) == (Conflict, InvalidRequest)
    assert (first["attributes"], second["attributes"]) == ({"price": 1}, {"price": 1, "stock": 3})
    assert [(movie.key, movie.id) for movie in replica.snapshot.catalogue] == [(0, "7"), (1, "9")]


def test_a_genre_that_no_movie_has_is_explained(api, store):
    put(api, 1, genres=["Comedy", "Drama"])
    asked = ["comedy", "Comdy", "Comedy,Drama", "Western"]
    assert catalogue.genre_notes(Replica(store).snapshot, asked) == [
        'No movie has the genre "Comdy". Did you mean "Comedy"?',
        'No movie has the genre "Comedy,Drama". For several, repeat the option:'
        " genre=Comedy&genre=Drama.",
        'No movie has the genre "Western".',
    ]


def test_an_id_is_checked_alike_when_put_and_when_read(api):
    for path in "/movies/%ff", "/movies/a%0A", "/movies/", f"/movies/{'x' * 129}":
        written, read = api.put(path, json={}), api.get(path)
        assert (written.status_code, written.json()["detail"]) == (422, read.json()["detail"])
    assert put(api, "a/b%20c")["movie"] == "a/b c"
    assert api.head("/movies").status_code == api.head("/movies/a/b%20c").status_code == 200
    assert api.post("/ratings", json=[]).json() == {"stored": 0, "superseded": 0}
