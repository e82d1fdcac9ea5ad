"""Feeds damaged expressions to the parser, which must give a mask or raise InvalidRequest.

    python -m tests.fuzz.expressions [SECONDS] [SEED]

Each new kind of failure is printed, with an expression that shows it. Each is also searched for.
"""

import random
import sys
import time
import traceback
import warnings
from collections import Counter

from app.engine.data.catalogue import Catalogue
from app.errors import InvalidRequest
from tests.engine.data.filters.test_against_an_oracle import random_expression, random_movie

WORDS = """and or not in is if else for lambda await yield None True now year genres hidden title
    price from age regions new ** // << := ... 1e999 -0 007 0x1f 1_0 1j 1. .5 `` () {} f'{age}' b''
    ''' '\\ud800' '\\N{x}' '0000-01-01' '9999-12-31T23:59-23' /0"""
PIECES = [
    *"()[]{},.:;'\"`\\#@$%^&|~!=<>+-*/\0\n\t\f\xa0\ud800\u202e\uff11²é_",
    *WORDS.split(),
    *["9" * 5000, "9" * 400 + ".0", "not " * 500, "(" * 150, "- " * 3000],
]


def damaged(chance):
    if chance.random() < 0.3:
        return " ".join(chance.choices(PIECES, k=chance.randint(1, 6)))
    parts = random_expression(chance, chance.randrange(3))[0].split(" ")
    for _ in range(chance.randint(1, 2)):
        at = chance.randrange(len(parts) + 1)
        parts[at : at + chance.randrange(2)] = chance.choices(PIECES, k=chance.randrange(3))
    return chance.choice([" ", " ", " ", ""]).join(parts)


def outcomes(seed):
    """An endless stream of expressions, each with what became of it."""
    chance = random.Random(seed)
    movies = (random_movie(chance, key, is_whole=not key)[0] for key in range(20))
    catalogue = Catalogue.of(movie._replace(title=damaged(chance)[:99]) for movie in movies)
    while True:
        expression = damaged(chance)
        try:
            with warnings.catch_warnings(action="error"):
                catalogue.search(expression[:200].replace("\ud800", ""), 5)
                mask = catalogue.matching(expression, 0)
            assert (mask.dtype, mask.shape) == (bool, (20,))
            outcome = "matched"
        except InvalidRequest:
            outcome = "refused"
        except Exception as error:
            outcome = f"{type(error).__name__} in {traceback.extract_tb(error.__traceback__)[-1]}"
        yield expression, outcome


def main(seconds=60.0, seed=0):
    seen, end = Counter(), time.monotonic() + seconds
    for expression, outcome in outcomes(seed):
        if outcome not in {*seen, "matched", "refused"}:
            print(outcome, f"{expression!r:.300}")
        seen[outcome] += 1
        if time.monotonic() > end:
            break
    print(dict(seen))
    return bool(seen.keys() - {"matched", "refused"})


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:])))
