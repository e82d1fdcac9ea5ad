"""`matinee evaluate` and `matinee sweep`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli.context import progress_bar
from app.cli.options import Command, options_of, parse
from app.cli.outputs import check_destination, write_whole
from app.engine.rating.trainers.settings import TrainSettings
from app.errors import InvalidRequest
from app.files.options import EventOptions
from app.services.evaluation.options import ListCheckOptions, SplitOptions
from app.settings import Settings

if TYPE_CHECKING:
    from app.services.evaluation.dataset import Dataset

_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


def _shared_options(command: Command) -> Command:
    options = [
        options_of(SplitOptions),
        click.option("--json", "as_json", is_flag=True, help="Print the figures as one object."),
        click.option("--report", type=_OUTPUT, help="Write an HTML page with charts to this file."),
        options_of(TrainSettings),
        options_of(EventOptions),
        options_of(Settings, "data_dir", "database_url"),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@_shared_options
@click.option(
    "--predictions",
    type=_OUTPUT,
    help="Write each test rating, its prediction and its case to a .csv, .jsonl or .parquet file.",
)
@options_of(ListCheckOptions)
def evaluate(as_json: bool, report: Path | None, predictions: Path | None, **flags: Any) -> None:
    """Measure predictions and lists on held-out ratings and events, beside simple baselines.

    What is stored and the served model do not change.
    """
    from app.files.writing import format_of
    from app.reports import evaluation_page, tables
    from app.services.evaluation import runs

    settings, lists = parse(TrainSettings, flags), parse(ListCheckOptions, flags)
    format = format_of(predictions or "")
    data = _load(flags, report, predictions)
    if predictions:
        data.require_ratings("--predictions")
    with progress_bar() as show:
        trial = runs.evaluate(data, settings, lists, show)

    if as_json:
        click.echo(trial.report.model_dump_json())
    else:
        heading = "\n".join([f"{data.description}.", *tables.summary(trial.report)])
        click.echo("\n\n".join([heading, *(t.text() for t in tables.of_report(trial.report))]))
    if predictions:
        write_whole(predictions, runs.predictions_file(data, trial, format))
    if report:
        write_whole(report, [evaluation_page.render(data, trial).encode(errors="replace")])


@click.command()
@click.argument("setting")
@click.argument("values", nargs=-1, required=True)
@_shared_options
def sweep(
    setting: str, values: tuple[str, ...], as_json: bool, report: Path | None, **flags: Any
) -> None:
    """Compare training and validation error for several values of one setting.

    SETTING is any training flag, without its dashes. VALUES are separated by spaces or commas;
    "unset" leaves the choice to the trainer. For example: matinee sweep factors 2,8,32
    """
    from app.reports import evaluation_page, tables
    from app.services.evaluation import runs

    setting, names = setting.replace("-", "_"), TrainSettings.model_fields
    if setting not in names:
        raise InvalidRequest(f"There is no setting {setting}. Choose from {', '.join(names)}.")
    if flags["split"] == "replay":
        raise InvalidRequest(
            "A sweep measures no lists, so it has no replay. Use --split chronological."
        )
    fixed = {name: flags[name] for name in names if flags[name] is not None}
    varied = runs.variations(fixed, setting, " ".join(values).replace(",", " ").split())
    data = _load(flags, report)
    with progress_bar() as show:
        result = runs.sweep(data, setting, varied, show)

    if as_json:
        points = [point.model_dump(mode="json") for point in result.points]
        click.echo(json.dumps({"setting": setting, "best": result.best.value, "points": points}))
    else:
        click.echo(f"{data.description}.\n\n{tables.of_sweep(result).text()}")
    if report:
        write_whole(
            report,
            [evaluation_page.render(data, result.best_trial, result).encode(errors="replace")],
        )


def _load(flags: dict[str, Any], *outputs: Path | None) -> "Dataset":
    """Read the feedback, once it is clear that the results have somewhere to go."""
    from app.services.evaluation import dataset

    split = parse(SplitOptions, flags)
    sources = split.train, split.events, split.test
    taken = [Path(source).expanduser().resolve() for source in sources if source]
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InvalidRequest(f"Cannot write {path}: this command already uses that file.")
        check_destination(path)
        taken.append(path.resolve())
    data = dataset.load(split, parse(EventOptions, flags), parse(Settings, flags))
    for note in data.notes:
        click.echo(note, err=True)
    return data
