"""Retraining, jobs and models."""

from typing import Annotated

from fastapi import APIRouter, Body, Path, Request, Response
from pydantic import BaseModel, BeforeValidator, Field

from app.api.dependencies import ReaderDep, RuntimeDep
from app.api.problems import documented
from app.api.strict_route import StrictRoute
from app.engine.rating.trainers.settings import TrainSettings
from app.errors import DamagedModel, NoRatings, NotFound, Overloaded, Unavailable
from app.services import training
from app.services.training import Job, TrainedModel

router = APIRouter(tags=["Training"], route_class=StrictRoute)

Number = Annotated[int, Field(ge=1, lt=2**31), Path(examples=[1])]
# A body of null is taken too, but is not described: generated clients would then require one.
OptionalSettings = Annotated[
    TrainSettings,
    BeforeValidator(lambda body: {} if body is None else body),
    Body(default_factory=TrainSettings, examples=[{}]),
]


class Jobs(BaseModel):
    items: list[Job]


class Models(BaseModel):
    items: list[TrainedModel]


@router.post("/retrain", responses=documented(NoRatings, Overloaded, Unavailable), status_code=202)
def retrain(
    runtime: RuntimeDep,
    request: Request,
    response: Response,
    body: OptionalSettings,
) -> Job:
    """Train a new model in the background.

    Follow the job at `Location`. The API switches to the model as soon as it has passed its check.
    """
    job = training.request_retrain(runtime.store, body)
    response.headers["Location"] = f"{request.scope['root_path']}/jobs/{job.id}"
    return job


@router.post("/purge", responses=documented(Unavailable), status_code=202)
def purge(runtime: RuntimeDep, request: Request, response: Response) -> Job:
    """Remove deleted users from every file now, and not within a day.

    Follow the job at `Location`. It retrains the active model if that holds a deleted user, and
    removes every other model that does.
    """
    job = training.request_purge(runtime.store)
    response.headers["Location"] = f"{request.scope['root_path']}/jobs/{job.id}"
    return job


@router.get("/jobs", responses=documented(Unavailable))
def list_jobs(runtime: ReaderDep) -> Jobs:
    """List recent jobs, newest first."""
    return Jobs(items=training.list_jobs(runtime.store))


@router.get("/jobs/{id}", responses=documented(NotFound, Unavailable))
def get_job(id: Number, runtime: RuntimeDep) -> Job:
    """Show a job's progress or outcome.

    Once this says `succeeded`, the same process answers from that model or a later one.
    """
    job = training.get_job(runtime.store, id)
    if job.status == "succeeded":
        runtime.replica.try_sync()  # too slow for a reader's turn: it may load a model
    return job


@router.delete("/jobs/{id}", responses=documented(NotFound, Unavailable))
def cancel_job(id: Number, runtime: RuntimeDep) -> Job:
    """Cancel a job.

    One that has already ended stays as it is.
    """
    return training.cancel_job(runtime.store, id)


@router.get("/models", responses=documented(Unavailable))
def list_models(runtime: ReaderDep) -> Models:
    """List the models that are kept, newest first."""
    return Models(items=training.list_models(runtime.store))


@router.get("/models/{id}", responses=documented(NotFound, Unavailable))
def get_model(id: Number, runtime: ReaderDep) -> TrainedModel:
    """Show a model's settings, metrics and loss curve."""
    return training.get_model(runtime.store, id)


@router.post("/models/{id}/activate", responses=documented(NotFound, DamagedModel, Unavailable))
def activate_model(id: Number, runtime: RuntimeDep) -> TrainedModel:
    """Roll back to a model, or serve one that was rejected.

    Unfinished jobs are cancelled, and automatic retraining pauses until a requested one succeeds.
    """
    model = training.activate_model(runtime.store, id)
    runtime.replica.try_sync()
    return model
