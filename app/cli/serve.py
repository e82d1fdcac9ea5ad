"""`matinee serve`."""

import socket
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from app.api.origins import is_loopback
from app.cli.context import store_options, worker_options
from app.cli.demo import CREDIT, demo_files, demo_settings
from app.cli.files import check_event_flags, load
from app.cli.options import options_of, parse
from app.cli.processes import run_service
from app.errors import InvalidRequest, Unavailable, WrongModelStore
from app.files.options import EventOptions
from app.logs import configure_logging, log
from app.settings import Settings

if TYPE_CHECKING:
    from app.services.store import Store


@click.command()
@click.option("--demo", is_flag=True, help="Serve MovieLens ratings, apart from your own data.")
@click.option("--ratings", metavar="FILE", help="Seed an empty store with these.")
@click.option("--events", metavar="FILE", help="Seed an empty store with these.")
@click.option("--movies", metavar="FILE", help="Seed an empty store with this catalogue.")
@click.option("--no-worker", is_flag=True, help="Leave training to a separate `matinee worker`.")
@options_of(Settings, "host", "port", "workers", "root_path", "access_log")
@store_options
@worker_options
@options_of(EventOptions)
def serve(
    demo: bool, ratings: str, events: str, movies: str, no_worker: bool, **flags: Any
) -> None:
    """Run the API, the dashboard and a worker that trains.

    The flags from --columns on say how to read the --ratings and --events files. When there are
    both, --columns, --part and --wide are for the ratings alone.
    """
    from app.services.memory import release_free_memory
    from app.services.seeding import seed

    settings, options = parse(Settings, flags), parse(EventOptions, flags)
    check_event_flags(options, has_events=bool(events))
    _listen(settings).close()  # to say so now, rather than after a long import
    if demo:
        if ratings or events or movies or flags["database_url"] or flags["model_store"]:
            raise InvalidRequest("The demo keeps apart from your data: leave out --demo to use it.")
        settings = demo_settings(settings)
        click.echo(CREDIT)
        seed(settings, _load_demo)
    _check_store(settings)
    for_events = (
        options.model_copy(update={"columns": "", "part": "", "wide": "no"}) if ratings else options
    )
    feedback = {"ratings": (ratings, options), "events": (events, for_events)}
    _seed(settings, {"movies": (movies, EventOptions()), **feedback})
    release_free_memory()
    with _listen(settings) as listener:
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        address = f"http://{host}:{settings.port}"
        click.echo(f"Dashboard: {address}/\nAPI docs:  {address}/docs\nPress Ctrl-C to stop.")
        run_service(settings, listener, with_worker=not no_worker)


def _load_demo(store: "Store") -> None:
    with demo_files() as (movies, ratings):
        load(store, "movies", movies, EventOptions())
        load(store, "ratings", ratings, EventOptions())


def _seed(settings: Settings, files: Mapping[str, tuple[str | None, EventOptions]]) -> None:
    """`files` gives, for each kind, where the file is and how to read it."""
    from app.files.sources import open_source
    from app.services.seeding import seed

    def load_all(store: "Store") -> None:
        for kind, (source, options) in files.items():
            if source:
                with open_source(source) as path:
                    click.echo("\n".join(load(store, kind, path, options)))

    flags = " and ".join(f"--{kind}" for kind, (source, _) in files.items() if source)
    if flags and not seed(settings, load_all):
        click.echo(f"Skipping {flags}, since the store is in use. `matinee import` adds to it.")


def _check_store(settings: Settings) -> None:
    """Refuse a wrong model store. One that is only down for now is outlasted."""
    from app.services.missing_files import find_lost_models
    from app.services.store import Store

    configure_logging(settings)
    with Store(settings) as store:
        try:
            find_lost_models(store)
        except WrongModelStore:
            raise
        except Unavailable as error:
            log.warning("%s", error)


def _listen(settings: Settings) -> socket.socket:
    if not settings.api_key and not is_loopback(settings.host):
        raise InvalidRequest(
            f"Listening on {settings.host} would let anyone read and change your ratings."
            " Set a key first, and send it as a Bearer token:\n  export MATINEE_API_KEY="
            "$(python3 -c 'import secrets; print(secrets.token_urlsafe())')"
        )
    is_v6 = ":" in settings.host
    family = socket.AF_INET6 if is_v6 else socket.AF_INET
    try:
        return socket.create_server(
            (settings.host, settings.port), family=family, dualstack_ipv6=is_v6
        )
    except OSError as error:
        raise InvalidRequest(
            f"Cannot listen on {settings.host}, port {settings.port}:"
            f" {str(error.strerror).partition(' (while')[0]}. Choose another --port or --host."
        ) from None
