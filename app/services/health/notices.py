"""What is wrong now, and what to do about it.

No notice is stored. Each is worked out afresh from the facts, so it goes when its cause does.
"""

from collections.abc import Iterable, Iterator
from typing import Literal, TypeAlias

from pydantic import BaseModel, Field

from app.errors import Unavailable
from app.services.health.facts import Facts
from app.services.health.heartbeat import Report
from app.services.health.traffic import ANSWERS, by_subject
from app.services.runtime import Runtime
from app.storage.jobs import MAX_ATTEMPTS
from app.wording import count, duration

Severity: TypeAlias = Literal["error", "warning"]
Health: TypeAlias = Literal["ok", "warning", "error"]

# Fewer calls than this say too little about how most of them go.
LEAST_CALLS = 20
# A model is stale after this long with any change, or once this share of the store has changed.
STALE_SECONDS = 7 * 86_400
STALE_SHARE = 0.2
LEAST_STALE_CHANGES = 100
# A failure that will not repeat by itself is news for this long. The list of jobs keeps it.
NEWS_SECONDS = 600

_COLD_STARTS = "unknown_user", "unknown_movie", "popular"
_FROM_MEMORY = "Predictions and lists go on from memory"
_ADVICE_ON_STATUS = {
    "401": "Check the key that your application sends.",
    "403": "Check the key that your application sends.",
    "422": "The `detail` of each answer names the field that is wrong.",
    "429": "Send fewer and larger requests, or add API processes.",
    "500": "The log has the cause.",
}


class Notice(BaseModel):
    code: str = Field(description="A stable name for programs.")
    severity: Severity = Field(description="An error means that something is not working.")
    summary: str
    detail: str = Field(description="The cause where it is known, and what to do.")


def current_notices(runtime: Runtime) -> list[Notice]:
    """The same as `notices`, but a database that cannot be read is a notice and not an error."""
    try:
        return notices(Facts.gather(runtime))
    except Unavailable as error:
        detail = (
            f"{str(error).rstrip('.')}. {_FROM_MEMORY}, but nothing can be stored."
            " Check that the database is running and that this machine can reach it."
        )
        return [_error("database_down", "The database cannot be reached.", detail)]


def notices(facts: Facts) -> list[Notice]:
    """Errors come first."""
    checks = _writes, _processes, _abandoned_jobs, _failed_jobs, _model, _staleness, _traffic
    found = [notice for check in checks for notice in check(facts)]
    return sorted(found, key=lambda notice: notice.severity != "error")


def overall(found: list[Notice]) -> Health:
    return found[0].severity if found else "ok"


def _writes(facts: Facts) -> Iterator[Notice]:
    if failing := [api for api in facts.apis if api.write_fault]:
        yield _error(
            "writes_failing",
            "Writes are failing.",
            f"On {_hosts(failing)}, the last one ended with “{failing[0].write_fault}”."
            f" {_FROM_MEMORY}, but new ratings and events are refused. Check that the database"
            " has free disk and is not read-only.",
        )


def _processes(facts: Facts) -> Iterator[Notice]:
    if troubled := [api for api in facts.apis if api.trouble]:
        model = troubled[0].model
        answering = f"It answers from model {model}." if model else "It has no model."
        summary = f"The API on {_hosts(troubled)} is not up to date."
        yield _error("api_behind", summary, f"{troubled[0].trouble} {answering}")
    if troubled := [worker for worker in facts.workers if worker.trouble]:
        summary = f"The worker on {_hosts(troubled)} cannot work."
        yield _error("worker_failing", summary, f"{troubled[0].trouble}")
    if not facts.could_report:
        return
    if not facts.has_worker:
        yield _error(
            "no_worker",
            "No worker is running.",
            "No model is trained and no deleted user is purged until there is one. Start"
            " `matinee worker` with the same database and model store, or read its log.",
        )
    lost = [
        gone
        for gone, silence in facts.silent
        if gone.role == "api"
        and not any(api.host == gone.host and api.uptime < silence for api in facts.apis)
    ]
    if lost:
        yield _warning(
            "api_silent",
            f"An API process on {_hosts(lost)} has fallen silent.",
            "It was killed and not replaced, or it cannot reach the database. Read its log.",
        )


def _abandoned_jobs(facts: Facts) -> Iterator[Notice]:
    state = facts.state
    for job in facts.unfinished:
        summary = f"The worker of job {job.id} has died."
        advice = "If it was not stopped on purpose, check that its machine has enough memory."
        if job.status == "running" and not job.is_held(state) and facts.could_report:
            yield _error("worker_died", summary, f"The job waits for another worker. {advice}")
        elif job.attempts > 1:
            again = f"The job has begun again, as attempt {job.attempts} of {MAX_ATTEMPTS}."
            yield _warning("worker_died", summary, f"{again} {advice}")


def _failed_jobs(facts: Facts) -> Iterator[Notice]:
    state = facts.state
    waiting = {job.kind for job in facts.unfinished}
    failed = {
        job.kind: job
        for job in facts.outcomes
        if job.status == "failed" and job.kind not in waiting
    }
    if (job := failed.get("purge")) and state.erased_at is not None:
        detail = f"{job.error} Deleted users stay in Matinee's files until a purge succeeds."
        yield _error("purge_failed", "The last purge failed.", detail)
    if (job := failed.get("retrain")) and job.id > (state.active_model or 0):
        is_lasting = not facts.active or (job.automatic and not state.retrain_paused)
        if is_lasting or abs(state.now - (job.finished_at or 0)) < NEWS_SECONDS:
            notice = _error if is_lasting else _warning
            yield notice("training_failed", "The last training failed.", f"{job.error}")


def _model(facts: Facts) -> Iterator[Notice]:
    active = facts.active
    if not active and facts.state.feedback and not (facts.unfinished or facts.state.live_imports):
        yield _warning("no_model", "There is no model.", "Lists need one, so start a training.")
    if active and active.status == "damaged":
        yield _error(
            "model_damaged",
            f"The file of model {active.id} is missing or damaged.",
            "A process that starts now cannot serve it. A worker trains a new one by itself.",
        )
    if active and active.status == "rejected":
        yield _warning(
            "model_rejected",
            f"Model {active.id} is being served although it failed its test.",
            f"{active.report['rejection']} Retrain, or roll back to a model that passed.",
        )
    if facts.state.retrain_paused:
        yield _warning(
            "retraining_paused",
            "Automatic retraining is paused.",
            "A model was chosen by hand. Retraining resumes when one that you ask for succeeds.",
        )


def _staleness(facts: Facts) -> Iterator[Notice]:
    state, active = facts.state, facts.active
    if not active or state.live_imports or (facts.unfinished and facts.has_worker):
        return
    changes, age = state.position - active.position, state.now - active.created_at
    is_outgrown = changes >= max(STALE_SHARE * state.feedback, LEAST_STALE_CHANGES)
    if is_outgrown or (changes and age >= STALE_SECONDS):
        advice = "Ask for a retrain." if facts.has_worker else "Start a worker."
        yield _warning(
            "model_stale",
            f"Model {active.id} is stale.",
            f"It was trained {duration(age)} ago, and the ratings and events have had"
            f" {count(changes, 'change')} since. {advice}",
        )


def _traffic(facts: Facts) -> Iterator[Notice]:
    for subject, outcomes in by_subject(one for api in facts.apis for one in api.traffic).items():
        is_bad = _COLD_STARTS.__contains__ if subject == ANSWERS else _is_error
        bad = {outcome: times for outcome, times in outcomes.items() if is_bad(outcome)}
        if outcomes.total() < LEAST_CALLS or 2 * sum(bad.values()) <= outcomes.total():
            continue
        share = f"{sum(bad.values()):,} of the latest {outcomes.total():,}"
        if subject == ANSWERS:
            yield _warning(
                "cold_starts",
                "Most answers are cold starts.",
                f"{share} were for a user or a movie with no ratings or events. Check that"
                " your application asks with the same ids that it sends, and that it sends events.",
            )
        else:
            status = max(bad, key=bad.__getitem__)
            advice = _ADVICE_ON_STATUS.get(status, "The `detail` of each answer has the cause.")
            detail = f"{share} failed, most often with status {status}. {advice}"
            yield _error("calls_failing", f"Most calls of {subject} are errors.", detail)


def _is_error(status: str) -> bool:
    """A 404 is a cold start or a plain "not there", and a 499 is a caller who left."""
    return status >= "400" and status not in ("404", "499")


def _hosts(processes: Iterable[Report]) -> str:
    return " and ".join(sorted({process.host for process in processes}))


def _error(code: str, summary: str, detail: str) -> Notice:
    return Notice(code=code, severity="error", summary=summary, detail=detail)


def _warning(code: str, summary: str, detail: str) -> Notice:
    return Notice(code=code, severity="warning", summary=summary, detail=detail)
