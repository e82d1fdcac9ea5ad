import pytest


@pytest.mark.both_databases
def test_putting_a_movie_changes_only_what_is_given(api):
    api.put("/movies/007", json={"title": "Dr. No (1962)", "genres": ["Action"]})
    assert api.put("/movies/7", json={"hidden": True}).json() == {
        "movie": "007",
        "title": "Dr. No (1962)",
        "genres": ["Action"],
        "year": 1962,
        "hidden": True,
        "attributes": {},
        "ratings": 0,
        "events": 0,
    }
    assert api.listed("/movies", q="dr no") == ["007"]
    assert api.get("/movies/8").json()["code"] == "unknown_movie"
