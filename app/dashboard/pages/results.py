"""Live results: what came of the lists, the live error, and experiments."""

from collections.abc import Mapping
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Form, Query, Response
from markupsafe import Markup

from app.dashboard.context import PageDep
from app.dashboard.page_route import PageRoute
from app.reports import charts
from app.services.list_schemas import VariantOptions
from app.services.results import experiments
from app.services.results.experiments import Plan
from app.services.results.performance import DayFigures, performance
from app.services.schemas import Name, TextId
from app.storage.results import KEEP_DAYS

router = APIRouter(route_class=PageRoute)

_MOST_LINES = 4
_DATES_ON_AN_AXIS = 5


@router.get("/ui/results")
def show_results(
    page: PageDep,
    days: Annotated[int, Query(ge=1, le=KEEP_DAYS)] = 30,
    placement: TextId | Literal[""] = "",
    experiment: Name | None = None,
) -> Response:
    page.runtime.tally.flush()
    figures = performance(page.store, page.snapshot, days, placement)
    listed = experiments.list_experiments(page.store)
    first = min(listed, key=lambda each: each.status != "running", default=None)
    name = experiment or (first and first.name)
    by_day, measures = figures.by_day, [name for name, n in figures.total.led_to.items() if n]
    commonest = sorted(measures, key=figures.total.led_to.__getitem__, reverse=True)[:_MOST_LINES]
    shares = {
        measure: [100 * day.shares[measure] if day.lists else None for day in by_day]
        for measure in commonest
    }
    errors = {
        "Live": [day.error.rmse if day.error else None for day in by_day],
        "Promised": [day.error.promised_rmse if day.error else None for day in by_day],
    }
    coverage = {"Shown": [100 * day.coverage if day.lists else None for day in by_day]}
    lists = [day.lists for day in by_day]
    return page.render(
        "results",
        days=days,
        placement=placement,
        figures=figures,
        measures=measures,
        active_days=[day for day in reversed(by_day) if day.lists or day.error],
        experiments=listed,
        experiment=experiments.get_experiment(page.store, name) if name else None,
        lists_chart=charts.bars("Lists shown by day", _dates(by_day), lists, "Day", "Lists"),
        shares_chart=_lines("Share of lists acted on, by day", by_day, shares, "% of lists"),
        coverage_chart=_lines("Catalogue shown by day", by_day, coverage, "% of movies"),
        errors_chart=_lines("Error of predictions by day", by_day, errors, "RMSE"),
    )


@router.post("/ui/results/start")
def start_experiment(
    page: PageDep, name: Annotated[Name, Form()], placement: Annotated[Name, Form()]
) -> Response:
    variants = {"impersonal": VariantOptions(baseline=True), "personal": VariantOptions()}
    page.runtime.tally.flush()
    experiments.put_experiment(
        page.runtime.replica, name, Plan(placement=placement, variants=variants)
    )
    return page.redirect("/ui/results", experiment=name)


@router.post("/ui/results/stop")
def stop_experiment(page: PageDep, name: Annotated[Name, Form()]) -> Response:
    experiments.stop_experiment(page.runtime.replica, name)
    return page.redirect("/ui/results", experiment=name)


def _dates(days: list[DayFigures]) -> list[str]:
    return [f"{each.day.day} {each.day:%b}" for each in days]


def _lines(
    title: str, days: list[DayFigures], series: Mapping[str, list[float | None]], y_label: str
) -> Markup:
    """The axis spans only the days that have a value."""
    places = [at for at in range(len(days)) if any(ys[at] is not None for ys in series.values())]
    dates, step = _dates(days), len(places) // _DATES_ON_AN_AXIS + 1
    points = {name: (range(len(days)), np.array(ys, float)) for name, ys in series.items()}
    return charts.lines(
        title, points, "Day", y_label, x_names={at: dates[at] for at in places[::step]}
    )
