"""A store to measure on, reached only through the real command and real sockets."""

import os
import subprocess
import time
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

from app.settings import Settings
from harness import datasets
from harness.servers import MATINEE, Server, environment_of

# Ratings, users and movies. The smallest set is real.
SIZES = {
    "100k": None,
    "1m": (1_000_000, 100_000, 10_000),
    "10m": (10_000_000, 1_000_000, 100_000),
    "100m": (100_000_000, 480_000, 18_000),
}
KEY = "benchmark"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def report(work, figure):
    print(f"  {work:<58}{figure}", flush=True)


def cost_of(*command, environment=None):
    """Run a command. `time` measures it, since a child of this process would inherit its peak."""
    started = time.perf_counter()
    result = subprocess.run(
        ["time", "-f", "%M", *map(str, command)],
        env=os.environ | (environment or {}),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return Cost(time.perf_counter() - started, int(result.stderr.split()[-1]) / 1024)


def write_ratings(size, path):
    """Returns the ids of the users and of the movies."""
    ratings = datasets.generated(*SIZES[size]) if SIZES[size] else datasets.real(datasets.MOVIELENS)
    table = pa.table(list(ratings.columns()), names=["user", "movie", "rating", "timestamp"])
    pyarrow.csv.write_csv(table, path)
    return table["user"].unique().to_pylist(), table["movie"].unique().to_pylist()


class Bench:
    def __init__(self, folder, ratings_file, users, movies, database_url=None):
        self.folder, self.ratings_file, self.users, self.movies = (
            folder,
            ratings_file,
            users,
            movies,
        )
        self.settings = Settings(data_dir=folder / "data", database_url=database_url, api_key=KEY)

    def run(self, *arguments):
        return cost_of(MATINEE, *arguments, environment=environment_of(self.settings))

    @contextmanager
    def serving(self, *arguments, until="/ready"):
        server = Server("serve", *arguments, folder=self.folder, settings=self.settings)
        try:
            yield server.until(until)
        finally:
            server.kill_all()
