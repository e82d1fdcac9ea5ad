"""What an experiment has found so far, in figures and in a sentence."""

import math
from collections import Counter
from typing import Literal, TypeAlias

import numpy as np
from pydantic import BaseModel, Field

from app.engine.evaluation.lift import Lift, critical_value, lift
from app.records import KIND_OF_TYPE, Ints, Kind
from app.rules import EventType
from app.services.results.performance import Outcomes, outcomes
from app.storage import exposures, results
from app.storage.database import Transaction
from app.storage.experiments import StoredExperiment
from app.storage.results import DAY_SECONDS

Goal: TypeAlias = Literal["any", EventType, "rating"]
Verdict: TypeAlias = Literal["better", "worse", "no_difference", "too_early", "inconclusive"]

NEGLIGIBLE_LIFT = 0.02
_KINDS_OF_GOAL: dict[str, set[Kind]] = {
    "any": set(Kind) - {Kind.DISMISS},
    "rating": {Kind.RATING},
    **{name: {kind} for name, kind in KIND_OF_TYPE.items()},
}


class Comparison(BaseModel):
    """A variant against the control. A lift of 0.1 is a tenth more actions a user."""

    lift: float | None = Field(
        description="Null with too few users, or if the control did nothing."
    )
    low: float | None = Field(description="The 95% interval, which allows for a look each day.")
    high: float | None
    verdict: Verdict
    summary: str = Field(description="The verdict as a sentence.")


class VariantResult(Outcomes):
    name: str
    users: int = Field(description="How many have been shown it.")
    users_who_acted: int
    actions: int = Field(description="All that they did towards the goal since, on a list or not.")
    comparison: Comparison | None = Field(description="Null for the control.")


def results_of(
    transaction: Transaction, experiment: StoredExperiment, goal: str
) -> list[VariantResult]:
    """The control comes first."""
    names, now = [*experiment.variants], transaction.state.now
    histogram = exposures.actions(transaction, experiment, _KINDS_OF_GOAL[goal])
    variants, counts, users = np.array(histogram, np.int64).reshape(-1, 3).T
    actions = [np.repeat(counts[variants == at], users[variants == at]) for at in range(len(names))]
    lists = [Counter[int]() for _ in names]
    first_day = experiment.started_at // DAY_SECONDS - 1
    for cell, measures in results.counts(transaction, first_day, experiment=experiment.key).items():
        lists[cell.variant].update(measures)

    is_first_day = min(now, experiment.counts_until) < experiment.started_at + DAY_SECONDS
    z, is_over = critical_value(len(names) - 1, is_first_day), now >= experiment.counts_until

    def compared(name: str, own: Ints) -> Comparison:
        found = lift(actions[0], own, z)
        verdict = _verdict(found, is_over, fewer_is_better=goal == "dismiss")
        estimate, low, high = map(_finite, found or [math.inf] * 3)
        summary = _summary(verdict, found, f"“{name}”", f"“{names[0]}”")
        return Comparison(lift=estimate, low=low, high=high, verdict=verdict, summary=summary)

    return [
        VariantResult(
            name=name,
            users=len(own),
            users_who_acted=np.count_nonzero(own),
            actions=int(own.sum()),
            comparison=None if name == names[0] else compared(name, own),
            **outcomes(its_lists),
        )
        for name, own, its_lists in zip(names, actions, lists, strict=True)
    ]


def _verdict(found: Lift | None, is_over: bool, fewer_is_better: bool) -> Verdict:
    if found and (found.low > 0 or found.high < 0):
        return "better" if (found.high < 0) == fewer_is_better else "worse"
    if found and max(-found.low, found.high) < NEGLIGIBLE_LIFT:
        return "no_difference"
    return "inconclusive" if is_over else "too_early"


def _summary(verdict: Verdict, found: Lift | None, name: str, control: str) -> str:
    opening = {
        "better": f"{name} is better than {control}",
        "worse": f"{name} is worse than {control}",
        "no_difference": f"{name} is as good as {control}",
        "too_early": f"It is too early to say whether {name} is better than {control}",
        "inconclusive": f"It ended without showing whether {name} is better than {control}",
    }[verdict]
    if found is None:
        return f"{opening}: too few users have been shown a list and acted."
    if math.isinf(found.high):
        return f"{opening}: the lift is at least {found.low:+.1%}."
    return f"{opening}: the lift is between {found.low:+.1%} and {found.high:+.1%}."


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None
