"""What counting lists costs a read, and how often an experiment's interval is wrong.

python -m benchmarks.results [--only reads|intervals] [--size 100k] [--rounds 9] [--runs 1000]
"""

import argparse
import gc
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import psutil

from app.api.application import create_app
from app.api.routes import recommendations
from app.services.results.showing import Showing
from app.settings import Settings
from benchmarks.bench import SIZES, Bench, report, write_ratings
from benchmarks.serving import Calls
from benchmarks.wrk import load
from harness.postgres import free_port
from harness.servers import Client, environment_of, eventually
from harness.site import Site, ever_wrong

SITES = {
    "1 user in 200 acts 100 times as often": Site(6_000, 0.3, 0.005),
    "1 in 100 does, and users act a tenth as often": Site(6_000, 0.03, 0.01),
    "1 in 200 does, and all arrive in the first week": Site(6_000, 0.3, 0.005, arrival_days=7),
    "no heavy users, and few ever act": Site(6_000, 0.0005, 0),
}
PLANTED_LIFT = 0.2


def app_that_can_skip_counting():
    """The service, but that a list at the placement `uncounted` is made and nothing more."""

    uncounted = SimpleNamespace(answer=lambda make: make())

    def showing(tally, snapshot, placement, who, options):
        if placement == "uncounted":
            return uncounted
        return Showing(tally, snapshot, placement, who, options)

    recommendations.Showing = showing
    # As in `serve`.
    sys.setswitchinterval(0.0005)
    gc.set_threshold(50_000)
    return create_app(Settings())


def reads(folder, size, rounds):
    """One process answers for the three placements in turn, so that each ratio is of neighbours."""
    bench = Bench(folder, folder / "ratings.csv", *write_ratings(size, folder / "ratings.csv"))
    bench.run("import", "ratings", bench.ratings_file)
    bench.run("train")
    calls, port = Calls(bench), free_port()
    asked = {
        placement: calls.many(lambda at=placement: calls.recommend(f"&placement={at}"))
        for placement in ("uncounted", "counted", "in-experiment")
    }
    options = ["--factory", f"--port={port}", "--no-access-log", "--log-level=warning"]
    command = [sys.executable, "-m", "uvicorn", "benchmarks.results:app_that_can_skip_counting"]
    environment = os.environ | environment_of(bench.settings)
    with subprocess.Popen([*command, *options], env=environment) as process:
        try:
            server = Client(port, bench.settings)
            eventually(lambda: server.get("/ready").is_success)
            plan = {"placement": "in-experiment", "variants": {"a": {"n": 10}, "b": {"n": 10}}}
            server.put("/experiments/equal", json=plan).raise_for_status()
            load(server.url, asked["uncounted"], 1)
            turns = [
                {name: _rates(server, process.pid, own) for name, own in asked.items()}
                for _ in range(rounds)
            ]
        finally:
            process.terminate()
    print(f"\nGET /recommend on {size} ratings, the medians of {rounds} rounds")
    for name in asked:
        rate = median(turn[name][0] for turn in turns)
        ratios = [median(t[name][at] / t["uncounted"][at] for t in turns) for at in (0, 1)]
        report(name, "{:.0f}/s; {:.3f} of uncounted, or {:.3f} by CPU time".format(rate, *ratios))


def _rates(server, pid, calls, seconds=4):
    """Lists a second, and lists a second of the process's CPU time, the last flush included."""
    before = sum(psutil.Process(pid).cpu_times()[:2])
    rate = load(server.url, calls, seconds).rate
    server.read("/experiments")
    return rate, rate * seconds / (sum(psutil.Process(pid).cpu_times()[:2]) - before)


def intervals(runs):
    for name, site in SITES.items():
        print(f"\n{runs:,} experiments on {site.users:,} users, seen daily for 90 days: {name}")
        report("equal variants are ever called different", f"{ever_wrong(site, 0, runs):.1%}")
        covered = 1 - ever_wrong(site, PLANTED_LIFT, runs, seed=1)
        report(f"every look covers a planted lift of {PLANTED_LIFT:.0%}", f"{covered:.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["reads", "intervals"])
    parser.add_argument("--size", choices=SIZES, default="100k")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--runs", type=int, default=1000)
    arguments = parser.parse_args()
    if arguments.only != "intervals":
        with TemporaryDirectory() as folder:
            reads(Path(folder), arguments.size, arguments.rounds)
    if arguments.only != "reads":
        intervals(arguments.runs)


if __name__ == "__main__":
    main()
