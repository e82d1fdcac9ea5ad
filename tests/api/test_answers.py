import pytest

from app.api.problems import status_of
from app.services.replica.snapshot import LogPruned
from harness.servers import two_camps

PAIR = b'{"user": 1, "movie": 1},'


def code(response):
    assert response.headers["content-type"] == "application/problem+json"
    return response.status_code, response.json()["code"]


def test_a_prediction_follows_the_users_taste(trained):
    liked = trained.read("/predict", user="u0", movie="m2")
    assert liked.keys() == {"user", "movie", "title", "rating", "std", "source", "model"}
    assert (liked["title"], liked["source"], liked["model"]) == ("Film 2 (2001)", "model", 1)
    assert liked["rating"] > 4 > 2 > trained.read("/predict", user="u0", movie="m3")["rating"]


@pytest.mark.parametrize(
    ("user", "movie", "expected", "source"),
    [
        ("nobody", "m1", "unknown_user", "popular"),
        ("nobody", "nothing", "unknown_user", "popular"),
        ("u0", "m31", "unknown_movie", "content"),
    ],
)
def test_a_cold_start_is_404_unless_a_fallback_is_asked_for(trained, user, movie, expected, source):
    assert code(trained.get("/predict", params={"user": user, "movie": movie})) == (404, expected)
    assert trained.read("/predict", user=user, movie=movie, fallback=True)["source"] == source


def test_a_batch_keeps_its_order_and_a_cold_pair_fails_no_other(trained):
    pairs = [{"user": u, "movie": m} for u, m in [("u1", "m1"), (8, "m1"), ("u1", "x")]]
    assert trained.post("/predict", json={"pairs": pairs}).json()["items"] == [
        trained.read("/predict", user="u1", movie="m1"),
        {"user": "8", "movie": "m1", "code": "unknown_user"},
        {"user": "u1", "movie": "x", "code": "unknown_movie"},
    ]


def test_a_list_has_every_unrated_movie_with_the_rating_that_predict_gives(trained):
    items = trained.read("/recommend", user="u0", n=100)["items"]
    rated = trained.listed("/ratings", user="u0")
    assert sorted([item["movie"] for item in items] + rated) == sorted(f"m{k}" for k in range(30))
    for item in items:
        assert item["rating"] == trained.read("/predict", user="u0", movie=item["movie"])["rating"]


def test_list_options_reach_the_list(trained):
    whole = trained.listed(user="u0", n=100)
    assert trained.listed(user="u0", n=3, offset=2) == whole[2:5]
    assert trained.listed(user="u0", n=100, exclude=[*whole[:2], "nothing"]) == whole[2:]
    odd = [movie for movie in whole if int(movie[1:]) % 2]
    assert trained.listed(user="u0", n=100, genre=["oDD", "Western"]) == odd
    ratings = [i["rating"] for i in trained.read("/recommend", user="u0", sort="rating")["items"]]
    assert ratings == sorted(ratings, reverse=True)


def test_a_visitor_gets_a_list_with_reasons_and_is_not_stored(trained):
    before = trained.read("/stats")["ratings"]
    ratings = [{"movie": f"m{key}", "rating": 5 if key % 2 else 1} for key in range(6)]
    answer = trained.post("/recommend?n=3", json={"ratings": ratings, "explain": True}).json()
    assert (answer["user"], answer["source"]) == (None, "fold_in")
    assert [item["genres"] for item in answer["items"]] == [["Odd"]] * 3
    assert answer["items"][0]["because"][0]["rating"] == 5
    assert trained.read("/stats")["ratings"] == before


def test_a_shortlist_is_ranked_as_the_whole_list_is(trained):
    whole = trained.listed(user="u0", n=100)
    body = {"user": "u0", "candidates": [whole[4], "nothing", whole[1]]}
    items = trained.post("/recommend", json=body).json()["items"]
    assert [item["movie"] for item in items] == [whole[1], whole[4]]


def test_similar_and_popular(trained):
    similar = trained.read("/similar", movie="m1", n=5)["items"]
    assert [item["genres"] for item in similar] == [["Odd"]] * 5
    assert code(trained.get("/similar?movie=m31")) == (404, "unknown_movie")
    assert trained.read("/similar", movie="m31", fallback=True)["source"] == "content"
    assert trained.listed(user="nobody", fallback=True) == trained.listed("/popular")
    assert trained.listed("/popular", days=1) == trained.listed("/popular")


def test_before_the_first_model_known_ids_get_503_and_others_404(api):
    assert code(api.get("/predict?user=1&movie=1")) == (404, "unknown_user")
    assert code(api.post("/retrain")) == (409, "no_ratings")
    assert api.listed("/popular") == []
    api.rate((1, 1, 5), (1, 2, 3), (2, 1, 4))
    for path in "/predict?user=1&movie=1", "/recommend?user=2", "/popular", "/ready":
        assert code(api.get(path)) == (503, "no_model")
        assert api.get(path).headers["retry-after"]
    assert code(api.get("/predict?user=1&movie=9&fallback=true")) == (404, "unknown_movie")
    assert api.retrain()["status"] == "succeeded"
    assert api.listed(user=2) == ["2"]
    assert 3 <= api.read("/predict", user=2, movie="002")["rating"] <= 5


def test_each_write_shows_in_the_very_next_answer(api):
    api.rate(*two_camps())
    api.retrain()
    first, second = api.listed(user="u0", n=2)
    api.rate(("u0", first, 5))
    assert first not in api.listed(user="u0")
    api.delete("/ratings", params={"user": "u0", "movie": first})
    assert api.listed(user="u0", n=2) == [first, second]

    api.rate(("new", "m1", 5), ("new", "m2", 1), ("u1", "debut", 5))
    assert api.read("/predict", user="new", movie="m3")["source"] == "fold_in"
    assert api.read("/predict", user="u3", movie="debut")["source"] == "fold_in"
    api.retrain()
    assert api.read("/predict", user="new", movie="debut")["source"] == "model"


def test_a_rollback_undoes_neither_hiding_nor_deletion(api):
    api.rate(*two_camps())
    old = api.retrain()["model"]
    best = api.listed(user="u0")[0]
    api.put(f"/movies/{best}", json={"hidden": True})
    assert api.delete("/users/u1").status_code == 204
    api.retrain()
    assert api.post(f"/models/{old}/activate").json()["active"]
    assert api.read("/predict", user="u0", movie=best)["model"] == old
    assert best not in api.listed(user="u0", n=100)
    assert code(api.get("/recommend?user=u1")) == (404, "unknown_user")

    api.rate(("u1", "m2", 5), ("stranger", "m2", 5))
    assert api.listed(user="u1") == api.listed(user="stranger")


@pytest.mark.parametrize(
    ("body", "start"),
    [
        (b'{"pairs": [{"user": 1, "movie": 1}, {"user": 1.5, "movie": 1}]}', "pairs.1.user: "),
        (b'{"pairs": [{"user": true, "movie": 1}]}', "pairs.0.user: "),
        (b'{"pairs": [{"user": 1, "movie": 1}, {"user": 1, "movie": "a\\n"}]}', "pairs.1.movie: "),
        (b'{"pairs": [%s{"user": "", "movie": 1}]}' % (PAIR * 1_500), "pairs.1500.user: "),
        (b'{"pairs": [{"user": %s, "movie": 1}]}' % (b"9" * 129), "pairs.0.user: "),
        (b'{"pairs": [{"user": %s, "movie": 1}]}' % (b"9" * 9_000), "pairs.0.user: "),
        (b'{"pairs": [{"user": 1}]}', "pairs.0: "),
        (b'{"pairs": [{"user": 1, "movie": 1, "rating": 5}]}', "pairs.0: "),
        (b'{"pairs": [%s]}' % (PAIR * 10_001)[:-1], "pairs: "),
        (b'{"pairs": %s' % (b"[" * 100_000), "pairs.0: "),
        (b'{"pairs": [], "fallback": "yes"}', "fallback: "),
        (b'{"pairs": [{"user": "\xff", "movie": 1}]}', "body: "),
        (b'{"pairs": [{"user": "\\ud800", "movie": 1}]}', "body: "),
        (b"", "body: "),
    ],
    ids=lambda value: ascii(value[:50]),
)
def test_a_bad_batch_is_refused_with_the_place_of_its_fault(trained, body, start):
    response = trained.post("/predict", content=body)
    assert code(response) == (422, "invalid_request")
    assert response.json()["detail"].startswith(start)


def test_a_long_batch_equals_single_calls(trained):
    pairs = [{"user": f"u{k % 7}", "movie": f"m{k % 33}"} for k in range(2_500)]
    items = trained.post("/predict", json={"pairs": pairs, "fallback": True}).json()["items"]
    assert len(items) == len(pairs)
    for at in range(0, len(pairs), 111):
        assert items[at] == trained.read("/predict", **pairs[at], fallback=True)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/predict?fallback=true", {"pairs": [], "fallback": False}),
        ("/recommend?exclude=m1", {"user": "u0", "exclude": ["m2"]}),
    ],
)
def test_an_option_cannot_differ_between_query_and_body(trained, path, body):
    assert "not both" in trained.post(path, json=body).json()["detail"]
    assert trained.post(path, json=dict([next(iter(body.items()))])).is_success


def test_an_unknown_parameter_is_answered_with_those_that_exist(trained):
    assert "limit, cursor" in trained.get("/ratings?offset=10").json()["detail"]


def test_a_process_that_has_fallen_behind_asks_for_a_retry():
    assert status_of(LogPruned()) == 503
