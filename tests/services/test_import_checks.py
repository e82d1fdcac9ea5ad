"""Imports that depend on the whole file, or on what the store holds."""

import pytest

from app.errors import InvalidFile
from app.files.options import ReadOptions
from app.records import Movie
from app.rules import Scale
from app.services import imports
from app.services.own_ratings import read_own_ratings
from app.services.title_matching import TitleMatcher
from tests.files.test_examples import EXAMPLES

CATALOGUE = [
    Movie(0, "1", "Paper Harbour (1984)", year=1984),
    Movie(1, "2", "Paper Harbour (2012)", year=2012),
    Movie(2, "3", "Night Ferry, The (Traversée, La) (1996)", year=1996),
    Movie(3, "tt9900002", "Der Zinngarten", year=2016),
    Movie(4, "5", "Salt & Smoke"),
]


@pytest.fixture
def load(store, tmp_path):
    def load(text, run=imports.import_ratings, **options):
        (tmp_path / "file").write_text(text)
        return run(store, tmp_path / "file", ReadOptions(**options))

    return load


def rated(*values):
    return "user,movie,rating\n" + "".join(f"u,{n},{value}\n" for n, value in enumerate(values))


def test_one_high_rating_does_not_settle_the_scale(store, load):
    text = rated(*[4] * 99, 8)
    with pytest.raises(InvalidFile, match=r"Only 1 of 100 ratings.*--scale 0-5.*--scale 0-10"):
        load(text, skip_invalid=True)
    with pytest.raises(InvalidFile, match="Line 101: 8 is off the rating scale"):
        load(text, scale="0-5")
    assert load(text, scale="1-10").stored == 100
    assert store.database.state().scale == Scale(1, 10)


def test_a_later_file_on_another_scale_is_converted(load):
    load(rated(1, 5))
    summary = load(rated(1, 7, 10), scale="1-10")
    assert ([row["rating"] for row in summary.reading.sample], summary.scale) == (
        [0.5, 3.5, 5],
        (0, 5),
    )
    assert load(rated(-10, 0, 10), scale="-10 to 10").reading.sample[1]["rating"] == 2.5


def test_many_zeros_are_asked_about_and_a_few_are_mentioned(load):
    with pytest.raises(InvalidFile, match=r"--unrated 0.*--unrated none"):
        load(rated(0, 0, 0, 1, 4, 5))
    assert load(rated(0, 0, 0, 1, 4, 5), unrated="none").rows == 6
    assert load(rated(0, 0, "", 1, 4, 5), unrated="0").rows == 3
    assert "--unrated 0" in load(rated(0, 1, 1, 4, 5)).reading.notes[0]
    assert not load(rated(0, 0, 1)).reading.notes


def test_ratings_and_a_catalogue_that_share_no_ids_get_a_warning(load):
    def warns(*arguments):
        return any(note.startswith("Warning") for note in load(*arguments).reading.notes)

    assert not warns(rated(3, 4, 5))
    assert warns("id,title\ntt0,A\ntt1,B\n", imports.import_movies)
    assert warns(rated(3, 4, 5))
    assert not warns("id,title\n0,A\n1,B\n", imports.import_movies)
    assert not warns("id,title\n9,New\n", imports.import_movies)
    assert not warns(rated(3, 4, 5))


@pytest.mark.parametrize(
    ("mention", "expected"),
    [
        (("", "paper harbour", 2012), "2"),
        (("", "Paper Harbour (1985)", None), "1"),
        (("", "Paper Harbour", 2021), "Paper Harbour (2021)"),
        (("", "Paper Harbour", None), "Paper Harbour"),
        (("tt7", "The Night Ferry", 1996), "3"),
        (("", "La Traversee", 1996), "3"),
        (("tt9900002", "The Tin Orchard", 2016), "tt9900002"),
        (("5", "Salt and Smoke (Kitchen, #1)", None), "5"),
        (("5", "Another Book", None), "Another Book"),
        (("tt8", "Unknown", 2000), "tt8"),
    ],
)
def test_a_movie_is_matched_by_id_or_by_title_and_year(mention, expected):
    assert TitleMatcher(CATALOGUE).identify(*mention) == expected


def test_one_persons_import_lists_what_did_not_match(load):
    load("id,title\n1,Paper Harbour (1984)\n3,Night Ferry (1997)\n", imports.import_movies)
    summary = load((EXAMPLES / "one-person-letterboxd-shape.csv").read_text(), user="me")
    assert [row["movie"] for row in summary.reading.sample] == ["1", "Paper Harbour (2021)", "3"]
    assert summary.unmatched == ["Paper Harbour (2021)"]
    with pytest.raises(InvalidFile, match="several users"):
        load("user,movie_id,rating\na,1,3\nb,1,4\n", user="me")


@pytest.mark.parametrize(
    ("site", "ratings", "unmatched"),
    [
        ("imdb", {"tt9900002": 4.5, "2": 3.5}, ["Ferry at 9 Tonight (2019)"]),
        ("letterboxd", {"3": 2.5, "1": 3}, ["Paper Harbour (2021)"]),
    ],
)
def test_an_own_export_gives_ratings_on_the_stores_scale(site, ratings, unmatched):
    path = EXAMPLES / f"one-person-{site}-shape.csv"
    assert read_own_ratings(path, CATALOGUE, Scale(0, 5)) == (ratings, unmatched)


def test_a_tie_between_kinds_is_reported_as_the_catalogue_settles_it(load):
    text = "movie,title,opens\n1,Up,2024-05-01\n2,Down,soon\n"
    assert load(text, imports.import_movies).attributes == {"opens": "text"}
