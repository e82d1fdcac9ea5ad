"""Times each endpoint, a retrain, and reads while something heavy is going on."""

import json
import random
import time
from contextlib import ExitStack

from benchmarks.bench import report
from benchmarks.reads import EXPORTS, other_reads
from benchmarks.wrk import bare_server, load
from harness.load import load as in_background
from harness.memory import forget_peak, megabytes
from harness.servers import eventually

CALLS = 100_000


def measure(bench):
    """The store must be loaded and have a model."""
    with bench.serving() as server:
        _retrain(server)
    _further_process(bench)
    with bare_server() as bare, ExitStack() as stack:
        started = time.perf_counter()
        server = stack.enter_context(bench.serving())
        report("restart, until ready", f"{time.perf_counter() - started:.2f} s")
        wait_for_idle_worker(server)
        calls = Calls(bench)
        single, top_ten = _reads(server, bare, calls)
        report("API process at rest", f"{megabytes(server.child('API')):.0f} MB")
        batches = load(server.url, calls.many(lambda: calls.pairs(1000), 50))
        ratio = batches.rate * 1000 / single.rate
        report("POST /predict, 1,000 pairs", f"{batches.rate:.0f}/s; {ratio:.0f} times the pairs")
        _export_lists(bench, top_ten.rate)
        _other_reads(server, bare, calls)
        _disturbed(server, calls)
        _against_ceiling("POST /ratings", server, bare, calls.many(calls.rate))
        _after_writes(server, bare, calls)
        _other_writes(server, calls)
        name = "POST /ratings, most by new users for new movies"
        _against_ceiling(name, server, bare, calls.many(calls.rate_new))


class Calls:
    """Requests spread evenly over all users and movies."""

    def __init__(self, bench):
        self._chance = random.Random(0)
        choice = self._chance.choice
        self.user, self.movie = lambda: choice(bench.users), lambda: choice(bench.movies)

    def many(self, make, count=CALLS):
        return [make() for _ in range(count)]

    def predict(self):
        return f"GET /predict?user={self.user()}&movie={self.movie()}"

    def recommend(self, options=""):
        return f"GET /recommend?user={self.user()}{options}"

    def rate(self):
        return f"POST /ratings {json.dumps(self._pair() | {'rating': 4})}"

    def rate_new(self):
        """Four in five of the users have never been seen, and likewise of the movies."""
        new = {side: f"new-{self._chance.getrandbits(48)}" for side in ("user", "movie")}
        new = {side: id_ for side, id_ in new.items() if self._chance.random() < 0.8}
        return f"POST /ratings {json.dumps(self._pair() | new | {'rating': 4})}"

    def pairs(self, count):
        return f"POST /predict {json.dumps({'pairs': self.many(self._pair, count)})}"

    def visitor(self, count, **options):
        ratings = [{"movie": self.movie(), "rating": 1 + at % 5} for at in range(count)]
        return f"POST /recommend {json.dumps({'ratings': ratings, **options})}"

    def _pair(self):
        return {"user": self.user(), "movie": self.movie()}


def _send(server, call):
    method, path, *body = call.split(" ", 2)
    server.request(method, path, content="".join(body)).raise_for_status()


def wait_for_idle_worker(server):
    worker = server.child("worker")
    eventually(lambda: worker.cpu_percent(1) < 10)
    return worker


def _retrain(server):
    """Timed from outside, with default settings."""
    worker = wait_for_idle_worker(server)
    started = time.perf_counter()
    job_id = server.ask_retrain()
    while not (job := server.read(f"/jobs/{job_id}"))["finished_at"]:
        time.sleep(0.05)
    seconds = time.perf_counter() - started
    model = server.read(f"/models/{job['model']}")
    assert server.read("/stats")["model"] == job_id, job
    fits = model["fit_seconds"], model["ranking_seconds"]
    figure = f"{seconds:.1f} s; rating fit {fits[0]:.1f} s, ranking fit {fits[1]:.1f} s"
    report("POST /retrain, until the model answers", figure)
    report("worker's peak", f"{megabytes(worker, peak=True):.0f} MB")


def _further_process(bench):
    with bench.serving("--workers", 2, "--no-worker") as server:
        eventually(lambda: all(process.cpu_percent(1) < 10 for process in server.children("API")))
        load(server.url, (calls := Calls(bench)).many(calls.recommend), 6)
        own = max(process.memory_full_info().uss for process in server.children("API")) / 2**20
        report("each further API process, what it holds alone", f"{own:.0f} MB")


def _against_ceiling(name, server, bare, calls):
    load(server.url, calls[::-1], 2)  # to warm up, with other calls than those that are timed
    ceiling, ours = load(bare, ["GET /"], 2), load(server.url, calls)
    ceiling = (ceiling.rate + load(bare, ["GET /"], 2).rate) / 2
    report(name, f"{ours.rate:.0f}/s; {ours.rate / ceiling:.2f} of a bare route's {ceiling:.0f}")
    return ours


def _rate(name, server, calls, ceiling=None):
    rate = load(server.url, calls, 2).rate
    report(name, f"{rate:.0f}/s" + (f"; {rate / ceiling:.2f} of a bare route" if ceiling else ""))
    _send(server, calls[0])  # which waits behind those that were left unanswered


def _reads(server, bare, calls):
    single = _against_ceiling("GET /predict", server, bare, calls.many(calls.predict))
    return single, _against_ceiling("GET /recommend", server, bare, calls.many(calls.recommend))


def _export_lists(bench, list_rate):
    seconds, peak = bench.run("export", "recommendations", bench.folder / "out.csv")
    ratio = seconds / len(bench.users) * list_rate
    figure = f"{seconds:.1f} s, {peak:.0f} MB; {ratio:.2f} of a GET /recommend for each user"
    report("export recommendations", figure)


def _other_reads(server, bare, calls):
    """Each is short, so one measurement of the bare route serves a few of them."""
    reads = other_reads(server, calls)
    for at, (name, make) in enumerate(reads.items()):
        if at % 5 == 0:
            ceiling = load(bare, ["GET /"], 2).rate
        _rate(name, server, calls.many(make, 5000), ceiling)
    for path in EXPORTS:
        started = time.perf_counter()
        with server.stream("GET", path) as response:
            size = sum(map(len, response.iter_raw()))
        report(f"GET {path}", f"{time.perf_counter() - started:.2f} s for {size / 1e6:.0f} MB")


def _disturbances(server, calls):
    """Gives a function that times reads while some work is being repeated."""
    reads = calls.many(calls.predict)
    at_rest = load(server.url, reads, 6).p99
    report("GET /predict, p99 at rest", f"{at_rest:.1f} ms")

    def during(name, work):
        # The work begins once wrk has connected, so that it is requests that are timed.
        with in_background(lambda n: work(n - 1) if n else time.sleep(1), threads=1):
            p99 = load(server.url, reads, 6).p99
        report(f"  during {name}", f"{p99:.1f} ms; {p99 / at_rest:.1f} times")

    return during


def _after_writes(server, bare, calls):
    """Users who have rated since the model was trained must be folded in."""
    wait_for_idle_worker(server)
    batches, during = calls.many(lambda: calls.pairs(10_000), 20), _disturbances(server, calls)
    during("batches, after those", lambda n: _send(server, batches[n % len(batches)]))
    _against_ceiling("GET /recommend, after those", server, bare, calls.many(calls.recommend))


def _disturbed(server, calls):
    during = _disturbances(server, calls)
    models = [model["id"] for model in server.read("/models")["items"]]
    forget_peak(server.child("API"))
    during("model swaps", lambda n: _send(server, f"POST /models/{models[1 - n % 2]}/activate"))
    _send(server, f"POST /models/{models[0]}/activate")
    report("  API process's peak in those", f"{megabytes(server.child('API'), peak=True):.0f} MB")
    heavy = {
        "batches of 10,000 pairs": calls.pairs(10_000),
        "the heaviest lists": calls.visitor(10_000, n=1000, explain=True, diversity=0.5),
        "exports": "GET /export/ratings",
    }
    for name, call in heavy.items():
        during(name, lambda _, call=call: _send(server, call))
    job_id = server.ask_retrain(epochs=10_000)
    during("the start of a retrain", lambda _: time.sleep(0.1))
    eventually(lambda: server.read(f"/jobs/{job_id}")["progress"])
    during("its fit", lambda _: time.sleep(0.1))
    _send(server, f"DELETE /jobs/{job_id}")
    wait_for_idle_worker(server)


def _other_writes(server, calls):
    for name, make in {
        "PUT /movies/{id}": lambda: f'PUT /movies/{calls.movie()} {{"year": {calls.user() % 99}}}',
        "DELETE /ratings": lambda: f"DELETE /ratings?user={calls.user()}&movie={calls.movie()}",
        "DELETE /users/{id}": lambda: f"DELETE /users/{calls.user()}",
    }.items():
        _rate(name, server, calls.many(make, 5000))
