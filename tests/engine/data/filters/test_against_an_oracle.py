"""Random expressions on changing catalogues, against SQL's logic done one movie at a time."""

import operator
import random
from collections import Counter
from datetime import UTC, datetime

import numpy as np
import pytest

from app.engine.data.catalogue import Catalogue
from app.records import Movie

DATES = ["2024-05-01", "2024-05-01T02:00:00+02:00", "2024-05-02 12:30", "1969-12-31"]
NOWS = [0, 1_714_521_600, 1_714_600_000]
NUMBERS, TEXTS = [-1, 0, 1, 2.5, 12, 2**53], ["G", "PG", "pg", "", "it's", "李", "12"]
# The usual values of each attribute, and odd ones with what each counts as.
USUAL = {
    "price": NUMBERS,
    "list price": NUMBERS,
    "new": [True, False],
    "from": DATES,
    "age": TEXTS,
    "regions": [(), ("G",), ("PG", "G", "G"), ("12", "李")],
}
ODD = {
    "price": [("12", 12), ("n/a", None), (True, None), (("1",), None)],
    "new": [("true", True), ("yes", None), (1, None)],
    "from": [("soon", None), ("2024-02-30", None), (False, None)],
    "age": [(12, "12"), (12.0, "12"), (False, "false")],
    "regions": [("PG", ("PG",)), (12, ("12",))],
}
ORDERS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def seconds(text):
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def random_movie(chance, key, is_whole=False):
    """The movie, and its row for the oracle: what each value counts as, and which are there."""
    given, row = {}, {}
    for name, usual in USUAL.items():
        if is_whole or (draw := chance.random()) < 0.6:
            given[name] = row[name] = chance.choice(usual)
        elif draw < 0.75 and name in ODD:
            given[name], row[name] = chance.choice(ODD[name])
    year, genres = chance.choice([None, 0, 1, 12]), tuple(chance.sample(TEXTS, chance.randrange(3)))
    row |= {"year": year, "genres": [genre.lower() for genre in genres]}
    row["from"] = row.get("from") and seconds(row["from"])
    row["present"] = {*given, *["year"] * (year is not None)}
    return Movie(key, str(key), None, genres, year, chance.random() < 0.2, given), row


def unless_missing(function, *names):
    """None is SQL's NULL."""

    def test(row, now):
        values = [now if name == "now" else row.get(name) for name in names]
        return None if any(value is None for value in values) else function(*values)

    return test


def random_test(chance):
    sign, compare = chance.choice([*ORDERS.items()])
    name, number = chance.choice(["price", "year", "list price"]), chance.choice(NUMBERS)
    text, date, no = chance.choice(TEXTS), chance.choice(DATES), chance.choice(["", "not "])
    texts, numbers = (chance.sample(some, chance.randint(1, 3)) for some in (TEXTS, NUMBERS))
    anything = chance.choice([*USUAL, "year"])
    if chance.random() < 0.1:
        return f"`{anything}` is {no}None", lambda row, _: (anything in row["present"]) == bool(no)
    spelt, function, *names = chance.choice(
        [
            (f"`{name}` {sign} {number}", lambda v: compare(v, number), name),
            (f"{number} {sign} `{name}`", lambda v: compare(number, v), name),
            (f"0 < `{name}` {sign} {number}", lambda v: v > 0 and compare(v, number), name),
            (f"price {sign} `{name}`", compare, "price", name),
            (f"price/2 - 1 {sign} -`{name}`", lambda a, b: compare(a / 2 - 1, -b), "price", name),
            (f"`{name}` {no}in {numbers}", lambda v: (v in numbers) != bool(no), name),
            (f"age {no}in {tuple(texts)}", lambda v: (v in texts) != bool(no), "age"),
            (f"age != {text!r}", lambda v: v != text, "age"),
            (f"{text!r} {no}in regions", lambda v: (text in v) != bool(no), "regions"),
            (f"{text!r} in genres", lambda v: text.lower() in v, "genres"),
            (f"from {sign} {date!r}", lambda v: compare(v, seconds(date)), "from"),
            (f"from {sign} now", compare, "from", "now"),
            ("now - from < 86400", lambda now, v: now - v < 86400, "now", "from"),
            ("new", bool, "new"),
            ("new == False", operator.not_, "new"),
        ]
    )
    return spelt, unless_missing(function, *names)


def random_expression(chance, depth=3):
    """Its text, and a function from a row and the time to True, False or None."""
    if not depth or (draw := chance.random()) < 0.25:
        return random_test(chance)
    if draw < 0.5:
        spelt, test = random_expression(chance, depth - 1)
        return f"not ({spelt})", lambda *at: {True: False, False: True, None: None}[test(*at)]
    parts = [random_expression(chance, depth - 1) for _ in range(chance.randint(2, 3))]
    word, decisive = chance.choice([("and", False), ("&", False), ("or", True), ("|", True)])

    def joined(*at):
        answers = [test(*at) for _, test in parts]
        return decisive if decisive in answers else None if None in answers else not decisive

    return f" {word} ".join(f"({spelt})" for spelt, _ in parts), joined


@pytest.mark.parametrize("seed", range(3))
def test_every_version_of_a_catalogue_matches_as_the_oracle_does(seed, long):
    chance, verdicts = random.Random(seed), Counter()
    movie, row = random_movie(chance, 0, is_whole=True)  # so that every test suits its attribute
    versions = [(Catalogue.of([movie]), {0: row})]
    expressions = [random_expression(chance) for _ in range(10)]
    for _ in range(3000 if long else 120):
        catalogue, rows = chance.choice(versions[-3:])
        keys = chance.sample([*range(1, 20), 511, 512, 1500], chance.randint(1, 4))
        if chance.random() < 0.2:
            catalogue, rows = catalogue.without(keys), {k: rows[k] for k in rows.keys() - keys}
        else:
            made = [random_movie(chance, key) for key in keys]
            catalogue = catalogue.with_movies(movie for movie, _ in made)
            rows = rows | {movie.key: row for movie, row in made}
        versions.append((catalogue, rows))
        expressions[chance.randrange(10)] = random_expression(chance)
        for spelt, test in chance.sample(expressions, 5):
            (catalogue, rows), now = chance.choice(versions[-4:]), chance.choice(NOWS)
            answers = {key: test(row, now) for key, row in sorted(rows.items())}
            mask = catalogue.matching(spelt, now)
            assert len(mask) == len(catalogue.visible)
            assert np.flatnonzero(mask).tolist() == [k for k in answers if answers[k]], spelt
            verdicts.update(answers.values())
        fresh = Catalogue.of(reversed(list(catalogue)))
        assert catalogue.attribute_summaries() == fresh.attribute_summaries()
    assert min(verdicts[verdict] for verdict in (True, False, None)) > 500


def test_an_attribute_and_its_kind_stay_known_when_no_movie_has_them():
    before = Catalogue.of([Movie(0, "a", attributes={"sale": True})])
    assert before.matching("sale", 0).tolist() == [True]
    for after in before.with_movies([Movie(0, "a", attributes={"sale": 1})]), before.without([0]):
        assert after.matching("sale", 0).tolist() == [False]
