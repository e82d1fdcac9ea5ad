"""When a retrain or a purge starts by itself, and with which settings."""

from typing import Any

from app.services.store import Store
from app.settings import Settings
from app.storage import jobs, models
from app.storage.database import Transaction
from app.storage.state import State

# With nothing sound to serve, a failed attempt is repeated even if nothing has changed.
RETRY_WITHOUT_MODEL_SECONDS = 300
# With fewer ratings and events than this, one can change every answer, and a fit takes a moment.
TINY_STORE = 100
# An erased user must be gone within a day. The rest of it is for the retrain, and for retries.
PURGE_AFTER_SECONDS = 20 * 3600
RETRY_PURGE_SECONDS = 900


def queue_retrain_if_due(store: Store) -> None:
    with store.database.read() as transaction:
        if not _is_due(transaction, store.settings):
            return
    with store.database.write() as transaction:
        if _is_due(transaction, store.settings):
            queue_retrain(transaction)


def queue_purge_if_due(store: Store) -> None:
    with store.database.read() as transaction:
        if not _is_purge_due(transaction):
            return
    with store.database.write() as transaction:
        if _is_purge_due(transaction):
            jobs.add(transaction, {}, automatic=True, kind="purge")


def settings_in_force(transaction: Transaction) -> dict[str, Any]:
    """While a rollback holds, its model is only ever replaced by one with the same settings."""
    state = transaction.state
    active = models.get(transaction, state.active_model) if state.retrain_paused else None
    return active.report["settings"] if active else state.retrain_settings or {}


def queue_retrain(transaction: Transaction) -> None:
    jobs.add(transaction, settings_in_force(transaction), automatic=True)
    # Also marked here, so that a job which is cancelled while it waits is not queued again at once.
    mark_attempt(transaction.state)


def mark_attempt(state: State) -> None:
    """What is due is counted from the last attempt, so that a failing fit does not loop."""
    state.attempt_position, state.attempt_at = state.position, state.clock
    state.movie_changes, state.retrain_wanted = 0, False


def _is_due(transaction: Transaction, settings: Settings) -> bool:
    state = transaction.state
    if not state.feedback or state.live_imports or jobs.unfinished(transaction):
        return False
    changes, waited = state.position - state.attempt_position, state.clock - state.attempt_at
    is_urgent = (
        state.retrain_wanted
        or changes >= (settings.retrain_changes or _changes_needed(state.feedback))
        or state.movie_changes >= _large_share_of(state.last_movie_key + 1)
    )
    if models.status(transaction, state.active_model) in (None, "damaged"):
        is_first = state.attempt_position == 0
        return is_urgent or is_first or waited >= RETRY_WITHOUT_MODEL_SECONDS
    if state.retrain_paused or not settings.auto_retrain:
        return False
    is_urgent = is_urgent or (changes > 0 and _ratings_have_doubled(transaction))
    return is_urgent or (changes + state.movie_changes > 0 and waited >= settings.retrain_seconds)


def _ratings_have_doubled(transaction: Transaction) -> bool:
    """Among many events, the first ratings are too few changes to start a retrain by themselves."""
    state = transaction.state
    if not 0 < state.ratings < state.events:
        return False
    active = models.get(transaction, state.active_model)
    is_failing = any(job.status == "failed" for job in jobs.last_outcomes(transaction)[:1])
    return not is_failing and active is not None and state.ratings >= 2 * active.report["ratings"]


def _is_purge_due(transaction: Transaction) -> bool:
    """Neither a rollback's pause nor `auto_retrain` holds a purge back."""
    state = transaction.state
    if state.erased_at is None or state.clock < state.erased_at + PURGE_AFTER_SECONDS:
        return False
    return not any(
        job.finished_at is None or abs(state.now - job.finished_at) < RETRY_PURGE_SECONDS
        for job in jobs.recent(transaction)
        if job.kind == "purge" and job.status != "succeeded"
    )


def _changes_needed(feedback: int) -> int:
    return 1 if feedback < TINY_STORE else _large_share_of(feedback)


def _large_share_of(count: int) -> int:
    """5% of `count` but at least 100, or half of it if it is below 200."""
    return max(count // 20, min(100, count // 2), 1)
