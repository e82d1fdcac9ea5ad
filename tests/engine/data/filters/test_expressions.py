import numpy as np
import pytest

from app.engine.data.catalogue import Catalogue
from app.errors import InvalidRequest
from app.records import Movie

NOW = 1_714_521_600  # 2024-05-01T00:00:00Z
A = {"price": 5, "was": 9, "age": "PG", "regions": ("DE", "AT"), "from": "2024-04-20", "new": True}
B = {"price": 9.5, "was": 9, "age": "R", "regions": (), "from": "2024-05-01T01:00-02:00"}
C = {"price": "7", "age": 12, "regions": "DE", "größe (cm)": 3, "कीमत": 'it\'s "é"', "new": False}
D = {"price": "n/a", "from": "soon", "new": "yes", "until": NOW + 1}
CATALOGUE = Catalogue.of(
    [
        Movie(0, "a", "Up", ("Comedy",), 2009, False, A),
        Movie(1, "b", "It", ("Horror", "Drama"), 2017, True, B),
        Movie(2, "c", attributes=C),
        Movie(4, "d", year=0, attributes=D),
    ]
)


def matching(expression, catalogue=CATALOGUE):
    return "".join(catalogue[key].id for key in np.flatnonzero(catalogue.matching(expression, NOW)))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('year >= 2005 and age in ("G", "PG") and "DE" in regions and `from` <= now', "a"),
        ('not "horror" in genres', "acd"),
        ("not year > 2010", "ad"),
        ("year is None", "c"),
        ("2000 <= year < 2010", "a"),
        ("(price > 6) & ~(age == 'R') | hidden", "bc"),
        ("price<6\nand new", "a"),
        ("price != 5", "bc"),
        ("price < was", "a"),
        ("price / (was - 9) > 0 or -price * 2 == -14", "c"),
        ('age in ("PG")', "a"),
        ('age not in ["PG", 12]', "b"),
        ('age == "12"', "c"),
        ("age not in ()", "abc"),
        ('"DE" not in regions', "b"),
        ("from >= now - 30 * 86400 and from < now", "a"),
        ('from == "2024-05-01T03:00:00Z"', "b"),
        ("until > now", "d"),
        ("new", "a"),
        ("not new", "c"),
        ("new != true", "c"),
        ("`größe (cm)` == 3", "c"),
        ("कीमत == 'it\\'s \"\\u00e9\"'", "c"),
        ("title is not None", "ab"),
    ],
)
def test_an_expression_selects(expression, expected):
    assert matching(expression) == expected


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("year > 1 and Prise < 3", "14, «Prise» is not an attribute of any .* mean `price`"),
        ("age == PG", "8, «PG» is not an attribute .* quotes"),
        ("age in (G, PG)", "«G» is not a value"),
        ("age = 'PG'", "5, «=» .* write =="),
        ("age == 'PG", "8, «'» is never closed"),
        ("(price < 3", "1, «\\(» is never closed"),
        ("price < 3 and", "11, «and» needs something after it"),
        ("price < 3 AND new", "11, «AND» was not expected"),
        ("age in ('G' 'PG')", "«'PG'» was not expected"),
        ("price < 3 # and new", "«#» has no meaning"),
        ("price == None", "price is None"),
        ("'price' < 3", "names no attribute"),
        ("title <= 'PG'", "holds text, which has no order"),
        ("was < '10'", "«'10'» is neither a number nor a date"),
        ("was == '9'", "holds numbers"),
        ("from > 2015", "holds dates"),
        ("from > '2024-02-30'", "neither a number nor a date"),
        ("from > was", "holds numbers"),
        ("year > now - 5", "epoch seconds"),
        ("genres == 'Drama'", '"a" in genres'),
        ("'1' in was", "holds numbers"),
        ("was", "holds numbers"),
        ("True", "is not a test"),
        ("was == 9007199254740993", "too large"),
        ("len(genres) > 1", "is a call"),
        ("__import__('os').system('true')", "«.» has no meaning"),
        ("price ** 9 > 1", "was not expected"),
        ("not " * 40 + "new", "nested more than 32"),
        ("(" * 300 + "new" + ")" * 300, "nested"),
        ("-" * 9_000 + "price < 1", "nested"),
        ("price" + "+1" * 4_000 + "<1", "nested"),
        (" or ".join(["new"] * 101), "limit of 100"),
        ("x" * 10_001, "1 to 10,000 characters"),
        (" ", "1 to 10,000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_pointed_at(expression, message):
    with pytest.raises(InvalidRequest, match=f"^filter: .*{message}"):
        matching(expression)


def test_the_kind_is_that_of_most_values():
    kinds = CATALOGUE.attribute_kinds
    wanted = {"was": "number", "new": "boolean", "from": "date", "age": "text", "regions": "list"}
    assert kinds.items() >= wanted.items()
    assert CATALOGUE.kind_counts["price"] == {"number": 2, "text": 2}


def test_what_a_change_leaves_alone_stays_the_same_object():
    def priced(price):
        return CATALOGUE.with_movies([CATALOGUE[0]._replace(attributes=A | {"price": price})])

    cheap, after = CATALOGUE.matching("price < 6 and new", NOW), priced(4)
    for name in "visible", "years", "id_ranks", "genre_vectors":
        assert getattr(after, name) is getattr(CATALOGUE, name)
    assert after.matching("price < 6 and new", NOW + 1) is cheap
    assert matching("price < 6 and new", priced(6)) == ""
    assert matching("price < 6 and new") == "a"
