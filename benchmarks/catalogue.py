"""Filters, edits, search and similar movies in a large catalogue with 20 attributes.

python -m benchmarks.catalogue [--movies 100000] [--ratings 2000000] [--database postgresql]
"""

import argparse
import itertools
import json
import random
import time
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from benchmarks.bench import Bench, report
from benchmarks.serving import Calls, wait_for_idle_worker
from benchmarks.wrk import bare_server, load
from harness import datasets
from harness.load import load as in_background
from harness.memory import megabytes
from harness.postgres import Postgres

FILTER = 'price < 15 and age_rating in ("G", "PG") and "DE" in regions'
PRICE_CHANGES = 100  # a second
_REGIONS = "DE", "AT", "CH", "FR", "GB", "US", "CA", "JP"


def generated_movies(count):
    """With made-up words whose frequencies follow Zipf's law, as those of real titles do."""
    chance = random.Random(0)
    syllables = [a + b for a in "bcdfghklmnprstvw" for b in ("a", "e", "i", "o", "u", "an", "er")]
    made_up = ("".join(chance.choices(syllables, k=chance.randint(2, 4))) for _ in range(count))
    vocabulary = ["the", "of", *made_up]
    weights = [*itertools.accumulate(1 / rank for rank in range(1, len(vocabulary) + 1))]

    def words(least, most):
        drawn = chance.choices(vocabulary, cum_weights=weights, k=chance.randint(least, most))
        return " ".join(drawn)

    def names(kind, among, k):
        return [f"{kind} {number}" for number in chance.sample(range(among), k)]

    for movie in range(count):
        year = chance.randint(1950, 2025)
        yield {
            "movie": str(movie),
            "title": f"{words(1, 5).title()} ({year})",
            "genres": names("genre", 20, 2),
            "price": _price(chance),
            "list_price": _price(chance),
            "stock": chance.randrange(200),
            "runtime": chance.randint(70, 180),
            "critics": chance.randrange(101),
            "weight": round(chance.random(), 3),
            **{name: chance.random() < 0.3 for name in ("on_sale", "subtitled", "uhd")},
            "available_from": f"{year}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
            "available_until": f"{chance.randint(2026, 2040)}-12-31",
            "age_rating": chance.choice(["G", "PG", "PG-13", "R"]),
            "language": names("language", 30, 1)[0],
            "studio": names("studio", 500, 1)[0],
            "director": names("director", count // 5, 1)[0],
            "sku": f"SKU-{movie:08}",
            "regions": chance.sample(_REGIONS, chance.randint(1, 6)),
            "cast": names("actor", count // 2, 3),
            "tags": names("tag", 1000, 4),
            "description": words(20, 50),
        }


def _price(chance):
    return chance.randrange(30) + 0.99


def _typed(title, chance):
    """A whole name, the start of one, or one with a letter left out, in equal shares."""
    name = title[:-7].lower()
    at = chance.randrange(1, len(name))
    return chance.choice([name, name[:at], name[:at] + name[at + 1 :]])


def _lists(server, calls, reprice):
    def rate(listed):
        return load(server.url, listed).rate

    plain = calls.many(calls.recommend)
    filtered = [f"{call}&filter={quote(FILTER)}" for call in plain]
    load(server.url, filtered[::-1], 2)  # to warm up, with other calls than those that are timed
    before, with_filter, after = rate(plain), rate(filtered), rate(plain)
    unfiltered = (before + after) / 2
    report("GET /recommend", f"{unfiltered:.0f}/s")
    report(
        "  with a three-part filter", f"{with_filter:.0f}/s; {with_filter / unfiltered:.2f} of it"
    )

    def change(number):
        time.sleep(max(started + number / PRICE_CHANGES - time.perf_counter(), 0))
        method, path, body = reprice().split(" ", 2)
        server.request(method, path, content=body).raise_for_status()

    started = time.perf_counter()
    with in_background(change, threads=64) as changes:
        busy_plain, busy = rate(plain), rate(filtered)
        pace = len(changes) / (time.perf_counter() - started)
    shares = f"{busy / unfiltered:.2f} of it, and {busy / busy_plain:.2f} of no filter meanwhile"
    report(f"  the same, while {pace:.0f} prices change a second", f"{busy:.0f}/s; {shares}")


def measure(bench, titles):
    chance, calls, numbers = random.Random(1), Calls(bench), itertools.count()

    def reprice():
        change = {"attributes": {"price": _price(chance)}}
        return f"PUT /movies/{chance.randrange(len(titles))} {json.dumps(change)}"

    def add():
        change = {"title": chance.choice(titles), "attributes": {"price": _price(chance)}}
        return f"PUT /movies/new{next(numbers)} {json.dumps(change)}"

    def search():
        return f"GET /movies?q={quote(_typed(chance.choice(titles), chance))}"

    with bare_server() as bare, bench.serving() as server:
        wait_for_idle_worker(server)
        report("a bare route", f"{load(bare, ['GET /'], 2).rate:.0f}/s")
        report("API process at rest", f"{megabytes(server.child('API')):.0f} MB")
        for name, path in {
            "the first filter": f"/movies?filter={quote(FILTER)}",
            "the first search": "/movies?q=the",
            "the first GET /attributes": "/attributes",
        }.items():
            seconds = server.get(path).raise_for_status().elapsed.total_seconds()
            report(name, f"{seconds:.2f} s")
        _lists(server, calls, reprice)
        for name, make in {
            "GET /recommend, with fallback": lambda: calls.recommend("&fallback=true"),
            "GET /similar": lambda: f"GET /similar?movie={calls.movie()}",
            "GET /similar, with fallback": lambda: f"GET /similar?movie={calls.movie()}&fallback=1",
            "GET /movies, a search": search,
            "PUT /movies/{id}, a price": reprice,
            "PUT /movies/{id}, a new movie": add,
        }.items():
            report(name, f"{load(server.url, calls.many(make)).rate:.0f}/s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--movies", type=int, default=100_000)
    parser.add_argument("--ratings", type=int, default=2_000_000)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    asked = parser.parse_args()
    on_postgres = Postgres(durable=True) if asked.database == "postgresql" else nullcontext()
    with TemporaryDirectory() as name, on_postgres as postgres:
        folder, titles = Path(name), []
        ratings = datasets.frame(
            datasets.generated(asked.ratings, asked.ratings // 20, asked.movies)
        )
        ratings.to_csv(folder / "ratings.csv", index=False)
        with (folder / "movies.jsonl").open("w") as file:
            for movie in generated_movies(asked.movies):
                titles.append(movie["title"])
                print(json.dumps(movie), file=file)
        ids = (ratings[column].unique().tolist() for column in ("user", "movie"))
        bench = Bench(folder, folder / "ratings.csv", *ids, postgres and postgres.new_database())
        bench.settings = bench.settings.model_copy(update={"auto_retrain": False})
        print(f"{asked.movies:,} movies and {asked.ratings:,} ratings, on {asked.database}")
        for name, command in {
            "import movies": ("import", "movies", folder / "movies.jsonl"),
            "import ratings": ("import", "ratings", bench.ratings_file),
            "train": ("train",),
        }.items():
            report(name, "{:.1f} s, {:.0f} MB".format(*bench.run(*command)))
        measure(bench, titles)


if __name__ == "__main__":
    main()
