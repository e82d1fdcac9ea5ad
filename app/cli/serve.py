"""`matinee serve`."""

import os
import signal
import socket
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

from app.cli.context import store_options, worker_options
from app.cli.files import load
from app.cli.options import options_of, parse
from app.cli.processes import supervised_worker
from app.errors import InvalidRequest
from app.files.options import ReadOptions
from app.logs import configure_logging
from app.services.access import refuse_to_listen_unguarded
from app.services.demo import CREDIT, demo_files, demo_settings
from app.settings import Settings

if TYPE_CHECKING:
    from app.services.store import Store

_GRACE_SECONDS = 20


@click.command()
@click.option("--demo", is_flag=True, help="Serve MovieLens ratings, apart from your own data.")
@click.option("--ratings", metavar="FILE", help="Load these first, unless they have been before.")
@click.option("--movies", metavar="FILE", help="Load this catalogue first, likewise.")
@click.option("--no-worker", is_flag=True, help="Leave training to a separate `matinee worker`.")
@options_of(Settings, "host", "port", "workers", "root_path", "access_log")
@store_options
@worker_options
@options_of(ReadOptions)
def serve(demo: bool, ratings: str, movies: str, no_worker: bool, **flags: Any) -> None:
    """Run the API, the dashboard and a worker that trains.

    The flags from --columns on say how to read the --ratings file.
    """
    from app.files.sources import open_source
    from app.services.store import Store

    settings, options = parse(Settings, flags), parse(ReadOptions, flags)
    refuse_to_listen_unguarded(settings)
    _check_address(settings)
    if demo:
        if ratings or movies or flags["database_url"] or flags["model_store"]:
            raise InvalidRequest("The demo keeps apart from your data: leave out --demo to use it.")
        settings = demo_settings(settings)
    with Store(settings) as store:
        if demo:
            _load_demo(store)
        for kind, source, how in ("movies", movies, ReadOptions()), ("ratings", ratings, options):
            if source:
                with open_source(source) as path:
                    click.echo("\n".join(load_once(store, kind, path, how)))
    _run(settings, with_worker=not no_worker)


def _load_demo(store: "Store") -> None:
    from app.services.imports import has_imported

    click.echo(CREDIT)
    if not has_imported(store, "ratings"):
        with demo_files() as (movies, ratings):
            load(store, "movies", movies, ReadOptions())
            load(store, "ratings", ratings, ReadOptions())


def load_once(store: "Store", kind: str, path: Path, options: ReadOptions) -> list[str]:
    from app.services.imports import has_imported

    if has_imported(store, kind, path):
        return [f"The {kind} file was loaded before, and is skipped."]
    return load(store, kind, path, options)


def _check_address(settings: Settings) -> None:
    """Say so now, rather than after a long import."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        socket.create_server((settings.host, settings.port), family=family).close()
    except OSError as error:
        raise InvalidRequest(
            f"Cannot listen on {settings.host}, port {settings.port}:"
            f" {str(error.strerror).partition(' (while')[0]}. Choose another --port or --host."
        ) from None


def _run(settings: Settings, with_worker: bool) -> None:
    import uvicorn

    configure_logging(settings)
    os.environ.update(settings.environment())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as running:
        if settings.workers > 1:
            folder = running.enter_context(TemporaryDirectory(prefix="matinee-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        if with_worker:
            running.enter_context(supervised_worker(settings))
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        address = f"http://{host}:{settings.port}"
        click.echo(f"Dashboard: {address}/\nAPI docs:  {address}/docs\nPress Ctrl-C to stop.")
        uvicorn.run(
            "app.cli.processes:api_process",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            root_path=settings.root_path,
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
            timeout_worker_healthcheck=60,
        )
