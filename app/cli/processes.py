"""Starting, watching and stopping the processes of a service."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from app.logs import configure_logging, log
from app.settings import Settings

if TYPE_CHECKING:
    from fastapi import FastAPI

_STOP_SECONDS = 10


def api_process() -> "FastAPI":
    """What uvicorn calls in each API process. The settings come through the environment."""
    from app.api.application import create_app
    from app.dashboard.application import add_dashboard

    settings = Settings()
    configure_logging(settings)
    _when_parent_dies(lambda: os.kill(os.getpid(), signal.SIGTERM))
    # While another thread has work, the event loop waits this long for the GIL after each I/O.
    sys.setswitchinterval(0.0005)
    app = add_dashboard(create_app(settings), settings)
    gc.set_threshold(50_000)
    gc.freeze()  # so that full collections do not walk every imported module
    return app


def run_worker(settings: Settings) -> NoReturn:
    """Work until a signal comes, or until the process that started this one dies."""
    stopping = threading.Event()
    signal.signal(signal.SIGINT, lambda *_: stopping.set())
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    _when_parent_dies(stopping.set)
    configure_logging(settings)

    from app.services.store import Store
    from app.services.worker.loop import Worker

    worker = Worker(Store(settings))
    threading.Thread(target=worker.run, daemon=True).start()
    stopping.wait()
    worker.stop()
    exit_at_once()


def exit_at_once(complaint: str | None = None) -> NoReturn:
    """An ordinary exit would wait for a fit's threads, which cannot be interrupted."""
    if complaint:
        print(complaint, file=sys.stderr, flush=True)
    os._exit(1 if complaint else 0)


@contextmanager
def supervised_worker(settings: Settings) -> Iterator[None]:
    """Keep a worker process running for as long as the block does."""
    stopping = threading.Event()

    def supervise() -> None:
        while True:
            spawn = multiprocessing.get_context("spawn")
            process = spawn.Process(target=_worker_process, args=[settings], name="worker")
            process.start()
            while process.is_alive() and not stopping.wait(0.1):
                pass
            process.terminate()
            process.join(_STOP_SECONDS)
            process.kill()
            # After Ctrl-C the worker is gone, but the API may still be finishing its requests.
            if stopping.wait(1 if process.exitcode else _STOP_SECONDS):
                return
            log.warning("The worker ended with code %s. Starting another.", process.exitcode)

    supervisor = threading.Thread(target=supervise, name="supervise")
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()


def _worker_process(settings: Settings) -> None:
    if hasattr(os, "nice"):
        os.nice(5)  # behind the API's requests, but not so far that a busy machine starves it
    run_worker(settings)


def _when_parent_dies(act: Callable[[], object]) -> None:
    def watch(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        act()

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=[parent], daemon=True).start()
