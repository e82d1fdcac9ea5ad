"""An evaluation's figures as tables, for the terminal and the HTML report alike."""

from dataclasses import dataclass

from app.engine.evaluation.report import Errors, Lists, Report
from app.engine.rating.trainers.settings import TrainSettings
from app.services.evaluation.runs import Sweep
from app.wording import count, feedback_count


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    note: str = ""

    def text(self) -> str:
        lines = [self.header, *self.rows]
        first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
        padded = ([name.ljust(first), *map(str.rjust, cells, others)] for name, *cells in lines)
        return "\n".join([*("   ".join(line).rstrip() for line in padded), self.note]).rstrip()


def of_report(report: Report) -> list[Table]:
    makers = errors, replay_errors, lists, signals, cases, by_popularity
    return [table for make in makers if (table := make(report))]


def errors(report: Report) -> Table | None:
    if not (report.biases_only and report.mean_only):
        return None
    named: dict[str, Report | Errors] = {
        str(report.settings.trainer): report,
        "biases only": report.biases_only,
        "mean only": report.mean_only,
    }
    rows = [[name, figure(one.rmse), figure(one.mae)] for name, one in named.items()]
    note = f"RMSE on the training ratings: {figure(report.train_rmse)}."
    if report.kept_movies_rmse is not None:
        note += f" On test ratings of movies within the cutoff: {figure(report.kept_movies_rmse)}."
    if report.replay_errors:
        note += "\nThese are from the training part alone, with none of the replay fed in."
    return Table(["Rating error", "RMSE", "MAE"], rows, note)


def replay_errors(report: Report) -> Table | None:
    if not (found := report.replay_errors):
        return None
    rows = [
        ["as served", figure(found.rmse)],
        ["without following the latest ratings", figure(found.without_drift)],
    ]
    note = f"For {count(found.ratings, 'rating')}, each predicted just before it went in."
    return Table(["Rating error in the replay", "RMSE"], rows, note)


def lists(report: Report) -> Table | None:
    if not (report.trending and report.most_liked):
        return None

    def row(name: str, scores: Report | Lists) -> list[str]:
        return [
            name,
            figure(scores.ndcg_at_10),
            figure(scores.recall_at_10),
            f"{scores.coverage:,}",
        ]

    return Table(
        ["Top-ten lists", "nDCG@10", "Recall@10", "Coverage"],
        [
            row("as served", report),
            row("trending", report.trending),
            row("most liked", report.most_liked),
        ],
        f"{count(report.lists, 'list')} for {count(report.list_users, 'user')}, each with a hit "
        "to find. Coverage counts the movies listed.",
    )


def signals(report: Report) -> Table | None:
    rows = [[one.meaning, f"{one.share:.0%}"] for one in report.signals if one.share >= 0.005]
    note = "How much of the order of a list each decides, as learnt from the latest feedback."
    return Table(["What the lists rest on", "Share"], rows, note) if rows else None


def cases(report: Report) -> Table | None:
    if report.users_without_validation is None:  # there were no ratings to fit
        return None
    total = sum(number for _, number in report.cases)
    return Table(
        ["Test ratings", "Count", "Share"],
        [[n.replace("_", " "), f"{c:,}", f"{c / max(total, 1):.1%}"] for n, c in report.cases],
        f"{count(report.users_without_validation, 'user')} had training ratings, "
        "but nothing to validate.",
    )


def by_popularity(report: Report) -> Table | None:
    rows = [
        [
            f"{band.least:,}" + f" to {band.most:,}" * (band.most > band.least),
            f"{band.predicted:,}",
            figure(band.rmse),
            figure(band.biases_only_rmse),
        ]
        for band in report.by_popularity
    ]
    header = ["Ratings of the movie", "Predicted", "RMSE", "Biases only"]
    return Table(header, rows) if rows else None


def of_sweep(sweep: Sweep) -> Table:
    columns = {"Training RMSE": "train_rmse", "Validation RMSE": "rmse"}
    if sweep.setting == "cutoff":
        columns["Kept movies"] = "kept_movies_rmse"
    rows = []
    for point in sweep.points:
        cells = ["failed"] + ["-"] * (len(columns) + 1)
        if report := point.report:
            cells = [figure(getattr(report, name)) for name in columns.values()]
            cells += [f"{report.settings.epochs:,}", f"{report.fit_seconds:.2f}"]
        rows.append([point.label, *cells])
    best = sweep.best_trial.report
    notes = [f"{point.label}: {point.error}" for point in sweep.points if point.error]
    if best.biases_only and best.mean_only:
        notes.append(
            f"Lowest validation error: {sweep.setting} {sweep.best.label}. Biases only: "
            f"{figure(best.biases_only.rmse)}. Mean only: {figure(best.mean_only.rmse)}."
        )
    return Table([sweep.setting, *columns, "Epochs", "Seconds"], rows, "\n".join(notes))


def summary(report: Report) -> list[str]:
    learnt = (
        f"{feedback_count(report.ratings, report.events)} of {count(report.movies, 'movie')} "
        f"by {count(report.users, 'user')}"
    )
    if report.ratings:
        lines = [
            f"Fitted {learnt} in {report.fit_seconds:.2f} s.",
            f"Settings: {_spelt_out(report.settings)}.",
        ]
        if not report.cases.predicted:
            lines.append("No test rating has both a user and a movie with a training rating.")
    else:
        lines = [
            f"Learnt from {learnt}.",
            "Rating errors need ratings, and the training part has none.",
        ]
    if not report.lists:
        lines.append("No list was measured.")
    if report.rejection:
        lines.append(f"A retrain would reject this model. {report.rejection}")
    return lines


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:,.4f}"


def _spelt_out(settings: TrainSettings) -> str:
    def spelt(value: object) -> str:
        if isinstance(value, bool):
            return "on" if value else "off"
        return f"{value:g}" if isinstance(value, float) else str(value)

    given = settings.model_dump(exclude_none=True).items()
    return ", ".join(f"{name.replace('_', ' ')} {spelt(value)}" for name, value in given)
