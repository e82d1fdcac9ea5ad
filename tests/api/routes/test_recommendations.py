import re

import numpy as np

from tests.api.problems import code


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
    assert trained.read("/recommend", user="nobody", fallback=True)["source"] == "popular"
    assert set(trained.listed(user="nobody", fallback=True, n=30)) == set(
        trained.listed("/popular", n=30)
    )
    assert trained.listed("/popular", days=1) == trained.listed("/popular")


def test_every_list_writes_its_numbers_with_the_digits_of_a_float32(trained):
    for path in "/recommend?user=u0", "/similar?movie=m1", "/popular":
        numbers = re.findall(r'"(?:score|rating)":([^,]+)', trained.get(path).text)
        assert numbers
        assert all(float(number) == float(str(np.float32(number))) for number in numbers), path
