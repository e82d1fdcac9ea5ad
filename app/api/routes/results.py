"""How the lists fare on the live site, and experiments on them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Path, Query, Response
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from app.api.dependencies import ReaderDep, RuntimeDep
from app.api.problems import documented
from app.api.strict_route import StrictRoute
from app.errors import Conflict, NotFound, Unavailable
from app.services.results import experiments
from app.services.results.experiments import Experiment, ExperimentResults, Plan
from app.services.results.performance import Performance, performance
from app.services.results.verdicts import Goal
from app.services.schemas import Name, TextId
from app.storage.results import KEEP_DAYS

router = APIRouter(tags=["Live results"], route_class=StrictRoute)

ExperimentName = Annotated[Name, Path(examples=["personal-or-not"])]
EXAMPLE_PLAN = {"placement": "home", "variants": {"plain": {"baseline": True}, "personal": {}}}


class PerformanceQuery(BaseModel, extra="forbid"):
    days: int = Field(30, ge=1, le=KEEP_DAYS, description="How many, up to today, in UTC.")
    placement: TextId | None = Field(None, description="Count only the lists shown here.")
    model: int | None = Field(None, ge=1, lt=2**31, description="Count only this model's answers.")


class GoalQuery(BaseModel, extra="forbid"):
    goal: Goal | None = Field(None, description="Count this in place of the experiment's own goal.")


class Stop(BaseModel, extra="forbid"):
    status: Literal["stopped"]


class Experiments(TypedDict):
    items: list[Experiment]


@router.get("/performance", responses=documented(Unavailable))
def get_performance(query: Annotated[PerformanceQuery, Query()], runtime: ReaderDep) -> Performance:
    """Count the lists shown and what came of them, and the live error of predictions."""
    runtime.tally.flush()
    snapshot = runtime.replica.snapshot
    return performance(runtime.store, snapshot, query.days, query.placement, query.model)


@router.get("/experiments", responses=documented(Unavailable))
def list_experiments(runtime: ReaderDep) -> Experiments:
    """List the experiments, the newest first, without their results."""
    runtime.tally.flush()
    return {"items": experiments.list_experiments(runtime.store)}


@router.put("/experiments/{name}", responses=documented(Conflict, Unavailable))
def put_experiment(
    name: ExperimentName, plan: Annotated[Plan, Body(examples=[EXAMPLE_PLAN])], runtime: RuntimeDep
) -> Experiment:
    """Start an experiment, which splits the users of one placement evenly between its variants.

    This is safe to send again. Once a user has been shown a variant, the plan cannot be changed.
    """
    runtime.tally.flush()
    return experiments.put_experiment(runtime.replica, name, plan)


@router.get("/experiments/{name}", responses=documented(NotFound, Unavailable))
def get_experiment(
    name: ExperimentName, query: Annotated[GoalQuery, Query()], runtime: ReaderDep
) -> ExperimentResults:
    """Show each variant's lift over the control, its interval, and a verdict."""
    runtime.tally.flush()
    return experiments.get_experiment(runtime.store, name, query.goal)


@router.patch("/experiments/{name}", responses=documented(NotFound, Unavailable))
def stop_experiment(
    name: ExperimentName,
    body: Annotated[Stop, Body(examples=[{"status": "stopped"}])],
    runtime: RuntimeDep,
) -> Experiment:
    """Stop an experiment for good. Everyone gets the ordinary list, and the result is kept."""
    runtime.tally.flush()
    return experiments.stop_experiment(runtime.replica, name)


@router.delete(
    "/experiments/{name}",
    responses=documented(Unavailable),
    status_code=204,
    response_class=Response,
)
def delete_experiment(name: ExperimentName, runtime: RuntimeDep) -> None:
    """Delete an experiment and its result, if it is there."""
    experiments.delete_experiment(runtime.replica, name)
