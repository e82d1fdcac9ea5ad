"""Times each command, and pandas at the same work."""

import sys
import time

import pandas as pd
from sqlalchemy import create_engine, make_url

from app.services.store import Store
from app.storage import bulk_read
from benchmarks.bench import cost_of, report

FIXED = ("--factors", 8, "--epochs", 10)

_PANDAS_IMPORT = """
import sys, pandas, sqlalchemy
pandas.read_csv(sys.argv[1]).to_sql("ratings", sqlalchemy.create_engine(sys.argv[2]), index=False)
"""


def measure(bench):
    """Leaves the store loaded. Returns the seconds of the work that must scale with the data."""
    catalogue = bench.folder / "movies.csv"
    lines = (f"{key},Film {key} ({1950 + key % 70}),Genre {key % 19}\n" for key in bench.movies)
    catalogue.write_text("movie,title,genres\n" + "".join(lines))
    work = {
        "import movies": ("import", "movies", catalogue),
        "import ratings": ("import", "ratings", bench.ratings_file),
        "export ratings": ("export", "ratings", bench.folder / "out.csv"),
        "export movies": ("export", "movies", bench.folder / "out.csv"),
        "evaluate, 8 factors and 10 sweeps": ("evaluate", *FIXED),
        "train, 8 factors and 10 sweeps": ("train", *FIXED),
    }
    seconds = {}
    for name, arguments in work.items():
        seconds[name], peak = bench.run(*arguments)
        report(name, f"{seconds[name]:.2f} s, {peak:.0f} MB")
    return seconds


def beside_pandas(empty, peer_url, command_seconds):
    """`empty` is a bench with nothing stored, and `peer_url` another empty database."""
    url = make_url(peer_url)
    if url.drivername == "postgresql":
        url = url.set(drivername="postgresql+psycopg")
    engine, file = create_engine(url), empty.ratings_file

    def compare(work, ours, peer, theirs):
        report(work, f"{ours:.2f} s; {theirs / ours:.1f} times as fast as {peer}")

    script = cost_of(sys.executable, "-c", _PANDAS_IMPORT, file, url).seconds
    compare("import ratings, start-up included", command_seconds, "a pandas script", script)

    with empty.serving("--no-worker", until="/health") as server:
        server.post("/import/ratings?dry_run=true", content="user,movie,rating\n1,1,1")
        ours = _best(lambda: server.post("/import/ratings", content=file.read_bytes()), 1)
    theirs = _best(lambda: pd.read_csv(file).to_sql("again", engine, index=False), 1)
    compare("POST /import/ratings", ours, "read_csv and to_sql", theirs)

    with Store(empty.settings) as store, store.database.read() as transaction:
        assert transaction.state.ratings == len(pd.read_csv(file))
        ours = _best(lambda: bulk_read.whole(transaction), 3)
    theirs = _best(lambda: pd.read_sql("SELECT * FROM ratings", engine), 3)
    compare("ratings into arrays", ours, "read_sql", theirs)
    engine.dispose()


def _best(work, runs):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)
