"""The size of the store, and the state of its model."""

from typing import Literal

from pydantic import BaseModel, Field

from app.services.replica.snapshot import Snapshot
from app.services.store import Store
from app.storage import jobs


class Stats(BaseModel):
    users: int = Field(description="Those with a rating or an event.")
    movies: int = Field(description="Those with a rating or an event.")
    ratings: int
    events: int
    density: float = Field(description="The share of users × movies that is rated.")
    catalogue: int = Field(description="Movies that are known, rated or not.")
    min_rating: float
    max_rating: float
    model: int | None = Field(description="The one that this process is serving.")
    model_age_seconds: float | None
    changes_since_model: int
    retraining: Literal["idle", "queued", "running", "failing", "paused", "off"]
    retraining_error: str | None = Field(description="Why the last job failed, if it did.")
    paused: bool = Field(description="Whether a rollback has paused automatic retraining.")
    jobs_queued: int
    jobs_running: int


def stats(store: Store, snapshot: Snapshot) -> Stats:
    with store.database.read() as transaction:
        state = transaction.state
        waiting = [job.status for job in jobs.unfinished(transaction)]
        outcome = jobs.last_outcome(transaction)
    error = outcome.error if outcome else None
    conditions = {
        "running": "running" in waiting,
        "queued": "queued" in waiting,
        "paused": state.retrain_paused,
        "failing": error is not None,
        "off": not store.settings.auto_retrain,
        "idle": True,
    }
    feedback, model = snapshot.feedback, snapshot.model
    return Stats(
        users=feedback.users,
        movies=feedback.movies,
        ratings=snapshot.state.ratings,
        events=snapshot.state.events,
        density=snapshot.state.ratings / max(feedback.users * feedback.movies, 1),
        catalogue=len(snapshot.catalogue),
        min_rating=state.min_rating,
        max_rating=state.max_rating,
        model=model.id if model else None,
        model_age_seconds=round(state.now - model.created_at, 1) if model else None,
        changes_since_model=snapshot.state.position - (model.position if model else 0),
        retraining=next(name for name, holds in conditions.items() if holds),
        retraining_error=error,
        paused=state.retrain_paused,
        jobs_queued=waiting.count("queued"),
        jobs_running=waiting.count("running"),
    )
