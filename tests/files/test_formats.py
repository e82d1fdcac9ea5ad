import bz2
import gzip
import json
import sys
import uuid
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from app.errors import InvalidFile, TooLarge
from tests.files.samples import (
    MOVIES,
    MOVIES_CSV,
    RATINGS,
    RATINGS_CSV,
    details,
    parquet,
    workbook,
    zipped,
)

NAMES = ["userId", "movieId", "rating", "timestamp"]
NUMBERS = [(int(user), int(movie), rating, time) for user, movie, rating, time in RATINGS]
SHEET = [
    ["Ratings"],
    [],
    NAMES,
    *([*row[:3], datetime.fromtimestamp(row[3], UTC).replace(tzinfo=None)] for row in NUMBERS),
]
PARQUET = parquet(**dict(zip(NAMES, zip(*NUMBERS, strict=True), strict=True)))
NESTED = [
    {"user": {"id": user}, "product": {"id": movie, "tags": ["a"]}, "stars": rating, "ts": time}
    for user, movie, rating, time in NUMBERS
]


def json_lines(rows):
    return "".join(json.dumps(dict(zip(NAMES, row, strict=False))) + "\n" for row in rows)


SAME = {
    "json lines": json_lines(RATINGS),
    "json lines, numbers": json_lines(NUMBERS),
    "json lines, mixed": json_lines([RATINGS[0], (7.0, 250, "4", "1600000090"), NUMBERS[2]]),
    "json lines, from windows": json_lines(RATINGS).replace("\n", "\r\n\r\n").encode("utf-16"),
    "json array": json.dumps([dict(zip(NAMES, row, strict=True)) for row in NUMBERS], indent=2),
    "json, wrapped and nested": json.dumps({"page": 1, "reviews": NESTED}),
    "json lines, nested": "".join(json.dumps(row) + "\n" for row in NESTED),
    "parquet, nested": parquet(**{key: [row[key] for row in NESTED] for key in NESTED[0]}),
    "parquet, decimals": parquet(
        **{
            name: pa.array([Decimal(str(value)) for value in column], pa.decimal128(38, 10))
            for name, column in zip(NAMES, zip(*NUMBERS, strict=True), strict=True)
        }
    ),
    "parquet": PARQUET,
    "xlsx": workbook(Notes=[["Nothing here"]], Data=SHEET),
    "gzip": gzip.compress(RATINGS_CSV.encode()),
    "gzip of parquet": gzip.compress(PARQUET),
    "zip": zipped({"a/": "", "a/data.txt": RATINGS_CSV, "__MACOSX/._data.txt": "", "README": ""}),
    "zip of xlsx": zipped({"data.xlsx": workbook(Data=SHEET)}),
}


@pytest.mark.parametrize("shape", SAME)
def test_the_format_is_found_from_the_content(ratings, shape):
    assert ratings(SAME[shape]).rows == RATINGS


@pytest.mark.parametrize("shape", [shape for shape in SAME if shape.startswith("json")])
def test_the_edges_of_blocks_change_nothing_in_json(ratings, small_blocks, shape):
    assert ratings(SAME[shape]).rows == RATINGS


def test_a_movielens_zip_gives_each_reader_its_file(ratings, movies):
    files = {"links.csv": "", "movies.csv": MOVIES_CSV, "ratings.csv": RATINGS_CSV, "tags.csv": ""}
    content = zipped({f"ml/{name}": text for name, text in files.items()})
    assert ratings(content).rows == RATINGS
    assert details(movies(content)) == MOVIES


def test_the_oldest_movielens_zip_has_its_genres_in_flags(ratings, movies):
    item = "110|Crème (1987)|01-Jan-1987||link|0|1|0|0|0|1" + "|0" * 12 + "|1\n"
    data = RATINGS_CSV.split("\n", 1)[1].replace(",", "\t")
    content = zipped({"ml/u.data": data, "ml/u.item": item.encode("latin-1"), "ml/u1.base": ""})
    assert ratings(content).rows == RATINGS
    genres = ("Action", "Comedy", "Western")
    assert details(movies(content)) == [("110", "Crème (1987)", genres, 1987, False)]
    assert movies(content).fields == {"title", "genres", "year"}


@pytest.mark.parametrize(
    "content",
    [zipped({"x/old": "1,2,3", "x/new": RATINGS_CSV}), workbook(old=[NAMES, [1, 2, 3]], new=SHEET)],
    ids=["zip", "xlsx"],
)
def test_a_choice_between_parts_is_left_to_the_caller(ratings, content):
    with pytest.raises(InvalidFile, match=r'old", ".*new".*--part'):
        ratings(content)
    assert ratings(content, part="new").rows == RATINGS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SAME["gzip"][:-10], "damaged or cut short"),
        (SAME["zip"][:-30], "damaged or cut short"),
        (PARQUET[:-30], "Parquet file is damaged"),
        (zipped({"xl/workbook.xml": "nonsense"}), "workbook is damaged"),
        (zipped({"inner.zip": SAME["zip"]}), "another archive"),
        (zipped({}), "holds no data"),
        (bz2.compress(RATINGS_CSV.encode()), "bzip2"),
        (b"<!DOCTYPE html><p>Sign in", "web page"),
        (b'[\n  {\n    "user": 1,\n', "no whole objects"),
        (parquet(user=[[1]], movie=[1], rating=[1]), "is not text or a whole number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_says_why(ratings, content, message):
    with pytest.raises(InvalidFile, match=message):
        ratings(content)


@pytest.mark.parametrize("shape", ["gzip", "zip", "parquet"])
def test_the_size_limit_holds_for_what_is_unpacked(ratings, monkeypatch, shape):
    monkeypatch.setattr("app.files.options.MAX_FILE_BYTES", 40)
    with pytest.raises(TooLarge):
        ratings(SAME[shape])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
@pytest.mark.parametrize("far", ["CA1048576", "XFD1048576"])
def test_a_sheet_with_one_far_cell_does_not_fill_memory(ratings, far):
    with pytest.raises(TooLarge, match="GiB of memory"):
        ratings(workbook(Data={"A1": "user", far: 1}))


def test_a_refusal_gives_the_row_as_the_spreadsheet_numbers_it(ratings):
    cells = {"C4": "user", "D4": "movie", "E4": "rating", "C7": 1, "D7": 2, "E7": "#DIV/0!"}
    with pytest.raises(InvalidFile, match='Row 7: the rating "#DIV/0!"'):
        ratings(workbook(Data=cells))


def test_parquet_columns_of_other_types_are_read(ratings):
    user = uuid.UUID(int=5)
    for rating in (pa.array([4.1], pa.float32()), pa.array([Decimal("4.10")])):
        content = parquet(
            user=pa.array([user.bytes], pa.uuid()),
            movie=pa.array(["tt1"], pa.large_string()).dictionary_encode(),
            rating=rating,
        )
        assert ratings(content).rows == [(str(user), "tt1", 4.1, -1)]


def test_json_lines_under_a_comment_are_not_taken_for_csv(movies):
    text = '# saved today\n{"id": 1, "title": "A"}\n'
    with pytest.raises(InvalidFile, match=r"Line 1: .* is not a JSON object"):
        movies(text)
    assert details(movies(text, skip_invalid=True)) == [("1", "A", (), None, False)]


def test_a_key_that_turns_up_late_in_json_lines_is_read(ratings, small_blocks):
    rows = [(1, 2, 3)] * 9 + [(1, 2, 3, float("nan")), ("a", "b", 3.5, 1_600_000_000)] * 2
    assert [row[3] for row in ratings(json_lines(rows)).rows] == [-1] * 9 + [-1, 16e8] * 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"userId": 1, "movieId": 2', "is not a JSON object"),
        ("null", "is not a JSON object"),
        ('{"userId": true, "movieId": 2, "rating": 3}', "is not text or a whole number"),
        ('{"userId": 1, "movieId": {"a": 1}, "rating": 3}', "the movie is missing"),
        ('{"userId": 1, "movieId": 2}', "the rating is missing"),
    ],
)
def test_a_wrong_json_line_is_found_by_its_number(ratings, small_blocks, line, cause):
    loaded = ratings(json_lines(NUMBERS * 3) + line + "\n" + json_lines(NUMBERS), skip_invalid=True)
    assert loaded.rows == RATINGS * 4
    (skipped,) = loaded.reading.skipped_rows
    assert skipped.line == 10
    assert cause in skipped.cause


def test_a_json_array_may_be_one_long_line_up_to_its_own_limit(ratings, small_blocks, monkeypatch):
    monkeypatch.setattr("app.files.text.MAX_LINE", 50)
    text = json.dumps(NESTED)
    assert ratings(text).rows == RATINGS
    monkeypatch.setattr("app.files.json_rows.MAX_DOCUMENT", len(text) - 1)
    with pytest.raises(TooLarge, match="JSON Lines"):
        ratings(text)
