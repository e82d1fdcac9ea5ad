"""Asking for a retrain or a purge, following it, and choosing which model is served."""

from typing import Any

from pydantic import BaseModel, Field

from app.engine.evaluation.report import Report
from app.engine.rating.trainers.settings import TrainSettings
from app.errors import NoRatings, NotFound, Overloaded
from app.services.model_loading import load_model
from app.services.store import Store
from app.storage import jobs, models
from app.storage.database import Transaction
from app.storage.state import State

MAX_WAITING_JOBS = 20
DOUBLE_CLICK_SECONDS = 5


class Job(BaseModel, from_attributes=True):
    id: int
    kind: jobs.Kind
    status: jobs.Status
    automatic: bool = Field(description="Whether the worker started it by itself.")
    settings: dict[str, Any]
    stage: str | None
    progress: float = Field(description="From 0 to 1.")
    attempts: int
    model: int | None = Field(description="A failed job has one too if its model was rejected.")
    error: str | None
    created_at: float
    started_at: float | None
    finished_at: float | None


class TrainedModel(Report):
    id: int
    active: bool
    status: models.Status
    file: str
    checksum: str = Field(description="The file's SHA-256.")
    created_at: float


def request_retrain(store: Store, settings: TrainSettings) -> Job:
    """Queue a retrain, or join the last if it is the same. Its success ends a rollback's pause."""
    wanted = settings.model_dump(mode="json", exclude_defaults=True)
    with store.database.write() as transaction:
        if not transaction.state.feedback:
            raise NoRatings(store.settings.nothing_stored("ratings or events to train on"))
        unfinished = jobs.unfinished(transaction)
        if unfinished and _joins(transaction, unfinished[-1], wanted):
            return Job.model_validate(jobs.change(transaction, unfinished[-1], automatic=False))
        if sum(job.status == "queued" for job in unfinished) >= MAX_WAITING_JOBS:
            raise Overloaded(f"{MAX_WAITING_JOBS} retrains are already waiting.")
        return Job.model_validate(jobs.add(transaction, wanted, automatic=False))


def request_purge(store: Store) -> Job:
    """Queue a purge of the users who have been erased, or join one that has yet to begin."""
    with store.database.write() as transaction:
        for job in jobs.unfinished(transaction):
            if job.kind == "purge" and job.started_at is None:
                return Job.model_validate(jobs.change(transaction, job, automatic=False))
        return Job.model_validate(jobs.add(transaction, {}, automatic=False, kind="purge"))


def _joins(transaction: Transaction, job: jobs.Job, wanted: dict[str, Any]) -> bool:
    """Whether `job` will give what is asked for: these settings, on all that is stored by now."""
    state = transaction.state
    if job.kind != "retrain" or job.settings != wanted:
        return False
    if job.status == "queued":
        return True
    if job.automatic:
        return False
    if state.position == state.attempt_position and not state.movie_changes:
        return True
    # On a busy site ratings arrive between two clicks, so a job that has just begun starts over.
    if is_young := abs(state.now - job.created_at) < DOUBLE_CLICK_SECONDS:
        jobs.release(transaction, job)
    return is_young


def list_jobs(store: Store) -> list[Job]:
    with store.database.read() as transaction:
        return [Job.model_validate(job) for job in jobs.recent(transaction)]


def awaits_worker(store: Store) -> bool:
    """Whether the next job has no worker: none has taken it yet, or the one that did has died."""
    with store.database.read() as transaction:
        return jobs.claimable(transaction) is not None


def get_job(store: Store, job_id: int) -> Job:
    with store.database.read() as transaction:
        return Job.model_validate(_job(transaction, job_id))


def cancel_job(store: Store, job_id: int) -> Job:
    """Cancel a job, unless it has already ended."""
    with store.database.write() as transaction:
        job = _job(transaction, job_id)
        if job.status in jobs.UNFINISHED:
            job = jobs.finish(transaction, job, "cancelled")
        return Job.model_validate(job)


def list_models(store: Store) -> list[TrainedModel]:
    with store.database.read() as transaction:
        return [described(model, transaction.state) for model in models.newest_first(transaction)]


def get_model(store: Store, model_id: int) -> TrainedModel:
    with store.database.read() as transaction:
        return described(_model(transaction, model_id), transaction.state)


def activate_model(store: Store, model_id: int) -> TrainedModel:
    """Serve this model, cancel unfinished jobs and pause automatic retraining."""
    with store.database.read() as transaction:
        model = _model(transaction, model_id)
    load_model(store.files, model)  # to refuse one that could not be served
    with store.database.write() as transaction:
        if _model(transaction, model_id).status == "damaged":  # and has since been put back
            models.set_status(transaction, model_id, "accepted")
        models.activate(transaction, model_id)
        transaction.state.retrain_paused = True
        for job in jobs.unfinished(transaction):
            jobs.finish(transaction, job, "cancelled")
        return described(_model(transaction, model_id), transaction.state)


def _job(transaction: Transaction, job_id: int) -> jobs.Job:
    if job := jobs.get(transaction, job_id):
        return job
    raise NotFound(f"There is no job {job_id}.")


def _model(transaction: Transaction, model_id: int) -> models.StoredModel:
    if model := models.get(transaction, model_id):
        return model
    raise NotFound(f"There is no model {model_id}. Old ones are pruned.")


def described(model: models.StoredModel, state: State) -> TrainedModel:
    active = model.id == state.active_model
    facts = {name: getattr(model, name) for name in ("id", "status", "file", "checksum")}
    return TrainedModel(**model.report, **facts, active=active, created_at=model.created_at)
