import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from app.files.options import ReadOptions
from app.records import Movie
from app.rules import name_refusal
from app.services import exports, imports
from app.storage import movies as stored_movies
from tests.files.samples import parquet
from tests.files.test_writing import AWKWARD, FORMATS, names, seeded


def column(file, name="a"):
    return [movie.attributes[name] for movie in file.movies]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "2,5", "", "NA", "-3.0"], [1, 2.5, None, None, -3.0]),
        (["1,299.50", "1.299,50", "1 299,5", "ask"], [1299.5, 1299.5, 1299.5, "ask"]),
        (["007", "12", "13"], ["007", "12", "13"]),
        (["1,299", "15"], ["1,299", "15"]),
        (["12345678901234567"], ["12345678901234567"]),
        (["TRUE", "no", ""], [True, False, None]),
        (["t", "f"], [True, False]),
        (["NA", "NO", "DE"], ["NA", "NO", "DE"]),
        (["F"], ["F"]),
        (["a|b, c", "d", ""], [("a", "b, c"), ("d",), None]),
        (['{DE,"a b"}', "{}"], [("DE", "a b"), ()]),
        (["['x', \"y's\"]", "[]"], [("x", "y's"), ()]),
        (["[REC] is a film", "prose"], ["[REC] is a film", "prose"]),
        (["this | that " + "x" * 200], ["this | that " + "x" * 200]),
        (["2024-03-01", "2024-03-02T10:00Z"], ["2024-03-01", "2024-03-02T10:00Z"]),
        (["3/14/2024", "3/1/2024 9:05 PM"], ["2024-03-14", "2024-03-01T21:05:00"]),
        (["01.03.2024"], ["2024-03-01"]),
        (["01/03/2024"], ["01/03/2024"]),
    ],
)
def test_a_columns_cells_show_its_kind(movies, cells, values):
    file = movies("id\ttitle\ta\n" + "".join(f"{n}\tT\t{cell}\n" for n, cell in enumerate(cells)))
    assert repr(column(file)) == repr(values)


def test_a_name_or_the_option_can_state_the_kind(movies):
    assert column(movies("id,a:text\n1,12\n")) == ["12"]
    assert column(movies('id,Cast\n1,"x, y"\n', columns="a:list=Cast")) == [("x", "y")]


def test_typed_files_keep_their_types(movies):
    row = {"id": 1, "zip": "12345", "price": 2.5, "cast": ["a|b"], "stock": {"de": True}}
    expected = {"zip": "12345", "price": 2.5, "cast": ("a|b",), "stock.de": True}
    assert movies(json.dumps(row)).movies[0].attributes == expected
    assert movies(parquet(**{k: [v] for k, v in row.items()})).movies[0].attributes == expected


def test_a_key_that_turns_up_late_is_an_attribute_too(movies, small_blocks):
    rows = [{"id": n, "title": "T"} for n in range(9)] + [{"id": 9, "a": 1}]
    assert column(movies("\n".join(map(json.dumps, rows)))) == [None] * 9 + [1]


def test_a_column_that_cannot_be_an_attribute_is_named_and_the_rest_loads(movies):
    file = movies(",id,title,a,long,b\n0,1,T,2," + "x" * 100_001 + ",3\n", columns="skip=b")
    assert file.movies[0].attributes == {"a": 2}
    assert file.reading.unused == ["column 1", "b", "long"]


def test_an_import_names_the_kinds_and_a_blank_removes_an_attribute(store, saved):
    summary = imports.import_movies(store, saved("id,price,cast\n1,2.5,a|b\n"), ReadOptions())
    assert "Attributes: price (number), cast (list)." in summary.describe()
    imports.import_movies(store, saved("id,price,new\n1,,yes\n"), ReadOptions())
    with store.database.read() as transaction:
        assert stored_movies.find(transaction, "1").attributes == {"cast": ("a", "b"), "new": True}


def test_text_among_numbers_and_a_row_of_totals_are_mentioned(store, saved):
    text = "id,price\n1,2\n2,about 3\n3,4\nTotal,9\n"
    totals, stray = imports.import_movies(store, saved(text), ReadOptions()).reading.notes
    assert '"Total", is read as a movie' in totals
    assert 'no number in 1 row. Values such as "about 3"' in stray


values = st.one_of(
    st.booleans(),
    st.integers(-(2**53), 2**53),
    st.floats(allow_nan=False, allow_infinity=False),
    st.sampled_from(["", "true", "12", "14.03.2021", "{a}", "\\N"]) | names,
    st.lists(st.just("") | names, max_size=3).map(tuple),
)
attribute_names = st.sampled_from(["a", "sku", "id", "name", "b:text", "Unit price", "Drama", "=a"])


@pytest.mark.parametrize("format", FORMATS)
@seeded
@given(listed=st.lists(st.dictionaries(attribute_names, values, max_size=3), max_size=4))
@example(listed=[{text: text} for text in AWKWARD if not name_refusal(text)])
@example(listed=[{"Drama": 1, "Comedy": 0, "a.b": 1, "a": 2}])
def test_exported_attributes_come_back_whole(movies, monkeypatch, store, format, listed):
    catalogue = [Movie(key, str(key), attributes=each) for key, each in enumerate(listed)]
    monkeypatch.setattr(stored_movies, "changed_since", lambda *_: catalogue)
    file = movies(b"".join(exports.export_movies(store, format)))
    back = [{k: v for k, v in movie.attributes.items() if v is not None} for movie in file.movies]
    assert back == listed
