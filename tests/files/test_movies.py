import pytest

from app.errors import InvalidFile, TooLarge
from app.files.titles import year_in_title
from tests.files.samples import MOVIES, MOVIES_CSV, details

BARE = "110::Crème, Brûlée (1987)::Comedy|Romance\n250::Harbour Lights: The Return (2015)::Drama\n"
SAME = {
    "movielens": MOVIES_CSV,
    "no header": MOVIES_CSV.split("\n", 1)[1],
    "double colons in latin-1": (BARE + "300::Untitled::\n").encode("latin-1"),
    "tabs and short rows": BARE.replace("::", "\t") + "300\tUntitled\n",
    "commas between genres": MOVIES_CSV.replace("Comedy|Romance", '"Comedy, Romance"'),
    "a data frame's lists": MOVIES_CSV.replace("Comedy|Romance", "\"['Comedy', 'Romance']\""),
    "lists of objects": MOVIES_CSV.replace("Drama", "\"[{'id': 18, 'name': 'Drama'}]\""),
    "the title under movie": MOVIES_CSV.replace("movieId,title,genres", "movie_id,movie,genre"),
    "a shop's names": MOVIES_CSV.replace("movieId,title,genres", "SKU,Product Name,Category"),
    "postgresql's arrays": MOVIES_CSV.replace("Comedy|Romance", '"{Comedy,""Romance""}"'),
    "numpy's arrays": MOVIES_CSV.replace("Comedy|Romance", "['Comedy' 'Romance']"),
    "r's vectors": MOVIES_CSV.replace("Comedy|Romance", '"c(""Comedy"", ""Romance"")"'),
    "other nouns": MOVIES_CSV.replace("movieId,title", "WineID,WineName"),
    "a row twice": MOVIES_CSV + "300,Untitled,\n",
}


@pytest.mark.parametrize("shape", SAME)
def test_every_way_of_saving_gives_the_same_movies(movies, shape):
    file = movies(SAME[shape])
    assert details(file) == MOVIES
    assert file.fields == {"title", "genres", "year"}


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("id,title\n1,Untitled\n", {"title"}),
        ("id,hidden\n1,yes\n", {"hidden"}),
        ("id,genres\n1,Drama\n", {"genres"}),
        ("1,Untitled,\n", {"title"}),
        ("1,Untitled,1999\n", {"title", "year"}),
    ],
)
def test_a_file_has_only_the_fields_of_its_columns(movies, text, fields):
    assert movies(text).fields == fields


def test_a_comma_is_part_of_a_genre_where_bars_separate_them(movies, small_blocks):
    text = 'id,genres\n1,"Mind, Body"\n' + "2,Art\n" * 20 + "3,Art|Food\n"
    assert movies(text).movies[0].genres == ("Mind, Body",)


@pytest.mark.parametrize("cell", ["1987", "1987.0", "1987-05-04", "4.5.1987", "04-May-1987"])
def test_a_column_of_years_wins_over_the_title(movies, cell):
    assert movies(f"id,title,released\n1,Later (2001),{cell}\n").movies[0].year == 1987


@pytest.mark.parametrize(
    ("title", "year"),
    [
        ("Quiet (1995)", 1995),
        ("Quiet (1995) ", 1995),
        ("1984 (Other Name) (1956)", 1956),
        ("A Series (2007-)", 2007),
        ("A Series (1975–1979)", 1975),
        ("Odyssey 2001", None),
        ("Room (9999)", None),
    ],
)
def test_the_year_is_in_the_last_brackets(title, year):
    assert year_in_title(title) == year


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,title\n007,A\n7,A\n", 'Line 3: the movie "7" is also at line 2, as "007"'),
        ("id,title\n7,A\n7,B\n", 'Line 3: the movie "7" is also at line 2'),
        ("id,title\n7,Red, Green\n", "Line 2: .* needs quotes"),
        ("id,title,genres\n7,Red, Green,\n8,Blue,Art\n", "Line 2: .* needs quotes"),
        ("7,Red, Green\n8,Blue\n9,Pink\n", "Line 1: .* needs quotes"),
        ("id,title\n7,A\nid,title\n", "Line 3: .* repeats the header"),
        ("id,title\n7," + "x" * 1001, "longer than 1,000"),
        ("id,title\n7,a\0b", "NUL"),
        ("id,genres\n7," + "|".join(map(str, range(65))), "more than 64"),
        ("id,genres\n7,['Drama'", "not a list of names"),
        ("id,year\n7,soon\n", 'the year "soon" is not a year'),
        ("id,hidden\n7,perhaps\n", "neither true nor false"),
        ("id\n7\n", "no title column"),
        ("Nummer,Titel\n7,A\n", "no movie or title column"),
        ("7,1999,A Title\n", "--columns"),
    ],
    ids=lambda value: value[:40],
)
def test_a_wrong_catalogue_is_refused(movies, text, message):
    with pytest.raises(InvalidFile, match=message):
        movies(text)


def test_a_year_before_zero_counts_as_none(movies):
    assert movies("id,title,year\n1,An Epic,-720.0\n").movies[0].year is None


def test_a_skipped_row_does_not_claim_its_id(movies):
    file = movies("id,title,year\n7,A,soon\n7,B,1999\n07,C,2000\n8,D,\n", skip_invalid=True)
    assert details(file) == [("7", "B", (), 1999, False), ("8", "D", (), None, False)]
    assert [row.line for row in file.reading.skipped_rows] == [2, 4]


def test_a_catalogue_has_a_limit(movies, monkeypatch):
    monkeypatch.setattr("app.files.movies.MAX_MOVIES", 2)
    with pytest.raises(TooLarge):
        movies(MOVIES_CSV)
