"""Attributes, rules and reasons on the pages, with and without stars."""

import json
import re
import shlex

import pytest

from tests.dashboard.reading import found
from tests.dashboard.serving import words


def price(dashboard):
    for number in range(30):
        attributes = {"price": number, "tags": ["<b>", "sale"], "in_stock": number % 3 > 0}
        dashboard.put(f"/movies/m{number}", json={"attributes": attributes}).raise_for_status()


def part(response, name):
    """The movies that a part of a page links to, and the words of the call under them."""
    [html] = found(f'id="{name}"(.*?)</code></pre>', response)
    call = shlex.split(html.rpartition("<pre><code>")[2].replace("\\\n", ""))
    return re.findall(r'/ui/movie\?id=(\w+)"', html), call


def answer(dashboard, call):
    if "-d" in call:
        return dashboard.post(call[3], json=json.loads(call[-1])).json()["items"]
    return dashboard.get(call[-1]).json()["items"]


@pytest.mark.parametrize("stars", [True, False])
def test_every_list_takes_rules_and_shows_the_rows_of_its_call(empty, stars):
    price(empty.fill(("ada", "m1", 5 if stars else "purchase"), stars=stars))
    empty.put("/movies/new", json={"attributes": {"price": 11, "in_stock": True}})
    rules = {"filter": "price < 20 and in_stock", "boost": "price > 15", "explore": 0.2}
    reasons = set()
    for path, query in (
        ("/ui/user", {"id": "ada"}),
        ("/ui/movie", {"id": "m1"}),
        ("/ui/try", {"rated": "5:m1" if stars else "like:m1"}),
    ):
        response = empty.visit(path, **query, **rules)
        movies, call = part(response, "list")
        items, text = answer(empty, call), words(response)
        assert movies == [item["movie"] for item in items] != []
        for item in items:
            assert item["attributes"]["price"] < 20
            assert f"price {item['attributes']['price']} · in_stock true" in text
        for reason, label in ("boost", "Boosted"), ("explore", "Exploring"):
            assert text.count(label) == sum(item["reason"] == reason for item in items)
        reasons |= {item["reason"] for item in items}

        mistaken = empty.visit(path, **query, filter="prise < 20")
        detail = empty.get("/popular", params={"filter": "prise < 20"}).json()["detail"]
        assert detail.replace("`", "") in words(mistaken)
    assert reasons >= {"boost", "explore"}


def test_the_catalogue_is_filtered_and_paged_both_ways(shop):
    price(shop)
    first = shop.visit("/ui/movies", filter="price >= 5")
    second = shop.visit(found(r'href="([^"]*)">Next', first)[0])
    again = shop.visit(found(r'href="([^"]*)">Previous', second)[0])
    pages = []
    for response in first, second, again:
        movies, call = part(response, "found")
        assert movies == [item["movie"] for item in answer(shop, call)]
        pages.append(movies)
    assert sorted(pages[0] + pages[1]) == sorted(f"m{number}" for number in range(5, 30))
    assert pages[2] == pages[0]
    assert "price number From 0 to 29 30 movies" in words(first)
    assert "<b>" not in first.text
    assert "prise" in words(shop.visit("/ui/movies", filter="prise > 1"))


def test_a_movie_shows_its_attributes_and_its_audience(shop):
    price(shop)
    response = shop.visit(found(r'href="([^"]*)">Find them', shop.visit("/ui/movie", id="m1"))[0])
    assert "tags<b>, sale" in words(response)
    [audience] = found(r'id="audience"(.*?)</ol>', response)
    expected = [one["user"] for one in shop.read("/audience", movie="m1", n=8)["items"]]
    assert re.findall(r'user\?id=(\w+)"', audience) == expected != []


IMDB = """Const,Your Rating,Date Rated,Title,Year
tt9900001,10,2025-02-01,Odd 1,2012
tt9900002,6,2025-02-02,Odd 3,2012
tt9900003,2,2025-02-03,Even 2,2012
tt9900004,8,2025-02-04,Unheard Of,2012
"""


@pytest.mark.parametrize(
    ("stars", "answers"), [(True, [5, 3, 1]), (False, ["like", "play", "dismiss"])]
)
def test_an_export_is_read_in_the_terms_of_the_store_and_not_stored(empty, stars, answers):
    def read(content):
        return empty.post("/ui/try/export", content=content, headers={"Origin": empty.url}).json()

    before = empty.fill(stars=stars).store.database.state()
    assert read(IMDB) == {
        "answers": dict(zip(("m1", "m3", "m2"), answers, strict=True)),
        "left_out": 1,
        "unmatched": ["Unheard Of (2012)"],
    }
    for content in b"", b"\x89PNG\r\n", b"a,b\n1,2\n":
        assert "--" not in read(content)["refusal"]
    after = empty.store.database.state()
    assert (after.position, after.last_user_key, after.last_movie_key) == (
        (before.position, before.last_user_key, before.last_movie_key)
    )


def test_try_it_asks_the_questions_of_onboarding(filled):
    for offset in 0, 8:
        [choices] = found(r'id="choices"(.*?)</ul>', filled.visit("/ui/try", offset=offset))
        asked = re.findall(r'value="5.0:(\w+)"', choices)
        assert asked == filled.listed("/onboarding", n=8, offset=offset)


def test_the_example_filter_works_and_shows_an_attribute_whose_name_has_a_space(shop):
    shop.put("/movies/m1", json={"attributes": {"Box Office": 7}}).raise_for_status()
    example = found(r'placeholder="([^"]*Box Office[^"]*)"', shop.visit("/ui/movies"))[0]
    response = shop.visit("/ui/movies", filter=example)
    assert part(response, "found")[0] == ["m1"]
    assert "Box Office" in found('id="found"(.*?)<pre>', response)[0]
