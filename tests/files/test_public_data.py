import pytest

from app.files.movies import read_movies
from app.files.options import ReadOptions
from app.files.ratings import stage_ratings
from app.rules import Scale
from tests.data import SHARED, needs_shared_data

pytestmark = needs_shared_data


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("movielens-small/ratings_small.csv", (100_004, 671, 9_066)),
        ("movietweetings-100k/ratings.dat", (100_000, 16_554, 10_506)),
        ("funksvd-lesson/train_data.csv", (8_000, 3_278, 2_679)),
        ("funksvd-lesson/validation_data.csv", (2_000, 1_241, 1_049)),
    ],
)
def test_real_ratings_load_with_no_options(name, counts):
    with stage_ratings(SHARED / name, ReadOptions(), Scale(0, 10)) as staged:
        assert (staged.rows, len(staged.user_ids), len(staged.movie_ids)) == counts


@pytest.mark.parametrize(
    ("name", "count", "year"),
    [
        ("movielens-small/movies.csv", 9_125, 1995),
        ("movietweetings-100k/movies.dat", 10_506, 1913),
        ("funksvd-lesson/movies_clean.csv", 31_245, 1894),
    ],
)
def test_real_catalogues_load_with_no_options(name, count, year):
    file = read_movies(SHARED / name, ReadOptions())
    assert (len(file.movies), file.movies[0].year) == (count, year)
    assert file.movies[0].title.endswith(f"({year})")
    assert file.fields == {"title", "genres", "year"}


def test_a_real_catalogues_other_columns_become_attributes():
    movie = read_movies(SHARED / "movielens-small/details.csv.gz", ReadOptions()).movies[0]
    assert movie.attributes["cast"] == ("Tom Hanks", "Tim Allen", "Don Rickles")
    assert (movie.attributes["director"], movie.attributes["runtime"]) == ("John Lasseter", 81)
