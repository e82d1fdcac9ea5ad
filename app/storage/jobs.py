"""The queue of retrains and purges. One runs at a time, so models are published in order."""

import secrets
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from sqlalchemy import ColumnElement, delete, func, insert, select, update

from app.storage.database import Transaction
from app.storage.schema import jobs
from app.storage.state import State

Status: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Kind: TypeAlias = Literal["retrain", "purge"]
UNFINISHED = ("queued", "running")
MAX_ATTEMPTS = 3
KEPT_JOBS = 200


@dataclass(frozen=True)
class Job:
    id: int
    status: Status
    kind: Kind
    automatic: bool
    settings: dict[str, Any]
    stage: str | None
    progress: float
    attempts: int
    lease: str | None  # a token that only the worker now running the job knows
    lease_until: float | None  # by the store's clock
    model: int | None
    error: str | None
    created_at: float
    started_at: float | None
    finished_at: float | None

    def is_held(self, state: State) -> bool:
        """Whether a live worker has it."""
        return (self.lease_until or 0) > state.clock


def get(transaction: Transaction, job_id: int) -> Job | None:
    return next(iter(_newest_first(transaction, jobs.c.id == job_id)), None)


def recent(transaction: Transaction) -> list[Job]:
    return _newest_first(transaction)


def unfinished(transaction: Transaction) -> list[Job]:
    """Oldest first."""
    return _newest_first(transaction, jobs.c.status.in_(UNFINISHED))[::-1]


def last_outcomes(transaction: Transaction) -> list[Job]:
    """The latest job of each kind that ran to an end, good or bad, the newest first."""
    latest = select(func.max(jobs.c.id)).where(jobs.c.status.in_(("succeeded", "failed")))
    return _newest_first(transaction, jobs.c.id.in_(latest.group_by(jobs.c.kind)))


def add(
    transaction: Transaction, settings: dict[str, Any], *, automatic: bool, kind: Kind = "retrain"
) -> Job:
    values = {"status": "queued", "kind": kind, "automatic": automatic, "settings": settings}
    statement = insert(jobs).values(
        **values, progress=0, attempts=0, created_at=transaction.state.now
    )
    job = Job(**transaction.execute(statement.returning(jobs)).one()._asdict())
    is_old = (jobs.c.id <= job.id - KEPT_JOBS) & jobs.c.status.not_in(UNFINISHED)
    transaction.execute(delete(jobs).where(is_old))
    return job


def claimable(transaction: Transaction) -> Job | None:
    """The oldest unfinished job, unless a live worker holds it."""
    job = next(iter(unfinished(transaction)), None)
    return None if job and job.is_held(transaction.state) else job


def claim(transaction: Transaction, lease_seconds: float) -> Job | None:
    state = transaction.state
    while job := claimable(transaction):
        if job.attempts < MAX_ATTEMPTS:
            lease = {"lease": secrets.token_hex(4), "lease_until": state.deadline(lease_seconds)}
            fresh = {"stage": None, "progress": 0, "started_at": state.now}
            attempts = job.attempts + 1
            return change(transaction, job, status="running", attempts=attempts, **lease, **fresh)
        error = f"Its worker died {job.attempts} times. Check that the machine has enough memory."
        finish(transaction, job, "failed", error=error)
    return None


def holds(transaction: Transaction, job: Job) -> bool:
    """Whether the worker that claimed `job` has it still: not taken over, and not cancelled."""
    current = get(transaction, job.id)
    return current is not None and current.lease == job.lease


def release(transaction: Transaction, job: Job) -> None:
    """Put back a job without counting its attempt, as when its worker stops in good order."""
    waiting = {"status": "queued", "stage": None, "progress": 0, "attempts": job.attempts - 1}
    change(transaction, job, **waiting, lease=None, lease_until=None)


def finish(transaction: Transaction, job: Job, status: Status, **outcome: Any) -> Job:
    ended = {"status": status, "stage": None, "finished_at": transaction.state.now}
    return change(transaction, job, **ended, **outcome, lease=None, lease_until=None)


def change(transaction: Transaction, job: Job, **values: Any) -> Job:
    statement = update(jobs).where(jobs.c.id == job.id).values(values).returning(jobs)
    return Job(**transaction.execute(statement).one()._asdict())


def _newest_first(transaction: Transaction, *conditions: ColumnElement[bool]) -> list[Job]:
    statement = select(jobs).where(*conditions).order_by(jobs.c.id.desc())
    return [Job(*row) for row in transaction.execute(statement)]
