"""Clients that keep a server busy while a test does something to it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

_MOST_CALLS = 200_000


@contextmanager
def load(call, threads=4):
    """Run `call(number)` over and over. Gives the list to which its results are added."""
    stop, numbers, results = threading.Event(), count(), []

    def repeat():
        while not stop.is_set() and (number := next(numbers)) < _MOST_CALLS:
            results.append(call(number))

    with ThreadPoolExecutor(threads) as pool:
        running = [pool.submit(repeat) for _ in range(threads)]
        try:
            yield results
        finally:
            stop.set()
    for thread in running:
        thread.result()


def all_ratings(server):
    return sorted(server.get("/export/ratings").text.splitlines()[1:])


def all_events(server):
    return sorted(server.get("/export/events").text.splitlines()[1:])


def without_id(answer):
    """No two lists have the same id, though all else be equal."""
    return {name: value for name, value in answer.items() if name != "list"}


def all_answers(server, users):
    calls = [f"/recommend?user={user}&n=50&explain=true&fallback=true" for user in users]
    calls += [f"/predict?user={user}&movie=m1&fallback=true" for user in users]
    calls += "/popular", "/similar?movie=m1"
    return [without_id(server.get(call).json()) for call in calls]
