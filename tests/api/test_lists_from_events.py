"""What events do to lists, in a store that has no ratings."""

import pytest

from app.settings import Settings
from harness.servers import Api, two_camps

AT = 2_000
PURCHASES = [
    (each["user"], each["movie"], "purchase", 1_000) for each in two_camps() if each["rating"] > 3
]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Even users buy even movies, and odd users odd ones. Each test brings its own new user."""
    with Api(Settings(data_dir=tmp_path_factory.mktemp("shop"))) as api:
        api.act(*PURCHASES)
        assert api.retrain()["status"] == "succeeded"
        yield api


def code(response):
    return response.status_code, response.json()["code"]


def parities(movies):
    return {int(movie[1:]) % 2 for movie in movies}


def test_every_list_is_served_with_no_rating_and_predictions_say_why_not(shop):
    for call in (
        "/recommend?user=u0",
        "/recommend?user=x&fallback=1",
        "/similar?movie=m1",
        "/popular",
    ):
        assert [item["rating"] for item in shop.get(call).json()["items"]] == [None] * 10
    assert parities(shop.listed("/similar", movie="m1")) == {1}
    for refused in (
        shop.get("/predict?user=u0&movie=m1"),
        shop.post("/predict", json={"pairs": [{"user": "u0", "movie": "m1"}]}),
        shop.get("/recommend?user=u0&sort=rating"),
    ):
        assert code(refused) == (409, "no_ratings")
    assert code(shop.get("/recommend?user=nobody")) == (404, "unknown_user")
    assert shop.get("/ready").status_code == shop.get("/metrics").status_code == 200


def test_only_views_stay_listed_and_repeat_lets_in_all_but_dismissals(shop):
    types = "view", "save", "play", "purchase", "like", "dismiss"
    shop.act(*[("each", f"m{at}", type, 1_500) for at, type in enumerate(types)])
    shop.act(("each", "m5", "purchase", 1_600))
    own = {f"m{at}" for at in range(6)}
    assert own & {*shop.listed(user="each", n=99)} == {"m0"}
    assert own & {*shop.listed(user="each", n=99, repeat=True)} == own - {"m5"}


def test_a_visitors_events_give_the_list_of_a_user_who_has_them(shop):
    events = [{"movie": f"m{key}", "type": "play", "timestamp": 1_500} for key in (1, 3, 5)]
    before, options = shop.read("/stats")["events"], {"n": 5, "explain": True, "at": AT}
    items = shop.post("/recommend", json={"events": events, **options}).json()["items"]
    assert shop.read("/stats")["events"] == before
    assert parities(item["movie"] for item in items) == {1}
    assert items[0]["because"][0].items() >= {"type": "play", "rating": None}.items()
    shop.post("/events", json=[{"user": "visitor", **event} for event in events])
    stored = shop.read("/recommend", user="visitor", **options)["items"]
    assert parities(item["movie"] for item in stored) == {1}
    assert shop.post("/recommend", json={"events": events, **options}).json()["items"] == stored


def test_a_dismissal_pushes_its_kind_down(shop):
    shop.act(*[("picky", f"m{key}", "play", 1_500) for key in (0, 1)])
    for parity in 0, 1:
        shop.act(*[("picky", f"m{key + parity}", "dismiss", 1_600) for key in (2, 4, 6)])
        assert parities(shop.listed(user="picky", n=5, at=AT)) == {1 - parity}
        shop.delete("/events?user=picky&type=dismiss")


def test_a_thousand_views_by_one_user_count_for_little_more_than_ten(shop):
    shop.act(("fan", "ten", "view", 1_500, 10), ("fan", "thousand", "view", 1_500, 1_000))
    scores = {item["movie"]: item["score"] for item in shop.read("/popular", n=99)["items"]}
    assert 0 < scores["ten"] <= scores["thousand"] <= min(2 * scores["ten"], scores["m0"])


def test_the_first_rating_starts_a_retrain_that_can_predict(api):
    api.act(*PURCHASES)
    api.worker.step()
    api.rate(("u0", "m0", 4))
    api.outcome(1)
    assert code(api.get("/predict?user=u1&movie=m1")) == (503, "no_model")
    api.worker.step()
    assert api.read("/jobs/2")["status"] == "succeeded"
    assert api.read("/predict", user="u1", movie="m1")["rating"] == pytest.approx(4, abs=1)
