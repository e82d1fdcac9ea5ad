"""An evaluation or a sweep as one HTML page that needs nothing else."""

from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from app.engine.data.interactions import interactions_of
from app.engine.evaluation.holdout import Trial
from app.engine.evaluation.report import Report
from app.records import Floats, Ints
from app.reports import charts, tables
from app.services.evaluation.dataset import Dataset
from app.services.evaluation.runs import Sweep
from app.wording import feedback_noun

_MOST_MATRIX_SAMPLES = 2_000_000
_MOST_CURVES = 5


class Figure(NamedTuple):
    title: str
    caption: str
    svg: Markup


def render(data: Dataset, trial: Trial, sweep: Sweep | None = None) -> str:
    """With a sweep, `trial` is that of its best value."""
    report = trial.report
    noun = feedback_noun(report.ratings, report.events)
    model_figures = [_losses(report)] if report.losses else []
    if report.cases.predicted:
        model_figures.append(_actual_against_predicted(data, trial))
    templates = Environment(
        loader=PackageLoader(str(__package__), "."), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("evaluation_page.html").render(
        data=data,
        report=report,
        summary=tables.summary(report),
        tables=tables.of_report(report),
        model_figures=model_figures,
        noun=noun,
        data_figures=_of_data(data, noun),
        sweep=sweep,
        sweep_table=sweep and tables.of_sweep(sweep),
        sweep_figures=sweep and [_swept_errors(sweep), _swept_losses(sweep)],
    )


def _losses(report: Report) -> Figure:
    caption = "A validation error that rises while the training error falls is overfitting."
    if report.settings.early_stopping:
        caption += (
            " Here it is measured on rows cut from the training part, and the model is that of"
            f" epoch {report.settings.epochs:,}."
        )
    train, validation = zip(*((one.train, one.validation) for one in report.losses), strict=True)
    return Figure("Error after each epoch", caption, charts.loss_curves(train, validation))


def _actual_against_predicted(data: Dataset, trial: Trial) -> Figure:
    known = trial.cases == 0
    actual, predicted = data.test_ratings.values[known], trial.predictions[known]
    across = charts.rating_edges(np.append(actual, [predicted.min(), predicted.max()]))
    ends = float(across[0]), float(across[-1])
    counts = np.histogram2d(predicted, actual, [np.linspace(*ends, 41), across])[0]
    title = "Actual against predicted"
    svg = charts.heat_map(title, counts, ends, ends, "Actual", "Predicted", diagonal=True)
    caption = "Darker cells hold more test ratings. Perfect predictions would lie on the line."
    return Figure(title, caption, svg)


def _of_data(data: Dataset, noun: str) -> list[Figure]:
    matrix = data.matrix
    user_counts, movie_counts = matrix.user_counts(), matrix.movie_counts()

    def tail(kind: str, counts: Ints) -> Figure:
        title, top = (
            f"{noun.capitalize()} per {kind}",
            np.sort(counts)[-max(len(counts) // 10, 1) :],
        )
        caption = (
            f"The top {len(top):,} of {len(counts):,} {kind}s have {top.sum() / len(matrix):.0%} "
            f"of the {noun}. The median {kind} has {np.median(counts):,g}."
        )
        labels = f"{kind.title()}s, by rank", noun.capitalize()
        return Figure(title, caption, charts.long_tail(title, counts, *labels))

    sample = slice(None, None, len(matrix) // _MOST_MATRIX_SAMPLES + 1)
    cells = np.histogram2d(
        _ranks(user_counts)[matrix.user_rows()[sample]],
        _ranks(movie_counts)[matrix.movie_rows[sample]],
        bins=(min(matrix.users, 50), min(matrix.movies, 86)),
        range=((0, matrix.users), (0, matrix.movies)),
    )[0]
    title = f"The matrix of {noun}, by popularity"
    labels = "Movies, most popular first", "Users, most active first"
    density = len(interactions_of(matrix)) / (matrix.users * matrix.movies)
    known = Figure(
        title,
        f"Darker cells hold more {noun}. {100 * density:.2g}% of the matrix is known.",
        charts.heat_map(title, cells[::-1], (0, matrix.movies), (matrix.users, 0), *labels),
    )

    figures = [tail("movie", movie_counts), known, tail("user", user_counts)]
    ratings = data.training_ratings
    return [*figures, _ratings_given(ratings.values)] if len(ratings) else figures


def _ratings_given(values: Floats) -> Figure:
    edges = charts.rating_edges(values[:: len(values) // _MOST_MATRIX_SAMPLES + 1])
    title, counts = "Ratings given", np.histogram(values, edges)[0]
    caption = f"The mean is {values.mean():.2f}, and the standard deviation {values.std():.2f}."
    return Figure(title, caption, charts.rating_bars(title, edges, counts))


def _swept_errors(sweep: Sweep) -> Figure:
    points = [point for point in sweep.points if point.report]
    numbers = [
        float(p.value) for p in points if type(p.value) in (int, float) and p.value is not None
    ]
    xs = numbers if len(numbers) == len(points) else list(range(len(points)))
    order = np.argsort(xs)

    def curve(name: str) -> tuple[Floats, Floats]:
        ys = np.array([getattr(point.report, name) for point in points], float)
        return np.array(xs, float)[order], ys[order]

    series = {"Training": curve("train_rmse"), "Validation": curve("rmse")}
    caption = "Choose by the validation error: the training error rewards overfitting."
    if sweep.setting == "cutoff":
        series["Kept movies"] = curve("kept_movies_rmse")
        caption = "Dropping rare movies makes the kept ones an easier test. Choose by validation."
    title = f"Error against {sweep.setting.replace('_', ' ')}"
    svg = charts.lines(
        title,
        series,
        sweep.setting,
        "RMSE",
        log_x=min(xs) > 0 and max(xs) >= 10 * min(xs),
        x_names={x: point.label for x, point in zip(xs, points, strict=True)},
    )
    return Figure(title, caption, svg)


def _swept_losses(sweep: Sweep) -> Figure:
    fitted = [(point.label, point.report.losses) for point in sweep.points if point.report]
    shown = np.unique(np.linspace(0, len(fitted) - 1, _MOST_CURVES).round().astype(int))
    series = {
        label: (np.arange(len(losses)) + 1, np.array([one.validation for one in losses], float))
        for label, losses in (fitted[at] for at in shown)
    }
    title = "Validation error after each epoch"
    caption = f"One line for each value of {sweep.setting}"
    caption += f", up to {_MOST_CURVES}." if len(shown) < len(fitted) else "."
    if sweep.setting == "cutoff":
        caption += " Each is measured on its own kept movies."
    return Figure(title, caption, charts.lines(title, series, "Epoch", "RMSE"))


def _ranks(counts: Ints) -> Ints:
    """The place of each row when the most rated come first."""
    return np.argsort(np.argsort(-counts, kind="stable"))
