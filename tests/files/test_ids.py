import pyarrow as pa
import pytest

from app.errors import InvalidFile
from tests.files.samples import parquet, workbook


def with_user(cell):
    return f"user;movie;rating\n{cell};1;4\n"


@pytest.mark.parametrize(
    ("cell", "user"),
    [
        *[(same, same) for same in ("NA", "null", "nan", "007", "-3", "1.5", "12e45", "'tis")],
        ("10.0", "10"),
        ("10,0", "10"),
        ("10.000000", "10"),
        ("1e+05", "100000"),
        ("1.2345678E7", "12345678"),
        ("9.780306406157E+12", "9780306406157"),
        ("1,234,567", "1234567"),
        ("12\xa0000", "12000"),
        ('="0306406152"', "0306406152"),
        (" ann\xa0", "ann"),
        ("é" * 128, "é" * 128),
    ],
)
def test_an_id_is_read_as_it_was_meant(ratings, cell, user):
    assert ratings(with_user(cell)).rows[0][0] == user


@pytest.mark.parametrize("cell", ["1.234", "ann\xa0lee", "\u200bann", "zoe\u0308"])
def test_an_id_that_may_not_be_what_it_seems_is_mentioned(ratings, cell):
    loaded = ratings(with_user(cell))
    assert loaded.rows[0][0] == cell
    assert "kept exactly as written" in loaded.notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_user("9.78031E+12"), "lost digits"),
        (with_user("9,78031E+12"), "lost digits"),
        (with_user("1.23457e+06"), "lost digits"),
        (with_user("1E+12"), "lost digits"),
        (with_user("9007199254740992.0"), "lost digits"),
        (with_user("#N/A"), "spreadsheet's error"),
        (with_user("x" * 129), "longer than 128"),
        (with_user("1" * 129), "longer than 128"),
        (with_user("a\tb"), "control character"),
        (parquet(user=[2.0**53], movie=[1], rating=[4]), "lost digits"),
        (parquet(user=pa.array([2.0**24], pa.float32()), movie=[1], rating=[4]), "lost digits"),
        (parquet(user=[1.5], movie=[1], rating=[4]), "not a whole number"),
        (parquet(user=[1, None], movie=[1, 1], rating=[4, 4]), "Row 2: the user is missing"),
        ('{"user": 123456789012345678901234, "movie": 1, "rating": 4}', "lost digits"),
        (
            '{"user": "a", "movie": 1, "rating": 4}\n{"user": 1e30, "movie": 1, "rating": 4}',
            "Line 2.*not text or a whole number",
        ),
        (workbook(a=[["user", "movie", "rating"], [1234567890123450, 1, 4]]), "lost digits"),
    ],
    ids=lambda value: value[:50] if isinstance(value, str) else "binary",
)
def test_a_damaged_id_is_refused(ratings, content, message):
    with pytest.raises(InvalidFile, match=message):
        ratings(content)


def test_leading_zeros_count_for_users_but_not_for_movies(ratings):
    rows = ratings("user,movie,rating\n7,007,1\n007,7,2\n7,07a,3\n7,7a,3\n").rows
    assert [row[:2] for row in rows] == [("7", "007"), ("007", "007"), ("7", "07a"), ("7", "7a")]
