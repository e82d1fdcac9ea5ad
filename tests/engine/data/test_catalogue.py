import numpy as np
import pytest

from app.engine.data.catalogue import Catalogue
from app.records import Movie

MOVIES = [
    Movie(0, "007", "Amélie (2001)", ("Comedy", "Romance")),
    Movie(1, "tt2", "Matrix Reloaded, The (2003)", ("Action",)),
    Movie(2, "10", "Matrix, The (1999)", ("action",)),
    Movie(5, "9"),
    Movie(6, "x", "Schindler's List"),
]


def test_all_digit_ids_match_without_their_leading_zeros():
    catalogue = Catalogue.of(MOVIES)
    assert catalogue.find("7") == catalogue.find("00007") == MOVIES[0]
    assert catalogue.find("tt02") is None


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("AMELIE", [0]),
        ("the matrix", [2, 1]),
        ("matr reload", [1]),
        ("schindlers", [6]),
        ("7", [0]),
        ("9", [5]),
        ("matrix 1999", [2]),
        (".*", []),
    ],
)
def test_search_ignores_case_accents_and_word_order(text, keys):
    catalogue = Catalogue.of(MOVIES)
    assert [movie.key for movie in catalogue.search(text, 10)] == keys
    assert [movie.key for movie in catalogue.search(text, 1)] == keys[:1]


def test_a_changed_movie_leaves_the_old_catalogue_alone():
    old = Catalogue.of(MOVIES)
    new = old.with_movies([Movie(1, "tt2", "Heat", ("Crime",), hidden=True), Movie(9, "8")])
    assert (len(old), len(new)) == (5, 6)
    assert list(old) == MOVIES
    assert (old.in_genre("ACTION").tolist(), new.in_genre("ACTION").tolist()) == ([1, 2], [2])
    assert (old.visible[1], new.visible[1]) == (True, False)
    assert (old.search("heat", 5), new.search("heat", 5)) == ([], [new[1]])


def test_ids_keep_their_order_however_movies_arrive():
    movies = [Movie(key, str(key * 7919 % 3001)) for key in range(3000)]
    catalogue = Catalogue.of([])
    for start in range(0, len(movies), 300):
        catalogue = catalogue.with_movies(movies[start : start + 300])
    assert list(catalogue) == movies
    assert catalogue.id_ranks.argsort().tolist() == sorted(range(3000), key=lambda k: movies[k].id)


@pytest.mark.parametrize("text", ["spiderman", "spider man", "Spider-Man"])
def test_a_hyphenated_title_is_found_however_it_is_typed(text):
    assert Catalogue.of([Movie(0, "a", "Spider-Man (2002)")]).search(text, 1)[0].id == "a"


def test_search_puts_the_very_title_first_and_then_the_most_rated():
    titles = "Heat", "In the Heat of the Night", "Body Heat"
    catalogue = Catalogue.of(Movie(key, str(key), title) for key, title in enumerate(titles))
    found = catalogue.search("heat", 5, np.array([3, 90, 40, 0]))
    assert [movie.key for movie in found] == [0, 1, 2]
