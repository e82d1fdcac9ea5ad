"""Keeping child processes running until this one is told to stop."""

import multiprocessing
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.process import BaseProcess

from app.logs import log

POLL_SECONDS = 0.1
RESTART_SECONDS = 1  # so that a child which cannot start does not spin


@dataclass
class Child:
    name: str
    run: Callable[[], object]  # it is pickled, and called in a new interpreter
    process: BaseProcess | None = None
    start_at: float = 0

    def keep_running(self) -> None:
        if self.process is None and time.monotonic() >= self.start_at:
            process = multiprocessing.get_context("spawn").Process(target=self.run, name=self.name)
            process.start()
            self.process = process
            log.info("Started the %s, process %d.", self.name, process.pid)
        elif self.process and not self.process.is_alive():
            code = self.process.exitcode
            log.warning("The %s ended with code %s. Starting another.", self.name, code)
            self.process, self.start_at = None, time.monotonic() + RESTART_SECONDS


def supervise(children: list[Child], on_stop: Callable[[], object], stop_seconds: float) -> None:
    """Return after Ctrl-C or SIGTERM, once every child has ended or has had `stop_seconds` to."""
    stopping = stop_signal()
    try:
        while not stopping.is_set():
            for child in children:
                child.keep_running()
            time.sleep(POLL_SECONDS)
    finally:
        on_stop()
        processes = [child.process for child in children if child.process]
        for process in processes:
            process.terminate()
        deadline = time.monotonic() + stop_seconds
        for process in processes:
            process.join(max(deadline - time.monotonic(), 0))
            process.kill()
            process.join()


def stop_signal() -> threading.Event:
    """An event that Ctrl-C and SIGTERM set, in place of what they usually do."""
    stopping = threading.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: stopping.set())
    return stopping


def when_parent_dies(act: Callable[[], object]) -> None:
    def watch(parent: BaseProcess) -> None:
        parent.join()
        act()

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=[parent], daemon=True).start()
