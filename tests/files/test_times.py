from datetime import UTC, date, datetime

import pyarrow as pa
import pytest

from app.errors import InvalidFile
from tests.files.samples import parquet

MIDNIGHT = int(datetime(2021, 3, 14, tzinfo=UTC).timestamp())
EVENING = MIDNIGHT + 21 * 3600 + 5 * 60


def dated(*cells, name="date"):
    return f"user;movie;rating;{name}\n" + "".join(f"1;2;3;{cell}\n" for cell in cells)


def times(loaded):
    return [row[3] for row in loaded.rows]


EVENINGS = [
    *(f"{EVENING}{more}" for more in ("", ".75", ",75", "999", "999999", "000000000")),
    "2021-03-14T21:05:00Z",
    "2021-03-14 21:05",
    "2021-03-14 21:05:00.999999999",
    "2021-03-14 21:05:00 UTC",
    "2021-03-14 22:05:00+01",
    "2021-03-15T02:35:00+05:30",
    "2021-03-14 16:05:00 -0500",
    "2021/3/14 21:05",
    "20210314T210500Z",
    "14.03.2021 21:05",
    "14.3.21, 21.05",
    "14/03/2021 21:05:00",
    "3/14/2021 9:05 PM",
    "3/14/21, 9:05:00\u202fpm",
    "14-Mar-2021 21:05",
    "March 14th, 2021 at 9:05pm",
    "Sun, 14 Mar 2021 21:05:00 GMT",
    "Sun Mar 14 21:05:00 +0000 2021",
]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *((cell, EVENING) for cell in EVENINGS),
        *((cell, MIDNIGHT) for cell in ("2021-03-14", "20210314", "44269", "3/14/2021 12:00 AM")),
        ("44269.8784722222", EVENING),
    ],
)
def test_usual_spellings_give_the_same_instant(ratings, cell, expected):
    assert times(ratings(dated(cell))) == [expected]


def test_spellings_can_be_mixed_and_times_left_out(ratings):
    blanks = ["", "NaT", "NA", "null", "\\N"]
    cells = [cell for cell in EVENINGS if not cell.startswith("3/")]
    assert times(ratings(dated(*cells, *blanks))) == [EVENING] * len(cells) + [-1] * 5


@pytest.mark.parametrize(("proof", "month"), [("13/01/2021", 2), ("01/13/2021", 1)])
def test_a_date_anywhere_in_the_file_proves_the_order(ratings, small_blocks, proof, month):
    first = times(ratings(dated(*["01/02/2021"] * 20, proof)))[0]
    assert datetime.fromtimestamp(first, UTC).month == month


def test_an_order_that_nothing_proves_is_asked_for(ratings):
    text = dated("01/01/2021", "01/02/2021")
    with pytest.raises(InvalidFile, match=r'Line 3: the date "01/02/2021".*--date-order day-first'):
        ratings(text, skip_invalid=True)
    for order, days in (("day-first", 31), ("month-first", 1)):
        first, second = times(ratings(text, date_order=order))
        assert second - first == days * 86_400


def test_a_column_of_clock_times_is_joined_to_its_days(ratings):
    text = "user,movie,rating,Date,Time\n1,2,3,14/03/2021,9:05 PM\n1,3,3,14/03/2021,\n1,4,3,,\n"
    assert times(ratings(text)) == [EVENING, MIDNIGHT, -1]


def test_dotted_dates_are_day_first(ratings):
    first, second = times(ratings(dated("01.01.2021", "01.02.2021")))
    assert second - first == 31 * 86_400


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["13/01/2021", "01/13/2021"], "Line 3: .* not a date .*read day-first"),
        (["30.02.2021"], "not a date"),
        (["2021-03-14 25:00"], "not a date"),
        (["2021-03-14 21:05 EST"], "not a date"),
        (["2021-03-14", "yesterday"], "--columns timestamp="),
        (["1969-12-31"], "before 1970"),
        (["-1"], "before 1970"),
        (["2999-01-01"], "in the future"),
        (["1e400"], "in the future"),
    ],
)
def test_a_wrong_time_is_refused(ratings, cells, message):
    with pytest.raises(InvalidFile, match=message):
        ratings(dated(*cells))


def test_small_numbers_are_not_silently_taken_for_seconds(ratings):
    text = dated(44269, name="timestamp")
    assert times(ratings(text)) == [44269]
    assert "--time-unit" in ratings(text).notes
    assert times(ratings(text, time_unit="days")) == [MIDNIGHT]
    assert times(ratings(text, time_unit="milliseconds")) == [44]


def test_times_that_a_spreadsheet_rounded_are_mentioned(ratings):
    assert "rounded" in ratings(dated("1.62E+09")).notes


@pytest.mark.parametrize(
    "column",
    [
        pa.array([MIDNIGHT * 10**9 + 999_999_999, None], pa.timestamp("ns")),
        pa.array([MIDNIGHT * 10**3, None], pa.timestamp("ms", "Asia/Tokyo")),
        pa.array([date(2021, 3, 14), None]),
        pa.array([MIDNIGHT, None]),
        pa.array([MIDNIGHT * 1000.0, float("nan")]),
    ],
    ids=lambda column: str(column.type),
)
def test_typed_times_are_read(ratings, column):
    content = parquet(user=[1, 1], movie=[1, 2], rating=[3, 3], time=column)
    assert times(ratings(content)) == [MIDNIGHT, -1]
