import subprocess
import sys

import pytest

from app.errors import InvalidFile, TooLarge
from tests.files.samples import RATINGS, RATINGS_CSV, details

HEADER, BODY = RATINGS_CSV.split("\n", 1)
QUOTED = "".join('"' + line.replace(",", '";"') + '"\r\n' for line in RATINGS_CSV.splitlines())
SAME = {
    **{f"split at {s!r}": RATINGS_CSV.replace(",", s) for s in (";", "\t", " ", "|", "::", ", ")},
    **{f"bare, split at {s!r}": BODY.replace(",", s) for s in (",", ";", "\t", " ", "|", "::")},
    "aligned with spaces": " " + RATINGS_CSV.replace(",", "   ").replace("\n", " \n "),
    "windows line ends": RATINGS_CSV.replace("\n", "\r\n"),
    "old mac line ends": RATINGS_CSV.replace("\n", "\r"),
    "doubled line ends": RATINGS_CSV.replace("\n", "\r\r\n"),
    "no last line end": RATINGS_CSV.strip(),
    "byte-order mark": RATINGS_CSV.encode("utf-8-sig"),
    "bare, with byte-order mark": BODY.encode("utf-8-sig"),
    "utf-16": RATINGS_CSV.replace(",", "\t").encode("utf-16"),
    "utf-16, big end first": ("\ufeff" + RATINGS_CSV).encode("utf-16-be"),
    "utf-16 with no mark": RATINGS_CSV.encode("utf-16-le"),
    "spaces and tabs": RATINGS_CSV.replace(",", " ").replace(" 16", "\t16"),
    "padded rows": RATINGS_CSV + ",,,,,,,,\n",
    "all quoted": QUOTED,
    "decimal commas": RATINGS_CSV.replace(",", ";").replace(".", ","),
    "bare, with decimal commas": BODY.replace(",", ";").replace(".", ","),
    "quoted decimal comma": RATINGS_CSV.replace("3.5", '"3,5"'),
    "title rows": ("Résumé, spring\nRows,3\n\n" + RATINGS_CSV).encode("cp1252"),
    "title that names the columns": "user movie rating export\n" + RATINGS_CSV,
    "bare, under a title": "My ratings\n\n" + BODY,
    "separator line": "sep=;\n" + RATINGS_CSV.replace(",", ";"),
    "blank rows": RATINGS_CSV.replace("\n", "\n\n,,,\n  \n"),
    "separator after each row": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "spelt-out names": "User ID,ISBN,Book-Rating,Rated At (UTC)\n" + BODY,
    "shop names": "customer_id,product,STARS,created_at\n" + BODY,
    "commented header": "# " + RATINGS_CSV,
    "data frame": ",rating,item_id,note,userId,timestamp\n0,3.5,110.0,x,7.0,1600000000.0\n"
    '1,4.0,250.0,"a,\nb",7.0,1600000090.5\n2,1.0,110.0,,12.0,1600086400.0\n',
    "numpy savetxt": "".join(" ".join(f"{float(v):.18e}" for v in row) + "\n" for row in RATINGS),
}


@pytest.mark.parametrize("shape", SAME)
def test_every_way_of_saving_gives_the_same_ratings(ratings, shape):
    assert ratings(SAME[shape]).rows == RATINGS


@pytest.mark.parametrize("shape", SAME)
def test_the_edges_of_blocks_change_nothing(ratings, small_blocks, shape):
    assert ratings(SAME[shape]).rows == RATINGS


def test_a_file_with_no_header_says_which_order_was_taken(ratings):
    loaded = ratings(BODY)
    assert not loaded.reading.header
    assert list(loaded.reading.columns) == ["user", "movie", "rating", "timestamp"]
    assert "by their order" in loaded.notes


def test_a_row_may_end_before_its_time(ratings):
    assert [row[3] for row in ratings("1,2,3\n1,3,4,1600000000\n1,4,5\n").rows] == [-1, 16e8, -1]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("review", ['"two\nlines"', '"two\nlines", ', 'a 12" disc\n'])
@pytest.mark.parametrize("block", [7, 50, 2**20])
def test_line_numbers_count_blank_lines_and_lines_in_quotes(
    ratings, monkeypatch, end, review, block
):
    monkeypatch.setattr("app.files.text.BLOCK", block)
    text = "Export\n\nuser,movie,rating,review\n" + f"1,2,3,{review}\n\n1,2,bad,\n" * 9
    reading = ratings(text.replace("\n", end), skip_invalid=True).reading
    assert [row.line for row in reading.skipped_rows] == list(range(7, 40, 4))


def test_an_unclosed_quote_swallows_no_rows(ratings):
    text = 'user,movie,rating,review\n1,1,3,"so so\n1,2,4,fine\n1,3,5,"great"\n1,4,2,"bad\n1,5,1,\n'
    assert [row[1] for row in ratings(text).rows] == ["1", "2", "3", "4", "5"]


def test_an_unclosed_quote_is_no_part_of_an_id(ratings):
    with pytest.raises(InvalidFile, match=r"Line 2: .* never closed"):
        ratings('user,movie,rating\n1,"2,4\n3,4,5\n')


@pytest.mark.parametrize("text", ["[null, null]", '["a", "b"]', "[[1, 2]]", "[1, 2]\n"])
def test_no_json_array_is_taken_for_a_table(movies, text):
    with pytest.raises(InvalidFile, match="no whole objects"):
        movies(text)


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ('id\ttitle\n1\t"Cats" on Stage\n', '"Cats" on Stage'),
        ('1::"Cats"::Drama\n', '"Cats"'),
        ('"id";"title"\n"1";"The 12\\" Single; Live"\n', 'The 12" Single; Live'),
        ('id,title\n1, "Red, Green" \n', "Red, Green"),
        ('id,title\n1,"Say ""When"""\n', 'Say "When"'),
    ],
)
def test_quotes_in_titles_are_kept(movies, text, title):
    assert details(movies(text))[0][:2] == ("1", title)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RATINGS_CSV + "3,4,4,5,1600000000\n", "Line 5: .* has more than the table's 4 cells"),
        (RATINGS_CSV + "The end\n", 'Line 5: the row "The end" has 1 cell'),
        (RATINGS_CSV + "3,4\n", "Line 5: the rating is missing"),
        (RATINGS_CSV + ",4,5,\n", "Line 5: the user is missing"),
        (RATINGS_CSV + "3,4,great,\n", 'Line 5: the rating "great" is not a number.*--skip-inv'),
        (RATINGS_CSV + "3,4,nan,\n", "Line 5: the rating is missing.*--unrated blank"),
        (RATINGS_CSV + "3,4,inf,\n", 'Line 5: the rating "inf" is not a number'),
        (RATINGS_CSV + "3,4,35,\n", "Line 5: 35 is off the rating scale.*MATINEE_MAX_RATING"),
        (RATINGS_CSV + "3,4,-1,\n", "Line 5: -1 is off the rating scale.*MATINEE_MIN_RATING"),
        (RATINGS_CSV * 2, 'Line 5: the rating "rating" is not a number'),
        (BODY + RATINGS_CSV, "Line 1 looks like data"),
        ("1,2,great\n" + BODY, 'Line 1: the rating "great"'),
        ("1,2,4,5\n1,3,2\n", "split at their comma"),
        ("just some words\n", "Line 1: the rating"),
    ],
)
def test_a_refusal_names_the_line_and_the_cause(ratings, text, message):
    with pytest.raises(InvalidFile, match=message):
        ratings(text)


def test_skipping_loads_the_rest_and_lists_the_first_hundred(ratings, monkeypatch):
    monkeypatch.setattr("app.files.text.BLOCK", 400)
    loaded = ratings(RATINGS_CSV + "3,4,x,\n3,4,5,6,7\n" * 70 + BODY * 50, skip_invalid=True)
    assert loaded.rows == RATINGS * 51
    assert loaded.reading.skipped == 140
    assert [row.line for row in loaded.reading.skipped_rows] == list(range(5, 105))
    assert loaded.reading.skipped_rows[0].value == "x"
    assert loaded.reading.describe()[-1] == "  ... and 40 more."


def test_a_message_cannot_drive_the_terminal(ratings):
    with pytest.raises(InvalidFile, match=r'"\\x1b\[2J" holds a control character'):
        ratings(RATINGS_CSV + "\x1b[2J,4,5,\n")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_encoding_is_found_from_an_accent_late_in_the_file(ratings, encoding):
    text = RATINGS_CSV + "1,2,3,\n" * 20_000 + "Zoë’s,2,3,\n"
    assert ratings(text.encode(encoding)).rows[-1][0] == "Zoë’s"


def test_a_byte_that_does_not_fit_the_encoding_is_refused_by_line(ratings):
    text = (RATINGS_CSV + "Zoë,2,3,\n").encode() + "Léon,2,3,\n".encode("cp1252")
    with pytest.raises(InvalidFile, match=r"Line 6: .*--encoding"):
        ratings(text, encoding="utf-8")
    assert ratings(text, encoding="utf-8", skip_invalid=True).rows[-1][0] == "Zoë"


@pytest.mark.parametrize(
    ("title", "encoding"), [("Зимний день", "cp1251"), ("冬の日", "cp932"), ("Amélie", "cp1252")]
)
def test_an_older_encoding_is_found_and_named(movies, title, encoding):
    file = movies(f"id,title\n1,{title}\n".encode(encoding))
    assert (file.movies[0].title, file.reading.encoding) == (title, encoding)
    assert "--encoding" in " ".join(file.reading.notes)


def test_another_encoding_can_be_named(movies):
    text = "id,title\n1,Łódź nocą\n".encode("cp1250")
    assert movies(text, encoding="cp1250").movies[0].title == "Łódź nocą"
    with pytest.raises(InvalidFile, match='cannot be read as "zip"'):
        movies(text, encoding="zip")


@pytest.mark.parametrize(("separator", "option"), [("^", "^"), ("\t", "tab"), (":", ":")])
def test_the_separator_can_be_named(ratings, separator, option):
    assert ratings(RATINGS_CSV.replace(",", separator), separator=option).rows == RATINGS


@pytest.mark.parametrize("skip_invalid", [False, True])
def test_a_file_of_mostly_bad_rows_is_taken_as_misunderstood(ratings, skip_invalid):
    with pytest.raises(InvalidFile, match="3 of 4 rows are invalid") as refusal:
        ratings("1,2,3\n1,3,40\n1,4,50\n1,5,60\n", skip_invalid=skip_invalid)
    assert "--skip-invalid" not in str(refusal.value)


def test_an_endless_line_is_refused(ratings):
    with pytest.raises(TooLarge, match="a line of more than"):
        ratings("1," * 2**21)


def test_a_plain_file_is_read_without_importing_pandas(saved):
    script = (
        "import pathlib, sys; from app.files.ratings import ReadOptions, stage_ratings\n"
        "with stage_ratings(pathlib.Path(sys.argv[1]), ReadOptions(), None) as staged:\n"
        "    print(len(next(staged.batches(10))), 'pandas' in sys.modules)"
    )
    path = saved(RATINGS_CSV + '"ann",tt01,4,2020-01-01\n\n')
    assert subprocess.check_output([sys.executable, "-c", script, path]).split() == [b"4", b"False"]
