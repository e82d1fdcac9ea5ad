"""Made-up files in the shapes that people bring, by command line, over HTTP and on the page."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from app.cli.main import matinee
from app.errors import InvalidFile
from app.files.options import EventOptions
from app.services import exports, imports
from tests.dashboard.reading import upload
from tests.dashboard.serving import Dashboard
from tests.files.samples import load_ratings

EXAMPLES = Path(__file__).with_name("examples")
SAME = sorted(path.name for path in EXAMPLES.glob("same-*"))
NAMED = "user=Kunde,movie=Artikel,rating=Note"
ME = {"user": "me"}

# A file, its kind and options, and what each of the three ways says of it.
LOADED = [
    *((name, "ratings", {}, f"{6 + ('rerating' in name)} ratings by 3 users") for name in SAME),
    ("clean.csv", "ratings", {}, "6 ratings by 3 users of 3 movies"),
    ("review-app-export.csv", "ratings", {}, "4 ratings by 3 users of 3 movies"),
    ("created-date-column.tsv", "ratings", {}, "4 ratings by 2 users"),
    ("submitted-at.csv", "ratings", {}, "3 ratings by 2 users"),
    ("other-language.csv", "ratings", {"columns": f"{NAMED},time=Datum"}, "4 ratings by 2 users"),
    ("goodreads-shape-with-user.csv", "ratings", {"unrated": "0"}, "2 ratings by 2 users"),
    ("minus-one-watched.csv", "ratings", {"unrated": "-1", "unrated_as": "play"}, "2 ratings"),
    ("play-counts.csv", "events", {"type": "play", "columns": "count=rating"}, "20 events"),
    ("events-no-rating.tsv", "events", {"type": "purchase"}, "3 events"),
    ("shop-events.csv", "events", {}, "4 events by 2 users"),
    ("other-nouns.csv", "ratings", {}, "3 ratings by 2 users of 2 movies"),
    ("label-column.csv", "ratings", {}, "2 ratings"),
    ("mixed-space-and-tab.txt", "ratings", {}, "3 ratings"),
    ("dotted-names-with-prose.csv", "ratings", {}, "3 ratings by 2 users of 2 movies"),
    ("movie-blocks.txt", "ratings", {}, "4 ratings by 3 users of 2 movies"),
    ("wide-form-responses.csv", "ratings", {"wide": "users"}, "5 ratings by 2 users of 3 movies"),
    ("wide-items-by-users.csv", "ratings", {"wide": "movies"}, "8 ratings by 4 users of 3 movies"),
    ("one-person-imdb-shape.csv", "ratings", ME, "3 ratings by 1 user of 3 movies"),
    ("one-person-letterboxd-shape.csv", "ratings", ME, "3 ratings by 1 user of 3 movies"),
    ("one-person-trakt-shape.json", "ratings", ME, "2 ratings by 1 user of 2 movies"),
    ("one-person-goodreads-shape.csv", "ratings", ME | {"unrated": "0"}, "2 ratings by 1 user"),
    ("time-is-a-word.csv", "ratings", {}, "3 ratings"),
    ("atomic.item", "movies", {}, "3 movies"),
    ("one-hot-genres.csv", "movies", {}, "3 movies"),
    ("movies-clean.csv", "movies", {}, "3 movies"),
    ("movies-double-colon.dat", "movies", {}, "3 movies"),
    ("double-colon-with-prose.dat", "movies", {"columns": "movie,title,year,genres,a"}, "3 movies"),
]
REFUSED = [
    ("other-language.csv", "ratings", {"columns": NAMED}, '"Datum" holds dates'),
    ("goodreads-shape-with-user.csv", "ratings", {}, '"not rated".*[Uu]nrated.{1,2}0'),
    ("minus-one-watched.csv", "ratings", {}, '"not rated".*[Uu]nrated.{1,2}-1'),
    ("play-counts.csv", "ratings", {}, "import the file as events"),
    ("events-no-rating.tsv", "ratings", {}, "imported as events"),
    ("wide-form-responses.csv", "ratings", {}, "[Ww]ide.{1,2}users"),
    ("wide-items-by-users.csv", "ratings", {}, "[Ww]ide.{1,2}movies"),
    ("one-person-imdb-shape.csv", "ratings", {}, "one person's"),
    ("user-then-item-list.txt", "ratings", {}, "no table"),
    ("user-then-item-list.txt", "ratings", {"skip_invalid": "true"}, "no table"),
    ("id-year-title-padded.csv", "movies", {"columns": "movie,year,title"}, "Smoke.*3 cells"),
    ("refuse-bad-rating.csv", "ratings", {}, "not a number.*[Ss]kip.invalid"),
    ("refuse-no-rating-column.csv", "ratings", {}, "no rating column"),
    ("refuse-off-scale.csv", "ratings", {}, "off the rating scale"),
    ("refuse-rounded-ids.csv", "ratings", {}, "lost digits"),
]


@pytest.fixture(scope="module")
def three_ways(tmp_path_factory):
    """Checks a file each way against one empty store, and gives the three answers."""
    folder = tmp_path_factory.mktemp("examples")

    def check(name, kind, options):
        flags = [f"--{k.replace('_', '-')}={v}".removesuffix("=true") for k, v in options.items()]
        arguments = ["import", kind, str(EXAMPLES / name), f"--data-dir={folder}", "--dry-run"]
        command = CliRunner().invoke(matinee, [*arguments, *flags])
        content, query = (EXAMPLES / name).read_bytes(), {"dry_run": True, **options}
        response = service.post(f"/import/{kind}", params=query, content=content)
        return command, response, upload(service, content, kind=kind, **query)

    with Dashboard(folder) as service:
        yield check


def test_every_example_is_tried():
    assert {case[0] for case in LOADED + REFUSED} == {path.name for path in EXAMPLES.glob("[!.]*")}


@pytest.mark.parametrize(("name", "kind", "options", "words"), LOADED)
def test_a_file_loads_each_way(three_ways, name, kind, options, words):
    command, response, page = three_ways(name, kind, options)
    assert f"Read {words}" in command.output
    counts = [int(number) for number in re.findall(r"\d+", words)]
    assert [response.json()[key] for key in ("rows", "users", "movies")[: len(counts)]] == counts
    assert words in page


@pytest.mark.parametrize(("name", "kind", "options", "cause"), REFUSED)
def test_a_refusal_gives_the_cause_in_the_language_of_its_place(
    three_ways, name, kind, options, cause
):
    command, response, page = three_ways(name, kind, options)
    assert isinstance(command.exception, InvalidFile)
    assert response.json()["code"] == "invalid_file"
    for message in str(command.exception), response.json()["detail"], page:
        assert re.search(cause, message)
    assert not re.search("--[a-z]|curl", response.json()["detail"] + page)
    assert "`" not in page


@pytest.mark.parametrize("name", SAME)
def test_each_shape_holds_the_same_ratings(name):
    loaded = load_ratings(EXAMPLES / name)
    width = len(loaded.reading.columns)
    rows = [(user, movie.lstrip("0"), *rest)[:width] for user, movie, *rest in loaded.rows]
    assert rows[:6] == [row[:width] for row in load_ratings(EXAMPLES / "clean.csv").rows]


@pytest.mark.parametrize(
    ("name", "kind", "field", "expected"),
    [
        ("created-date-column.tsv", "ratings", "rating", [5, 3, 4]),
        ("submitted-at.csv", "ratings", "rating", [2.5, 4]),
        ("other-language.csv", "ratings", "rating", [4.5, 3, 5]),
        ("review-app-export.csv", "ratings", "movie", ["wool-hat", "clay-jug", "wool-hat"]),
        ("minus-one-watched.csv", "ratings", "rating", [8, 10]),
        ("minus-one-watched.csv", "events", "movie", ["20", "79"]),
        ("play-counts.csv", "events", "count", [47, 21, 54]),
        ("shop-events.csv", "events", "type", ["view", "save", "purchase"]),
        ("movie-blocks.txt", "ratings", "rating", [3, 4, 5]),
        ("wide-items-by-users.csv", "ratings", "rating", [4, 5, 2]),
        (
            "atomic.item",
            "movies",
            "genres",
            [["Drama", "Romance"], ["Comedy"], ["Action", "Thriller"]],
        ),
        ("one-hot-genres.csv", "movies", "genres", [["Drama"], ["Comedy", "Drama"], ["Action"]]),
        ("double-colon-with-prose.dat", "movies", "year", [1995, 1996, 1997]),
        ("movies-double-colon.dat", "movies", "genres", [["Comedy", "Drama"], ["Drama"], []]),
    ],
)
def test_the_right_values_are_stored(store, name, kind, field, expected):
    _, imported_as, options, _ = next(case for case in LOADED if case[0] == name)
    getattr(imports, f"import_{imported_as}")(store, EXAMPLES / name, EventOptions(**options))
    lines = b"".join(getattr(exports, f"export_{kind}")(store, "jsonl")).splitlines()
    assert [json.loads(line)[field] for line in lines[:3]] == expected
