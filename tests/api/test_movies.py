import pytest


def load(api, text, **options):
    return api.post("/import/movies", content=text, params=options)


def column(api, name):
    return {movie["movie"]: movie[name] for movie in api.read("/movies")["items"]}


def test_only_a_column_of_years_clears_a_year(api):
    load(api, "movie,title,year\n1,Up,2009\n2,Heat,1990\n3,Jaws,1975\n")
    load(api, "movie,title\n1,Up\n2,Heat (1995)\n")
    api.put("/movies/3", json={"title": "Jaws!"})
    assert column(api, "year") == {"1": 2009, "2": 1995, "3": 1975}
    load(api, "movie,title,year\n1,Up (2009),\n")
    api.put("/movies/2", json={"title": "Heat (1995)", "year": None})
    assert column(api, "year") == {"1": None, "2": None, "3": 1975}


@pytest.mark.parametrize("title", ["Another", None])
def test_another_spelling_with_another_title_is_a_conflict(api, title):
    before = api.put("/movies/318", json={"title": "First"}).json()
    refused = api.put("/movies/0000000318", json={"title": title, "hidden": True})
    assert (refused.status_code, refused.json()["code"]) == (409, "conflict")
    assert api.read("/movies/318") == before
    assert api.put("/movies/0318", json={"title": "First", "year": 1994}).json()["year"] == 1994
    assert api.put("/movies/0318", json={"hidden": True}).json()["hidden"]
    assert api.put("/movies/318", json={"title": title}).json()["title"] == title


def test_such_a_row_refuses_its_file_or_is_skipped(api):
    api.put("/movies/318", json={"title": "First"})
    text = "movie,title\n1,Up\n0318,Another\n"
    for dry_run in True, False:
        assert 'Line 3: the movie "0318"' in load(api, text, dry_run=dry_run).json()["detail"]
    assert column(api, "title") == {"318": "First"}
    assert load(api, text, skip_invalid=True).json()["reading"]["skipped"] == 1
    assert column(api, "title") == {"318": "First", "1": "Up"}


def test_a_catalogue_may_spell_ids_unlike_the_ratings_and_still_rename_its_movies(api):
    api.rate(("ada", 318, 5))
    for title in "First", "Renamed":
        load(api, f"movie,title\n0000318,{title}\n").raise_for_status()
        api.put("/movies/318", json={"hidden": False, "genres": [title]})
    assert column(api, "title") == {"318": "Renamed"}
