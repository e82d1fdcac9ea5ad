"""Retraining, jobs and models."""

from typing import Annotated

from fastapi import Body, Path, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from app.api.routing import Router, RuntimeDep, respond
from app.engine.rating.trainers.settings import TrainSettings
from app.errors import DamagedModel, NoRatings, NotFound, Overloaded, Unavailable
from app.services import training
from app.services.access import Role
from app.services.training import Job, TrainedModel

router = Router("Training")

Number = Annotated[int, Field(ge=1, lt=2**31), Path(examples=[1])]


class Jobs(BaseModel):
    items: list[Job]


class Models(BaseModel):
    items: list[TrainedModel]


@router.endpoint(
    "POST /retrain",
    Role.ADMIN,
    *(NoRatings, Overloaded, Unavailable),
    status_code=202,
    response_model=Job,
)
def retrain(
    runtime: RuntimeDep,
    request: Request,
    body: Annotated[TrainSettings | None, Body(examples=[{}])] = None,
) -> Response:
    """Train a new model in the background.

    Follow the job at `Location`. The API switches to the model as soon as it has passed its check.
    """
    job = training.request_retrain(runtime.store, body or TrainSettings())
    return respond(job, 202, {"Location": f"{request.scope['root_path']}/jobs/{job.id}"})


@router.endpoint("GET /jobs", Role.ADMIN, Unavailable)
def list_jobs(runtime: RuntimeDep) -> Jobs:
    """List recent jobs, newest first."""
    return Jobs(items=training.list_jobs(runtime.store))


@router.endpoint("GET /jobs/{id}", Role.ADMIN, NotFound, Unavailable)
async def get_job(id: Number, runtime: RuntimeDep) -> Job:
    """Show a job's progress or outcome.

    Once this says `succeeded`, the same process answers from that model or a later one.
    """
    job = await run_in_threadpool(training.get_job, runtime.store, id)
    if job.status == "succeeded":
        await run_in_threadpool(
            runtime.replica.try_sync
        )  # which can take as long as a model's load
    return job


@router.endpoint("DELETE /jobs/{id}", Role.ADMIN, NotFound, Unavailable)
def cancel_job(id: Number, runtime: RuntimeDep) -> Job:
    """Cancel a job.

    One that has already ended stays as it is.
    """
    return training.cancel_job(runtime.store, id)


@router.endpoint("GET /models", Role.ADMIN, Unavailable)
def list_models(runtime: RuntimeDep) -> Models:
    """List the models that are kept, newest first."""
    return Models(items=training.list_models(runtime.store))


@router.endpoint("GET /models/{id}", Role.ADMIN, NotFound, Unavailable)
def get_model(id: Number, runtime: RuntimeDep) -> TrainedModel:
    """Show a model's settings, metrics and loss curve."""
    return training.get_model(runtime.store, id)


@router.endpoint("POST /models/{id}/activate", Role.ADMIN, NotFound, DamagedModel, Unavailable)
def activate_model(id: Number, runtime: RuntimeDep) -> TrainedModel:
    """Roll back to a model, or serve one that was rejected.

    Unfinished jobs are cancelled, and automatic retraining pauses until the next `POST /retrain`.
    """
    model = training.activate_model(runtime.store, id)
    runtime.replica.try_sync()
    return model
