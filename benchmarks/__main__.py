"""Times every command and endpoint. Needs Linux, `wrk`, GNU `time` and PostgreSQL's binaries.

python -m benchmarks [--sizes 100k 1m 10m] [--databases sqlite postgresql]
"""

import argparse
import shutil
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import commands, serving, starting
from benchmarks.bench import SIZES, Bench, report, write_ratings
from harness.postgres import Postgres


def measure(folder, size, databases, seconds):
    ratings = folder / "ratings.csv"
    users, movies = write_ratings(size, ratings)
    for database in databases:
        print(f"\n{size} ratings, {len(users):,} users, {len(movies):,} movies, on {database}")
        own = folder / database
        own.mkdir()
        with Postgres(durable=True) if database == "postgresql" else nullcontext() as postgres:
            urls = [postgres and postgres.new_database() for _ in range(3)]
            bench = Bench(own, ratings, users, movies, urls[0])
            times = seconds[database, size] = commands.measure(bench)
            if size == "1m":
                (own / "empty").mkdir()
                empty = Bench(own / "empty", ratings, users, movies, urls[1])
                peer_url = urls[2] or f"sqlite:///{own}/pandas.db"
                commands.beside_pandas(empty, peer_url, times["import ratings"])
            serving.measure(bench)
        shutil.rmtree(own)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="*", choices=SIZES, default=["100k", "1m", "10m"])
    parser.add_argument("--databases", nargs="+", default=["sqlite", "postgresql"])
    arguments, seconds = parser.parse_args(), {}
    with TemporaryDirectory() as folder:
        starting.measure(Path(folder))
        for size in arguments.sizes:
            measure(Path(folder), size, arguments.databases, seconds)
    for database in arguments.databases if {"1m", "10m"} <= set(arguments.sizes) else []:
        print(f"\nTen million ratings against one million, on {database}")
        for name, small in seconds[database, "1m"].items():
            report(name, f"{seconds[database, '10m'][name] / small:.1f} times")


main()
