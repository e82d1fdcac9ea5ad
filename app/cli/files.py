"""`matinee import` and `matinee export`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli.context import progress_bar, store_options
from app.cli.options import options_of, parse
from app.cli.outputs import write_whole
from app.errors import InvalidRequest, NoRatings
from app.files.options import EventOptions
from app.services.list_schemas import RecommendOptions
from app.settings import Settings

if TYPE_CHECKING:
    from app.services.store import Store


@click.command("import")
@click.argument("kind", type=click.Choice(["ratings", "events", "movies"]))
@click.argument("file")
@click.option("--dry-run", is_flag=True, help="Show how the file is understood; store nothing.")
@options_of(EventOptions)
@store_options
def import_(kind: str, file: str, dry_run: bool, **flags: Any) -> None:
    """Load ratings, events or a catalogue.

    FILE is a path, an http(s) URL, or - for standard input.
    """
    from app.files.sources import open_source
    from app.services.store import Store

    options, settings = parse(EventOptions, flags), parse(Settings, flags)
    check_event_flags(options, has_events=kind == "events")
    with open_source(file) as path, Store(settings) as store:
        click.echo("\n".join(load(store, kind, path, options, dry_run)))


def check_event_flags(options: EventOptions, has_events: bool) -> None:
    if (options.type or options.types) and not has_events:
        raise InvalidRequest("--type and --types are only for a file of events.")


def load(
    store: "Store", kind: str, path: Path, options: EventOptions, dry_run: bool = False
) -> list[str]:
    """Import with a progress bar. Returns the lines of the summary."""
    from app.services.imports import import_events, import_movies, import_ratings

    with progress_bar() as show:
        if kind == "events":
            return import_events(store, path, options, dry_run, show).describe()
        run = import_ratings if kind == "ratings" else import_movies
        return run(store, path, options, dry_run, show).describe()


@click.command()
@click.argument("kind", type=click.Choice(["ratings", "events", "movies", "recommendations"]))
@click.argument("file")
@click.option(
    "--format",
    type=click.Choice(["csv", "jsonl", "parquet"]),
    help="By default, what the file's name ends in.",
)
@options_of(
    RecommendOptions, *(name for name in RecommendOptions.model_fields if name != "placement")
)
@store_options
def export(kind: str, file: str, format: Any, **flags: Any) -> None:
    """Write the ratings, the events, the catalogue, or every user's list.

    FILE is a path, or - for standard output. The options of a list are those of /recommend.
    """
    from app.files.writing import format_of
    from app.services import exports
    from app.services.store import Store

    format, options = format or format_of(file), parse(RecommendOptions, flags)
    if options.model_fields_set and kind != "recommendations":
        raise InvalidRequest("The options of a list are only for `export recommendations`.")
    with Store(parse(Settings, flags)) as store:
        # An empty export is far more often the wrong folder, about to replace a good file.
        state = store.database.state()
        held = {
            "ratings": state.ratings,
            "events": state.events,
            "movies": state.last_movie_key + 1,
        }
        if not held.get(kind, state.feedback):
            raise NoRatings(
                store.settings.nothing_stored(kind if kind in held else "ratings or events")
            )
        if kind == "recommendations":
            from app.services.list_export import export_recommendations  # it brings in Numba

            chunks = export_recommendations(store, format, options)
        elif kind == "ratings":
            chunks = exports.export_ratings(store, format)
        elif kind == "events":
            chunks = exports.export_events(store, format)
        else:
            chunks = exports.export_movies(store, format)
        if file == "-":
            sys.stdout.buffer.writelines(chunks)
        else:
            write_whole(Path(file), chunks)
            click.echo(f"Wrote {file}.", err=True)
