"""The size of the store, the state of its model, and the health of the service."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from app.services.health.facts import Facts
from app.services.health.notices import Health, Notice, notices, overall
from app.services.replica.snapshot import Snapshot
from app.services.runtime import Runtime


class Counts(BaseModel):
    """The part that is known from memory, and so also while the database is down."""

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

    @classmethod
    def of(cls, snapshot: Snapshot, **more: Any) -> Self:
        state, feedback, model = snapshot.state, snapshot.feedback, snapshot.model
        return cls(
            users=feedback.users,
            movies=feedback.movies,
            ratings=state.ratings,
            events=state.events,
            density=state.ratings / max(feedback.users * feedback.movies, 1),
            catalogue=len(snapshot.catalogue),
            min_rating=state.min_rating,
            max_rating=state.max_rating,
            model=model.id if model else None,
            model_age_seconds=round(state.now - model.created_at, 1) if model else None,
            changes_since_model=state.position - (model.position if model else 0),
            **more,
        )


class Stats(Counts):
    retraining: Literal["idle", "queued", "running", "failing", "paused", "off"]
    retraining_error: str | None = Field(description="Why the last job failed, if it did.")
    retrain_settings: dict[str, Any] = Field(description="For the next automatic retrain.")
    trainers: list[str] = Field(description="Those that are installed where training runs.")
    paused: bool = Field(description="Whether a rollback has paused automatic retraining.")
    jobs_queued: int
    jobs_running: int
    api_processes: int = Field(description="How many are alive, on all machines.")
    workers: int = Field(description="How many are alive, on all machines.")
    health: Health = Field(description="The severity of the worst notice.")
    notices: list[Notice] = Field(description="What is wrong now, errors first.")


def stats(runtime: Runtime) -> Stats:
    facts = Facts.gather(runtime)
    waiting = [job.status for job in facts.unfinished]
    error = next((job.error for job in facts.outcomes), None)
    conditions = {
        "running": "running" in waiting,
        "queued": "queued" in waiting,
        "paused": facts.state.retrain_paused,
        "failing": error is not None,
        "off": not facts.auto_retrain,
        "idle": True,
    }
    found = notices(facts)
    return Stats.of(
        runtime.replica.snapshot,
        retraining=next(name for name, holds in conditions.items() if holds),
        retraining_error=error,
        retrain_settings=facts.retrain_settings,
        trainers=facts.trainers,
        paused=facts.state.retrain_paused,
        jobs_queued=waiting.count("queued"),
        jobs_running=waiting.count("running"),
        api_processes=len(facts.apis),
        workers=len(facts.workers),
        health=overall(found),
        notices=found,
    )
