"""What came of the lists that were shown, and how far off the predictions were."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from pydantic import BaseModel, Field

from app.records import TYPE_OF_KIND, Kind
from app.services.replica.snapshot import Snapshot
from app.services.results.tally import bit_set, today
from app.services.store import Store
from app.storage import results
from app.storage.results import ANY, SHOWN, Cell, ErrorSums

MEASURES: dict[str, int] = {
    "any": ANY,
    **{name: kind for kind, name in TYPE_OF_KIND.items()},
    "rating": Kind.RATING,
}


class Outcomes(BaseModel):
    lists: int = Field(description="How many were shown.")
    led_to: dict[str, int] = Field(
        description="How many led to each type of event, a `rating`, or `any` but a dismissal."
    )
    shares: dict[str, float] = Field(description="The same, as shares of the lists.")


class ErrorFigures(BaseModel):
    ratings: int = Field(description="How many were compared with a prediction made just before.")
    rmse: float
    promised_rmse: float | None = Field(description="What the checks of those models measured.")


class Figures(Outcomes):
    movies: int = Field(description="Distinct movies in the lists.")
    coverage: float = Field(description="The share of today's visible catalogue that was shown.")
    error: ErrorFigures | None = Field(description="Of all posted ratings, whatever the placement.")


class DayFigures(Figures):
    day: date


class PlacementFigures(Figures):
    placement: str


class ModelFigures(Figures):
    model: int | None


class Performance(BaseModel):
    total: Figures
    by_day: list[DayFigures] = Field(description="Every day of the period, in UTC, in order.")
    by_placement: list[PlacementFigures] = Field(description="The most shown first.")
    by_model: list[ModelFigures] = Field(description="The newest first.")


@dataclass
class _Group:
    counts: Counter[int] = field(default_factory=Counter)
    movies: int = 0  # a bit set of their keys
    errors: list[ErrorSums] = field(default_factory=list)

    def figures(self, visible: int) -> dict[str, Any]:
        return outcomes(self.counts) | {
            "movies": self.movies.bit_count(),
            "coverage": (self.movies & visible).bit_count() / max(visible.bit_count(), 1),
            "error": _error(self.errors) if self.errors else None,
        }


def performance(
    store: Store,
    snapshot: Snapshot,
    days: int,
    placement: str | None = None,
    model: int | None = None,
) -> Performance:
    """For today and the days before it, `days` in all."""
    first = today() - days + 1
    of_model = {"model": model} if model else {}
    wanted = of_model | ({"placement": placement} if placement else {})
    total = _Group()
    by_day, by_placement, by_model = (defaultdict[Any, _Group](_Group) for _ in range(3))

    def groups_of(cell: Cell) -> list[_Group]:
        return [total, by_day[cell.day], by_placement[cell.placement], by_model[cell.model]]

    with store.database.read() as transaction:
        for cell, counts in results.counts(transaction, first, **wanted).items():
            for group in groups_of(cell):
                group.counts.update(counts)
        for cell, movies in results.movies(transaction, first, **wanted):
            for group in groups_of(cell):
                group.movies |= movies
        for sums in results.errors(transaction, first, **of_model):
            for group in total, by_day[sums.day], by_model[sums.model]:
                group.errors.append(sums)

    visible = bit_set(snapshot.catalogue.visible)
    return Performance(
        total=Figures(**total.figures(visible)),
        by_day=[
            DayFigures(day=date(1970, 1, 1) + timedelta(day), **by_day[day].figures(visible))
            for day in sorted({*range(first, first + days), *by_day})
        ],
        by_placement=[
            PlacementFigures(placement=name, **by_placement[name].figures(visible))
            for name in sorted(by_placement, key=lambda at: (-by_placement[at].counts[SHOWN], at))
        ],
        by_model=[
            ModelFigures(model=number or None, **by_model[number].figures(visible))
            for number in sorted(by_model, reverse=True)
        ],
    )


def outcomes(counts: Counter[int]) -> dict[str, Any]:
    """The fields of `Outcomes`."""
    lists, led_to = counts[SHOWN], {name: counts[measure] for name, measure in MEASURES.items()}
    shares = {name: count / max(lists, 1) for name, count in led_to.items()}
    return {"lists": lists, "led_to": led_to, "shares": shares}


def _error(sums: list[ErrorSums]) -> ErrorFigures:
    """Each model's promise weighs as much as the ratings that it predicted."""
    promises = [
        (each.ratings, each.ratings * each.promised_rmse**2)
        for each in sums
        if each.promised_rmse is not None
    ]
    ratings = sum(each.ratings for each in sums)
    promised = None
    if promises:
        weights, squares = map(sum, zip(*promises, strict=True))
        promised = math.sqrt(squares / weights)
    rmse = math.sqrt(sum(each.squared_error for each in sums) / ratings)
    return ErrorFigures(ratings=ratings, rmse=rmse, promised_rmse=promised)
