import random

import numpy as np
import pandas as pd
import pytest

from app.cli.demo import demo_files
from app.engine.data.catalogue import Catalogue
from app.engine.data.search import index
from app.records import Movie


@pytest.fixture(scope="module")
def search_demo():
    with demo_files() as files:
        movies, ratings = (pd.read_csv(file, keep_default_na=False) for file in files)
    rows = enumerate(zip(movies["movieId"], movies["title"], strict=True))
    catalogue = Catalogue.of(Movie(key, str(id_), title) for key, (id_, title) in rows)
    counts = np.append(ratings["movieId"].value_counts()[movies["movieId"]], 0)
    return lambda text: [movie.title for movie in catalogue.search(text, 3, counts)]


FIRST_FOUND = {
    "LA Confidential": "L.A. Confidential",
    "ET": "E.T. the Extra-Terrestrial",
    "Thelma and Louise": "Thelma & Louise",
    "godfather 2": "Godfather: Part II,",
    "rocky 2": "Rocky II (",
    "kill bill volume 1": "Kill Bill: Vol. 1",
    "starwars": "Star Wars: Episode IV",
    "shawshank redemtion": "Shawshank Redemption",
    "the dark knight": "Dark Knight, The",
    "The Others": "Others, The",
    "It": "It (",
    "300": "300 (",
    "1984": "1984 (",
    "toy": "Toy Story (",
    "forest gump": "Forrest Gump",
    "oceans 11": "Ocean's Eleven (2001)",
    "rocky 1": "Rocky (",
    "bat man": "Batman (1989)",
    "batman 1966": "Batman (1966)",
    "Matrix, The (1999)": "Matrix, The",
    "doctor strangelove": "Dr. Strangelove",
    "walle": "WALL·E",
    "eternal sunsh": "Eternal Sunshine",
    "ghostbuster 2": "Ghostbusters II",
    "hawshank": "Shawshank Redemption",
    "raiders lost arc": "Raiders of the Lost Ark (",
    "318": "Shawshank Redemption",
}


def test_the_demo_finds_what_people_type(search_demo):
    found = {text: search_demo(text)[0][: len(title)] for text, title in FIRST_FOUND.items()}
    assert found == FIRST_FOUND
    assert search_demo("300")[1].startswith("Quiz Show")  # whose id it is
    assert search_demo("qwertyuiop") == search_demo("no such film") == search_demo("(?)") == []


@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("千と千尋の神隠し", "神隠し"),
        ("Иван Васильевич меняет профессию", "василевич"),
        ("दिलवाले दुल्हनिया ले जायेंगे", "दुल्हनिया"),
        ("기생충", "기생"),
        ("Smørrebrød", "smorrebrod"),
        ("Silberhalskette", "kette"),
        ("Supercalifragilisticexpialidocious", "supercalifragilisticexpialidocious"),
    ],
)
def test_any_script_and_any_length_of_word_is_found(title, text):
    catalogue = Catalogue.of([Movie(0, "a", "Other"), Movie(1, "b", title)])
    assert catalogue.search(text, 5) == [catalogue[1]]


def test_an_index_that_followed_changes_answers_as_a_fresh_one(monkeypatch):
    monkeypatch.setattr(index, "_MOST_RECENT", 30)
    chance, words = random.Random(0), ["the", "star", "start", "wars", "II", "2", "night", "knight"]
    versions = [Catalogue.of([])]

    def phrase():
        return " ".join(chance.choices(words, k=chance.randint(1, 3)))

    for step in range(150):
        key, year = chance.randrange(1 + step // 4), chance.choice([None, 1999])
        movie = Movie(key, f"m{key}", chance.choice([None, phrase(), phrase()]), year=year)
        latest = versions[-1]
        versions.append(latest.with_movies([movie]) if step % 5 else latest.without([key]))
        asked = chance.choice(versions[-12:])
        fresh = Catalogue.of(asked)
        for text in phrase(), "stra wras", "1999":
            assert asked.search(text, 50) == fresh.search(text, 50)
