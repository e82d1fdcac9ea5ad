"""`matinee import` and `matinee export`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli.context import progress_bar, store_options
from app.cli.options import options_of, parse
from app.cli.outputs import write_whole
from app.errors import NoRatings
from app.files.options import ReadOptions
from app.settings import Settings

if TYPE_CHECKING:
    from app.services.store import Store


@click.command("import")
@click.argument("kind", type=click.Choice(["ratings", "movies"]))
@click.argument("file")
@click.option("--dry-run", is_flag=True, help="Show how the file is understood; store nothing.")
@options_of(ReadOptions)
@store_options
def import_(kind: str, file: str, dry_run: bool, **flags: Any) -> None:
    """Load ratings or a catalogue.

    FILE is a path, an http(s) URL, or - for standard input.
    """
    from app.files.sources import open_source
    from app.services.store import Store

    options, settings = parse(ReadOptions, flags), parse(Settings, flags)
    with open_source(file) as path, Store(settings) as store:
        click.echo("\n".join(load(store, kind, path, options, dry_run)))


def load(
    store: "Store", kind: str, path: Path, options: ReadOptions, dry_run: bool = False
) -> list[str]:
    """Import with a progress bar. Returns the lines of the summary."""
    from app.services.imports import import_movies, import_ratings

    with progress_bar() as show:
        run = import_ratings if kind == "ratings" else import_movies
        return run(store, path, options, dry_run, show).describe()


@click.command()
@click.argument("kind", type=click.Choice(["ratings", "movies", "recommendations"]))
@click.argument("file")
@click.option(
    "--format",
    type=click.Choice(["csv", "jsonl", "parquet"]),
    help="By default, what the file's name ends in.",
)
@click.option(
    "-n",
    "--n",
    type=click.IntRange(1, 1000),
    default=10,
    show_default=True,
    help="How many recommendations for each user.",
)
@store_options
def export(kind: str, file: str, format: Any, n: int, **flags: Any) -> None:
    """Write the ratings, the catalogue, or every user's list.

    FILE is a path, or - for standard output.
    """
    from app.files.writing import format_of
    from app.services import exports
    from app.services.store import Store

    format = format or format_of(file)
    with Store(parse(Settings, flags)) as store:
        # An empty export is far more often the wrong folder, about to replace a good file.
        state = store.database.state()
        if not (state.last_movie_key >= 0 if kind == "movies" else state.ratings):
            raise NoRatings(
                store.settings.nothing_stored("movies" if kind == "movies" else "ratings")
            )
        if kind == "recommendations":
            chunks = exports.export_recommendations(store, format, n)
        elif kind == "ratings":
            chunks = exports.export_ratings(store, format)
        else:
            chunks = exports.export_movies(store, format)
        if file == "-":
            sys.stdout.buffer.writelines(chunks)
        else:
            write_whole(Path(file), chunks)
            click.echo(f"Wrote {file}.", err=True)
