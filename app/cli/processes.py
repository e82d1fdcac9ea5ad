"""The processes of a service: its API processes and its worker, under one supervisor."""

import gc
import os
import signal
import socket
import sys
import threading
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

from app.cli.shared_counts import share_counts
from app.cli.supervisor import Child, stop_signal, supervise, when_parent_dies
from app.errors import Unavailable
from app.logs import configure_logging, log
from app.settings import Settings

GRACE_SECONDS = 20
# A load balancer keeps an idle connection for one to ten minutes. If this end closed it first, a
# request sent at that moment would fail.
KEEP_ALIVE_SECONDS = 620


def run_service(settings: Settings, listener: socket.socket, with_worker: bool) -> None:
    """This process holds the port, so a request waits there while an API process is replaced."""
    with ExitStack() as cleanup:
        counts = None
        if settings.workers > 1:
            counts = Path(cleanup.enter_context(TemporaryDirectory(prefix="matinee-metrics-")))
        api = partial(_api_process, settings, listener, counts)
        children = [Child("API", api) for _ in range(settings.workers)]
        if with_worker:
            children.append(Child("worker", partial(_worker_process, settings)))
        supervise(children, on_stop=listener.close, stop_seconds=GRACE_SECONDS + 5)


def run_worker(settings: Settings) -> NoReturn:
    """Work until Ctrl-C or SIGTERM."""
    stopping = stop_signal()
    configure_logging(settings)

    from app.services.store import Store
    from app.services.worker.loop import Worker

    with Store(settings) as store:
        worker = Worker(store)
        threading.Thread(target=worker.run, daemon=True).start()
        stopping.wait()
        worker.stop()
    exit_at_once()


def exit_at_once(complaint: str | None = None) -> NoReturn:
    """An ordinary exit would wait for a fit's threads, which cannot be interrupted."""
    if complaint:
        print(complaint, file=sys.stderr, flush=True)
    os._exit(1 if complaint else 0)


def _api_process(settings: Settings, listener: socket.socket, counts: Path | None) -> None:
    _begin_child(settings)
    if counts:
        share_counts(counts)

    import uvicorn

    from app.api.application import create_app
    from app.dashboard.application import add_dashboard

    # While another thread has work, the event loop waits this long for the GIL after each I/O.
    sys.setswitchinterval(0.0005)
    config = uvicorn.Config(
        add_dashboard(create_app(settings)),
        root_path=settings.root_path,
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    gc.freeze()  # so that full collections do not walk every imported module
    uvicorn.Server(config).run([listener])


def _worker_process(settings: Settings) -> None:
    if hasattr(os, "nice"):
        os.nice(5)  # behind the API's requests, but not so far that a busy machine starves it
    _begin_child(settings)
    run_worker(settings)


def _begin_child(settings: Settings) -> None:
    """Tie this process to its supervisor, and wait for the database if it is down."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the supervisor hears Ctrl-C, and passes it on
    when_parent_dies(lambda: os.kill(os.getpid(), signal.SIGTERM))
    configure_logging(settings)
    gc.set_threshold(50_000)

    from app.services.store import Store

    trouble = None
    while True:
        try:
            with Store(settings):
                return
        except Unavailable as error:
            if str(error) != trouble:
                log.warning("Waiting to start. %s", trouble := str(error))
        time.sleep(1)
