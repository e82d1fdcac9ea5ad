"""A hundred million generated rows, once through import, a default retrain and serving.

Half are ratings and half are events. Each movie has 20 attributes.

python -m benchmarks.netflix_size
"""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bench import SIZES, Bench, report
from benchmarks.catalogue import generated_movies
from benchmarks.events import write_feedback
from benchmarks.serving import Calls, wait_for_idle_worker
from benchmarks.wrk import load
from harness import datasets
from harness.memory import megabytes


def measure(folder, size="100m"):
    ids = write_feedback(folder, datasets.generated(*SIZES[size]), events_per_rating=1)
    movies = map(json.dumps, generated_movies(SIZES[size][2]))
    (folder / "movies.jsonl").write_text("\n".join(movies))
    bench, files = (
        Bench(folder, folder / "ratings.csv", *ids),
        ["movies.jsonl", "ratings.csv", "events.csv"],
    )
    imports = [("import", file.partition(".")[0], folder / file) for file in files]
    for command in *imports, ("train",):
        report(" ".join(command[:2]), "{:.0f} s, {:.0f} MB".format(*bench.run(*command)))
    started = time.perf_counter()
    with bench.serving() as server:
        report("start, until ready", f"{time.perf_counter() - started:.1f} s")
        model, calls = server.read("/models")["items"][0], Calls(bench)
        report(
            "final fit", f"{model['fit_seconds']:.0f} s, ranking {model['ranking_seconds']:.0f} s"
        )
        report("RMSE", f"{model['rmse']:.3f}; biases only {model['biases_only']['rmse']:.3f}")
        report(
            "nDCG@10",
            f"{model['ndcg_at_10']:.3f}; most liked {model['most_liked']['ndcg_at_10']:.3f}",
        )
        worker = wait_for_idle_worker(server)
        report(
            "at rest: API, worker",
            f"{megabytes(server.child('API')):.0f} MB, {megabytes(worker):.0f} MB",
        )
        for make in calls.predict, calls.recommend, calls.rate:
            report(
                make.__name__, "{:.0f}/s, p99 {:.1f} ms".format(*load(server.url, calls.many(make)))
            )
        report("API process's peak", f"{megabytes(server.child('API'), peak=True):.0f} MB")
    on_disk = sum(path.stat().st_size for path in bench.settings.data_dir.rglob("*"))
    report("database and model on disk", f"{on_disk / 1e9:.1f} GB")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        measure(Path(scratch))
