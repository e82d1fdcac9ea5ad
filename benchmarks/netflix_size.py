"""A hundred million generated ratings, once through import, a default retrain and serving.

python -m benchmarks.netflix_size
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bench import Bench, report, write_ratings
from benchmarks.serving import Calls, wait_for_idle_worker
from benchmarks.wrk import load
from harness.memory import megabytes


def measure(folder, size="100m"):
    file = folder / "ratings.csv"
    bench = Bench(folder, file, *write_ratings(size, file))
    for name, arguments in {"import": ("import", "ratings", file), "train": ("train",)}.items():
        report(name, "{:.0f} s, {:.0f} MB".format(*bench.run(*arguments)))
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
