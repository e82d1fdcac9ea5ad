"""One service, on PostgreSQL with `--long`. Each test keeps to placements of its own."""

import threading
import time

import numpy as np
import pytest
from sqlalchemy import Engine, event

from app.settings import Settings
from harness.servers import Api, two_camps

PERSONAL_OR_NOT = {"personal": {}, "plain": {"baseline": True}}
USERS = [f"u{number}" for number in range(40)]


@pytest.fixture(scope="module")
def site(request, tmp_path_factory, long):
    url = request.getfixturevalue("postgres").new_database() if long else None
    with Api(Settings(data_dir=tmp_path_factory.mktemp("site"), database_url=url)) as api:
        lines = [f"m{key},Film {key} ({1980 + key})\n" for key in range(40)]
        api.post("/import/movies", content="movie,title\n" + "".join(lines))
        api.rate(*two_camps())
        assert api.retrain(factors=2, epochs=20)["status"] == "succeeded"
        yield api


def start(site, name, variants=PERSONAL_OR_NOT, status=200, **plan):
    plan = {"placement": name, "variants": variants} | plan
    response = site.put(f"/experiments/{name}", json=plan)
    assert response.status_code == status, response.text
    return response.json()


def variant_of(site, user, experiment):
    found = site.get(f"/users/{user}").json().get("experiments", [])
    return next((each["variant"] for each in found if each["experiment"] == experiment), None)


def test_a_share_is_of_lists_however_many_events_name_them(site):
    answers = [site.read("/recommend", user=user, n=2, placement="shares") for user in USERS[:4]]
    first, second, third, _ = (answer["list"] for answer in answers)
    views = [
        {"user": "viewer", "movie": f"m{n}", "type": "view", "timestamp": 5, "list": first}
        for n in range(9)
    ]
    undated = {"user": "viewer", "movie": "m1", "list": first}
    for body in (
        *(views, views),
        views[0] | {"list": third},  # a repeat, though it names another list
        *[undated | {"type": "purchase"}] * 2,
        undated | {"type": "dismiss", "list": third},
    ):
        assert site.post("/events", json=body).status_code == 201
    site.rate({"user": "viewer", "movie": "m2", "rating": 4, "list": second})

    found = site.read("/performance", placement="shares", days=2)
    total, movies = found["total"], {item["movie"] for one in answers for item in one["items"]}
    shares = {"any": 0.5, "view": 0.25, "purchase": 0.25, "dismiss": 0.25, "rating": 0.25}
    assert total["shares"] == shares | {"save": 0, "play": 0, "like": 0}
    assert (total["lists"], total["movies"]) == (4, len(movies))
    assert total["coverage"] == len(movies) / 40
    assert sum(day["lists"] for day in found["by_day"]) == 4
    assert [(each["model"], each["lists"]) for each in found["by_model"]] == [(1, 4)]


def test_every_list_has_an_id_and_counts_under_its_call_unless_it_has_a_placement(site):
    visitor = {"ratings": [{"movie": "m1", "rating": 5}]}
    calls = {
        "recommend": [{"user": "u1"}, visitor, {"users": ["u1", "u2"]}],
        "similar": [{"movie": "m1"}],
        "popular": [{}],
        "onboarding": [{}],
    }
    before, ids = site.read("/performance")["total"]["lists"], []
    for name, bodies in calls.items():
        ids.append(site.read(f"/{name}", **bodies[0])["list"])
        assert site.read("/performance", placement=name)["total"]["lists"] == 1
        for body in bodies:
            ids.append(site.post(f"/{name}", json=body | {"placement": "every"}).json()["list"])
    assert site.get("/recommend?user=nobody&placement=every").status_code == 404
    assert site.get("/popular?placement=two words").status_code == 422
    assert site.read("/performance", placement="every")["total"]["lists"] == 6
    assert site.read("/performance")["total"]["lists"] - before == len(set(ids)) == 10


def test_a_list_under_an_experiment_touches_no_database(site):
    start(site, "memory")
    threads = set()

    def note(*_):
        threads.add(threading.current_thread())

    event.listen(Engine, "begin", note)
    try:
        site.read("/recommend", user="u1", placement="memory")
        assert site.read("/experiments/memory")["users"] == 1
    finally:
        event.remove(Engine, "begin", note)
    assert threads
    assert site._thread not in threads


def test_the_longest_list_id_can_be_sent_back(site):
    start(site, "x" * 40)
    answer = site.read("/recommend", user="u1", placement="x" * 40)
    site.rate({"user": "viewer", "movie": "m3", "rating": 4, "list": answer["list"]})
    assert site.read("/performance", placement="x" * 40)["total"]["shares"]["rating"] == 1


def test_the_live_error_is_that_of_the_prediction_just_before_each_new_rating(site):
    def sums():
        error = site.read("/performance")["total"]["error"] or {"ratings": 0, "rmse": 0}
        return np.array([error["ratings"], error["ratings"] * error["rmse"] ** 2])

    site.rate(("critic", "m0", 5))
    before, squares = sums(), 0
    for movie, rating in ("m1", 1), ("m2", 5), ("m3", 4):
        squares += (site.read("/predict", user="critic", movie=movie)["rating"] - rating) ** 2
        site.rate(("critic", movie, rating))
    site.rate(("critic", "m3", 1), ("newcomer", "m1", 3), ("critic", "m39", 3))
    site.act(("critic", "m4", "view"))
    site.post("/import/ratings", content="user,movie,rating\ncritic,m5,1\n").raise_for_status()
    assert sums() - before == pytest.approx([3, squares], rel=0.01)
    model = site.read("/models/1")
    promised = (model["replay_errors"] or model)["rmse"]
    assert site.read("/performance")["total"]["error"]["promised_rmse"] == pytest.approx(promised)


def test_an_experiment_counts_all_that_users_do_once_they_are_shown_a_variant(site):
    start(site, "lift", goal="purchase")
    users, now = [f"buyer{number}" for number in range(160)], int(time.time())
    site.act(*((user, "m1", "purchase", now - 60, 50) for user in users))
    variants = {u: site.read("/recommend", user=u, placement="lift")["variant"] for u in users}
    assert variant_of(site, users[0], "lift") == variants[users[0]]
    [plain, personal] = site.read("/experiments/lift")["results"]
    assert (plain["comparison"], personal["comparison"]["verdict"]) == (None, "too_early")
    assert plain["users"] + personal["users"] == plain["lists"] + personal["lists"] == 160

    bought = {user: {"plain": 2, "personal": 3}[variant] for user, variant in variants.items()}
    site.act(*((user, "m2", "purchase", None, count) for user, count in bought.items()))
    site.act(*((user, "m3", "view") for user in users), ("outsider", "m2", "purchase"))
    site.rate((users[0], "m4", 5))
    [plain, personal] = site.read("/experiments/lift")["results"]
    assert (plain["actions"], personal["actions"]) == (2 * plain["users"], 3 * personal["users"])
    comparison = personal["comparison"]
    assert comparison["low"] < comparison["lift"] == 0.5 < comparison["high"]
    assert comparison["summary"].startswith("“personal” is better than “plain”")
    everything = site.read("/experiments/lift", goal="any")["results"]
    assert sum(each["actions"] for each in everything) == sum(bought.values()) + 160 + 1


def test_the_baseline_is_impersonal_but_leaves_out_what_the_user_has_had(site):
    start(site, "base")
    liked_now = site.listed(user="nobody", fallback=True, n=40)
    for user in USERS[:30]:
        answer = site.read("/recommend", user=user, n=3, placement="base")
        shown = [item["movie"] for item in answer["items"]]
        if answer["variant"] == "plain":
            allowed = site.listed(user=user, n=40)
            assert shown == [movie for movie in liked_now if movie in allowed][:3]
        else:
            assert shown == site.listed(user=user, n=3)
    assert all(each["users"] for each in site.read("/experiments/base")["results"])
    assert site.listed("/popular", baseline=True) == liked_now[:10]
    assert site.listed("/similar", movie=liked_now[0], baseline=True) == liked_now[1:11]
    for number in range(20):
        assert site.get(f"/recommend?user=cold{number}&placement=base").status_code == 404


def test_a_variant_never_loosens_the_request(site):
    old = {"filter": "year < 1990 or year > 2100", "exclude": ["m6"]}
    start(site, "narrow", {"old": old, "also-old": old})
    asked = {"placement": "narrow", "filter": "year >= 1985 or year < 0", "exclude": "m7"}
    for path, own in ("/popular", {}), ("/similar", {"movie": "m0"}), ("/recommend", {}):
        shown = site.listed(path, user="viewer0", fallback=True, **asked, **own)
        assert set(shown) == {"m5", "m8", "m9"}
    assert (
        site.get(
            "/recommend", params=asked | {"user": "u1", "filter": "year > 0) or (year > 1"}
        ).status_code
        == 422
    )


def test_a_variant_that_cannot_work_is_refused_and_one_that_stops_working_is_passed_over(site):
    variants = {"a": {"filter": "stock > 0"}, "b": {"boost": "stock > 0"}}
    assert "variants.a.filter" in start(site, "stock", variants, status=422)["detail"]
    long = " and ".join(f"year != {year}" for year in range(60))  # two of these pass the limit
    start(site, "stock", {name: {"filter": long} for name in "ab"})
    answer = site.read("/recommend", user="u1", placement="stock", filter=long)
    assert answer["items"] == site.read("/recommend", user="u1", filter=long)["items"]
    assert f"variant {answer['variant']} of the experiment stock fails" in answer["notes"][0]


def test_variants_that_differ_in_fallback_count_the_same_users(site):
    start(site, "cold", {"strict": {}, "lenient": {"fallback": True}})
    answered = sum(site.get(f"/recommend?user=c{n}&placement=cold").is_success for n in range(30))
    strict, lenient = site.read("/experiments/cold")["results"]
    assert (strict["users"], lenient["users"]) == (30 - answered, answered)


def test_visitors_and_groups_stay_outside_an_experiment(site):
    start(site, "outside", {"a": {"n": 1}, "b": {"n": 2}})
    for who in {"users": ["u1", "u2"]}, {"ratings": [{"movie": "m1", "rating": 5}]}:
        inside = site.post("/recommend", json=who | {"placement": "outside"}).json()
        assert inside["items"] == site.post("/recommend", json=who).json()["items"]
    assert len(site.listed("/popular", placement="outside")) == 10
    assert site.read("/experiments/outside")["users"] == 0


def test_a_running_experiment_is_neither_changed_nor_doubled(site):
    start(site, "life", {"a": {}, "b": {}})
    variants = {"one": {"n": 1}, "two": {"n": 2}}
    started = start(site, "life", variants)  # which loses nothing, as nobody has been shown it
    assert len(site.listed(user="u1", placement="life")) <= 2
    assert start(site, "life", variants) == started | {"users": 1}
    start(site, "life", status=409)
    start(site, "rival", status=409, placement="life")

    stopped = site.patch("/experiments/life", json={"status": "stopped"}).json()
    assert stopped in site.read("/experiments")["items"]
    assert site.listed(user="u2", placement="life") == site.listed(user="u2")
    site.act(("u1", "m1", "view", stopped["counts_until"] + 5))
    one, two = site.read("/experiments/life")["results"]
    assert (one["users"] + two["users"], one["actions"] + two["actions"]) == (1, 0)
    assert two["comparison"]["verdict"] == "inconclusive"

    start(site, "rival", placement="life")
    assert site.delete("/experiments/life").status_code == 204
    assert (site.get("/experiments/life").status_code, variant_of(site, "u1", "life")) == (
        404,
        None,
    )
