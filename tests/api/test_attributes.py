import orjson
import pytest

from app import rules

EVERY_KIND = {
    "price": 9.5,
    "stock": 3,
    "adult": False,
    "from": "2024-05-01",
    "age rating": "PG",
    "regions": ["DE", "AT"],
}


def put(api, movie, **attributes):
    return api.put(f"/movies/{movie}", json={"attributes": attributes})


@pytest.mark.both_databases
def test_only_the_named_attributes_change_and_null_removes_one(api):
    assert put(api, 1, **EVERY_KIND).json()["attributes"] == EVERY_KIND
    put(api, 1, price=None, never_there=None, regions=[])
    put(api, 1, adult=0)
    api.put("/movies/1", json={"title": "Up"})
    now = api.read("/movies/1")["attributes"]
    assert now == {"stock": 3, "adult": 0, "from": "2024-05-01", "age rating": "PG", "regions": []}
    assert now["adult"] is not False


def test_what_is_no_attribute_is_refused_and_changes_nothing(api):
    before = put(api, 1, **{f"a{n}": n for n in range(rules.MAX_ATTRIBUTES)}).json()
    for attributes, words in [
        ({"a0": {"b": 1}}, '"a0" is not a number, a boolean'),
        ({"a0": [1]}, "list of text"),
        ({"a0": ["\0"]}, "NUL"),
        ({"a0": 2**53 + 1}, "give it as text"),
        ({"a0": "x" * (rules.MAX_TEXT_LENGTH + 1)}, "100,000 characters"),
        ({"a0": [""] * (rules.MAX_LIST_ITEMS + 1)}, "10,000 items"),
        ({f"a{n}": "x" * rules.MAX_TEXT_LENGTH for n in range(11)}, "bytes"),
        ({"": 1}, "needs a name"),
        ({"a`": 1}, "backtick"),
        ({"Year": 1}, "own fields"),
        ({"a0": 7, "one_more": 1}, "at most 1,000 attributes"),
    ]:
        refused = api.put("/movies/1", content=orjson.dumps({"attributes": attributes}))
        assert refused.status_code == 422
        assert words in refused.json()["detail"]
    assert api.put("/movies/1", content='{"attributes": {"a0": 1e999}}').status_code == 422
    assert api.read("/movies/1") == before


def test_a_catalogue_is_a_reason_to_retrain_and_a_price_is_none(api, store):
    def counted(**attributes):
        before = store.database.state().movie_changes
        put(api, 1, **attributes).raise_for_status()
        return store.database.state().movie_changes - before

    assert counted(price=1, stock="some", cast=["Ann"], plot="Once upon a time. " * 5) == 1
    assert counted(price=2, stock="sold out") == counted(price=None) == 0
    assert counted(cast=["Bo"]) == counted(plot="The end. " * 9) == counted(director="Cy") == 1
