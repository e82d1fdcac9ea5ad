"""How fast events are stored, and what a store of fifty million costs.

python -m benchmarks.events [--events 50000000] [--only posting|size]
"""

import argparse
import json
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.csv

from app.services.schemas import MAX_BATCH
from benchmarks.bench import Bench, report
from benchmarks.serving import Calls
from benchmarks.wrk import load
from harness import datasets
from harness.load import load as in_background
from harness.memory import megabytes
from harness.servers import eventually

SHARES = {"view": 0.8, "save": 0.05, "play": 0.08, "purchase": 0.04, "like": 0.02, "dismiss": 0.01}
EVENTS_PER_RATING = EVENTS_PER_USER = 50


def write_feedback(folder, rows, events_per_rating):
    """Write generated rows as `ratings.csv` and `events.csv`. Returns the ids of both kinds."""
    table = pa.table(list(rows.columns()), names=["user", "movie", "rating", "timestamp"])
    is_rating = np.arange(len(rows)) % (events_per_rating + 1) == 0
    types = np.random.default_rng(0).choice(len(SHARES), (~is_rating).sum(), p=[*SHARES.values()])
    acted = table.filter(~is_rating).set_column(2, "type", pa.array(SHARES).take(types))
    pyarrow.csv.write_csv(table.filter(is_rating), folder / "ratings.csv")
    pyarrow.csv.write_csv(acted, folder / "events.csv")
    return [table[name].unique().to_pylist() for name in ("user", "movie")]


def loaded(folder, events):
    """A trained store of generated events, and a fiftieth as many ratings."""
    folder.mkdir()
    ratings, users = events // EVENTS_PER_RATING, events // EVENTS_PER_USER
    size = events + ratings, users, max(events // 1000, 2000)
    ids = write_feedback(folder, datasets.generated(*size), EVENTS_PER_RATING)
    bench = Bench(folder, folder / "ratings.csv", *ids)
    print(f"\n{events:,} events and {ratings:,} ratings by {len(bench.users):,} users, on SQLite")
    imports = [("import", kind, folder / f"{kind}.csv") for kind in ("events", "ratings")]
    for command in *imports, ("train",):
        report(" ".join(command[:2]), "{:.1f} s, {:.0f} MB".format(*bench.run(*command)))
    return bench


def posting(bench, arrays):
    """With no worker, so that no retrain takes a core from one of the rates."""
    calls, times = Calls(bench), count(1_700_000_000)

    def event():
        body = {"user": calls.user(), "movie": calls.movie(), "type": "view"}
        return f"POST /events {json.dumps(body)}"

    def array(per_user):
        users, now = calls.many(calls.user, MAX_BATCH // per_user) * per_user, next(times)
        return orjson.dumps(
            [{"user": u, "movie": calls.movie(), "type": "view", "timestamp": now} for u in users]
        )

    with bench.serving("--no-worker") as server:
        load(server.url, calls.many(event), 1)
        turns = calls.rate, event, event, calls.rate
        rates = [load(server.url, calls.many(make), 3).rate for make in turns]
        rated, acted = (rates[0] + rates[3]) / 2, (rates[1] + rates[2]) / 2
        report("POST /events, singly", f"{acted:.0f}/s; {acted / rated:.2f} of POST /ratings")
        for clients, per_user in product([8, 1], [10, 1]):
            bodies = [array(per_user) for _ in range(arrays)]
            started = time.perf_counter()
            with ThreadPoolExecutor(clients) as pool:
                answers = pool.map(lambda body: server.post("/events", content=body), bodies)
                stored = sum(answer.json()["stored"] for answer in answers)
            rate = stored / (time.perf_counter() - started)
            report(
                f"arrays of {MAX_BATCH:,}, {per_user} a user, {clients} at once", f"{rate:,.0f}/s"
            )


def size(bench):
    started = time.perf_counter()
    with bench.serving() as server:
        report("start, until ready", f"{time.perf_counter() - started:.1f} s")
        calls = Calls(bench)
        lists = load(server.url, calls.many(calls.recommend))
        report("GET /recommend", "{:.0f}/s, p99 {:.1f} ms".format(*lists))

        def total(_):
            time.sleep(0.1)
            return sum(map(megabytes, server.family()))

        report("all processes, at rest", f"{total(0):.0f} MB")
        with in_background(total, threads=1) as totals:
            job = server.ask_retrain()
            eventually(lambda: time.sleep(1) or server.read(f"/jobs/{job}")["finished_at"], 14_400)
            assert server.read("/stats")["model"] == job, server.read(f"/jobs/{job}")
        report("all processes, at most, through a retrain and a swap", f"{max(totals):.0f} MB")
    on_disk = sum(path.stat().st_size for path in bench.settings.data_dir.rglob("*"))
    report("database and two models on disk", f"{on_disk / 1e9:.2f} GB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=50_000_000, help="in the large store")
    parser.add_argument("--only", choices=["posting", "size"])
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        if arguments.only != "size":
            posting(loaded(Path(folder, "small"), 500_000), arrays=40)
        if arguments.only != "posting":
            size(loaded(Path(folder, "large"), arguments.events))


if __name__ == "__main__":
    main()
