"""Filters, boosts and the other options of every list, as a caller meets them."""

import io

import pandas as pd
import pytest

from app.services.list_export import export_recommendations
from app.services.list_schemas import ListOptions, RecommendOptions
from app.services.recommendations import popular
from app.services.replica.follower import Replica
from app.settings import Settings
from harness.servers import Api, as_csv, two_camps

LISTS = {
    "/recommend": {"user": "u0"},
    "/similar": {"movie": "m0"},
    "/popular": {},
    "/onboarding": {},
}
AT = 1_900_000_000


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Each movie's price is its number. One more, `new`, has no feedback."""
    with Api(Settings(data_dir=tmp_path_factory.mktemp("shop"))) as api:
        api.post("/import/ratings", content=as_csv(two_camps())).raise_for_status()
        for entry in api.read("/movies", limit=100)["items"]:
            price = int(entry["movie"][1:])
            attributes = {"price": price, "regions": ["DE", "FR"][: 1 + price % 2]}
            change = {"genres": ["Comedy"], "attributes": attributes}
            api.put(f"/movies/{entry['movie']}", json=change).raise_for_status()
        api.put("/movies/new", json={"attributes": {"price": 99}}).raise_for_status()
        api.retrain()
        yield api


def ids(answer):
    return [item["movie"] for item in answer["items"]]


@pytest.mark.parametrize("path", LISTS)
def test_every_list_takes_every_option_in_both_forms(shop, path):
    options = LISTS[path] | {"user": "u0", "n": 100, "at": AT, "fields": ["price", "regions"]}
    options |= {"filter": "price > 10", "boost": "price == 99", "explore": 0.2, "fallback": True}
    answer = shop.read(path, **options)
    assert shop.post(path, json=options).json()["items"] == answer["items"]
    seen = {one["movie"] for one in shop.read("/users/u0")["ratings"]}
    assert set(ids(answer)) == set(ids(shop.read("/movies", filter="price > 10", limit=100))) - seen
    assert answer["items"][ids(answer).index("new")]["attributes"] == {"price": 99, "regions": None}


@pytest.mark.parametrize("path", LISTS)
def test_a_change_of_stock_shows_in_the_next_answer(shop, path):
    first = ids(shop.read(path, **LISTS[path]))[0]
    for stock in 0, 3:
        shop.put(f"/movies/{first}", json={"attributes": {"stock": stock}}).raise_for_status()
        answer = shop.read(path, **LISTS[path], filter="stock is None or stock > 0")
        assert (first in ids(answer), len(ids(answer))) == (stock > 0, 10)


@pytest.mark.parametrize("path", LISTS)
@pytest.mark.parametrize("option", ["filter", "boost", "fields"])
def test_an_unknown_attribute_is_refused_by_name(shop, path, option):
    response = shop.get(path, params=LISTS[path] | {option: "prise"})
    assert response.status_code == 422
    assert response.json()["detail"].startswith(option)
    assert "prise" in response.json()["detail"]


@pytest.mark.parametrize("genre", ["Comdy", "Comedy,Drama"])
def test_an_answer_says_that_no_movie_has_a_genre(shop, genre):
    answer = shop.read("/popular", genre=genre)
    assert answer["items"] == []
    assert f'No movie has the genre "{genre}"' in answer["notes"][0]
    assert shop.read("/popular", genre="comedy")["notes"] == []


def test_a_group_needs_all_its_members_unless_a_fallback_is_wanted(shop):
    pair = shop.post("/recommend", json={"users": ["u0", "u2"], "at": AT, "repeat": True}).json()
    assert ids(pair)
    body = {"users": ["u2", "nobody", "u0", "u0"], "at": AT, "repeat": True}
    assert shop.post("/recommend", json=body).json()["code"] == "unknown_user"
    lenient = shop.post("/recommend", json=body | {"fallback": True, "exclude": ["new"]}).json()
    assert set(ids(lenient)) == set(ids(pair))
    assert shop.post("/recommend", json=body | {"user": "u0"}).status_code == 422


@pytest.mark.both_databases
def test_an_audience_is_of_the_movies_own_camp_and_has_not_had_it(api):
    api.post("/import/ratings", content=as_csv(two_camps())).raise_for_status()
    api.retrain()
    users = [item["user"] for item in api.read("/audience", movie="m1", n=3)["items"]]
    assert [int(user[1:]) % 2 for user in users] == [1, 1, 1]
    assert not set(users) & {one["user"] for one in api.read("/ratings", movie="m1")["items"]}
    assert api.read("/audience", movie="m1", n=1, offset=2)["items"][0]["user"] == users[2]
    assert api.get("/audience", params={"movie": "nothing"}).json()["code"] == "unknown_movie"


def test_the_export_holds_what_each_user_would_be_served(shop):
    options = {"n": 4, "filter": "price > 5", "explore": 0.25, "explain": True, "at": AT}
    options |= {"fields": ["price"], "boost": '"FR" in regions'}
    chunks = export_recommendations(shop.store, "parquet", RecommendOptions(**options))
    table = pd.read_parquet(io.BytesIO(b"".join(chunks)))
    assert table["user"].nunique() == shop.read("/stats")["users"]
    assert table["because"].map(len).any()
    for user, rows in table.groupby("user"):
        served = shop.read("/recommend", user=user, **options)["items"]
        assert rows["rank"].tolist() == [1, 2, 3, 4]
        for name in "movie", "score", "rating", "reason":
            assert rows[name].tolist() == [item[name] for item in served]
        assert rows["attributes.price"].tolist() == [item["attributes"]["price"] for item in served]
        causes = [[cause["movie"] for cause in item["because"]] for item in served]
        assert rows["because"].map(list).tolist() == causes


def test_a_short_page_says_that_a_fallback_would_let_new_titles_in(shop):
    answer = shop.post("/recommend", json={"user": "u0", "candidates": ["new"]}).json()
    assert (answer["items"], "fallback=true" in answer["notes"][0]) == ([], True)


@pytest.mark.both_databases
@pytest.mark.parametrize("deletes", [False, True])
def test_rules_go_on_working_when_the_last_movie_loses_their_attribute(api, deletes):
    api.rate(*two_camps())
    api.retrain(trainer="sgd")
    api.put("/movies/m1", json={"attributes": {"sale": True, "until": "2030-01-01", "off": 5}})
    lost = {"attributes": dict.fromkeys(["sale", "until", "off"])}
    (api.delete("/movies/m1") if deletes else api.put("/movies/m1", json=lost)).raise_for_status()
    options = {
        "filter": "sale is None",
        "boost": "sale or until > now or off > 1",
        "fields": ["off"],
        "at": AT,
    }
    served = api.read("/popular", **options)["items"]
    assert [(item["reason"], item["attributes"]) for item in served] == [
        ("trending", {"off": None})
    ] * 10
    restarted = popular(Replica(api.store).snapshot, None, ListOptions(**options))
    assert ids(restarted) == [item["movie"] for item in served]
    assert api.read("/attributes")["items"] == []
