"""Starting, reading, stopping and deleting experiments."""

import secrets
from typing import Any, Literal, Self, cast

from pydantic import BaseModel, Field, model_validator

from app.engine.data.catalogue import Catalogue
from app.errors import Conflict, NotFound
from app.services.list_schemas import VariantOptions
from app.services.replica.follower import Replica
from app.services.results.verdicts import Goal, VariantResult, results_of
from app.services.schemas import Name
from app.services.store import Store
from app.storage import experiments
from app.storage.database import Transaction
from app.storage.experiments import StoredExperiment

MAX_EXPERIMENTS = 50
MAX_VARIANTS = 8


class Plan(BaseModel, extra="forbid"):
    placement: Name = Field("recommend", description="The lists that it varies.")
    variants: dict[Name, VariantOptions] = Field(min_length=2, max_length=MAX_VARIANTS)
    control: Name | None = Field(
        None, description="What the others are compared with: by default a baseline, or the first."
    )
    goal: Goal = Field("any", description="The actions that count; `any` is all but dismissals.")

    @model_validator(mode="after")
    def _control_is_a_variant(self) -> Self:
        if self.control is not None and self.control not in self.variants:
            raise ValueError(f"The control, {self.control}, is not one of the variants")
        return self

    def control_first(self) -> dict[str, dict[str, Any]]:
        baselines = (name for name, options in self.variants.items() if options.baseline)
        names = self.control or next(baselines, next(iter(self.variants))), *self.variants
        return {name: self.variants[name].model_dump(exclude_unset=True) for name in names}


class Experiment(BaseModel):
    name: str
    placement: str
    variants: dict[str, dict[str, Any]]
    control: str
    goal: Goal
    status: Literal["running", "stopped"]
    users: int = Field(description="How many have been shown a variant.")
    started_at: int
    counts_until: int = Field(description="When it was stopped, or 90 days after it started.")


class ExperimentResults(Experiment):
    results: list[VariantResult] = Field(description="The control comes first.")


def put_experiment(replica: Replica, name: str, plan: Plan) -> Experiment:
    """The same plan again changes nothing. Another replaces it only while that loses no result."""
    variants = plan.control_first()
    with replica.write() as transaction:
        old = experiments.find(transaction, name)
        wanted = plan.placement, plan.goal, next(iter(variants)), variants
        if old and (old.placement, old.goal, old.control, old.variants) == wanted:
            return _described(old)
        if old and old.users:
            raise Conflict(
                f"Users have been shown the experiment {name}, and a change would spoil its result."
                " Stop it and start one under a new name, or delete it first."
            )
        _check_expressions(plan, replica.snapshot.catalogue, int(transaction.state.now))
        if old:
            experiments.remove(transaction, old.key)
        if rival := experiments.running(transaction).get(plan.placement):
            raise Conflict(
                f"The experiment {rival.name} is running on the placement {plan.placement}."
                " Stop it first."
            )
        if len(experiments.newest_first(transaction)) >= MAX_EXPERIMENTS:
            raise Conflict(f"There are {MAX_EXPERIMENTS} experiments already. Delete one first.")
        key, now = secrets.randbits(48) + 1, int(transaction.state.now)
        new = StoredExperiment(key, name, plan.placement, plan.goal, variants, now)
        experiments.add(transaction, new)
    return _described(new)


def list_experiments(store: Store) -> list[Experiment]:
    with store.database.read() as transaction:
        return [*map(_described, experiments.newest_first(transaction))]


def get_experiment(store: Store, name: str, goal: Goal | None = None) -> ExperimentResults:
    """With `goal`, the results are for that in place of the experiment's own."""
    with store.database.read() as transaction:
        stored = _found(transaction, name)
        results = results_of(transaction, stored, goal or stored.goal)
    described = _described(stored).model_dump() | {"goal": goal or stored.goal}
    return ExperimentResults(**described, results=results)


def stop_experiment(replica: Replica, name: str) -> Experiment:
    with replica.write() as transaction:
        if (stored := _found(transaction, name)).stopped_at is None:
            experiments.stop(transaction, stored.key)
        return _described(_found(transaction, name))


def delete_experiment(replica: Replica, name: str) -> None:
    with replica.write() as transaction:
        if stored := experiments.find(transaction, name):
            experiments.remove(transaction, stored.key)


def _check_expressions(plan: Plan, catalogue: Catalogue, now: int) -> None:
    for name, options in plan.variants.items():
        for option, expression in ("filter", options.filter), ("boost", options.boost):
            if expression is not None:
                catalogue.matching(expression, now, f"variants.{name}.{option}")


def _found(transaction: Transaction, name: str) -> StoredExperiment:
    if stored := experiments.find(transaction, name):
        return stored
    raise NotFound(f"There is no experiment named {name}.")


def _described(stored: StoredExperiment) -> Experiment:
    return Experiment(
        name=stored.name,
        placement=stored.placement,
        variants=stored.variants,
        control=stored.control,
        goal=cast(Goal, stored.goal),
        status="running" if stored.stopped_at is None else "stopped",
        users=stored.users,
        started_at=stored.started_at,
        counts_until=stored.counts_until,
    )
