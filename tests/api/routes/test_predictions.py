import pytest

from harness.servers import two_camps
from tests.api.problems import code

PAIR = b'{"user": 1, "movie": 1},'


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
