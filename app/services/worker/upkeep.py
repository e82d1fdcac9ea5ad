"""What a worker sees to between jobs: starting retrains, checking the model, and pruning."""

from app.errors import DamagedModel
from app.logs import log
from app.services.store import Store
from app.settings import Settings
from app.storage import change_log, jobs, models
from app.storage.database import Transaction
from app.storage.models import StoredModel
from app.storage.state import State

# With nothing sound to serve, a failed attempt is repeated even if no rating has changed.
RETRY_WITHOUT_MODEL_SECONDS = 300


def queue_retrain_if_due(store: Store) -> None:
    with store.database.read() as transaction:
        if not _is_due(transaction, store.settings):
            return
    with store.database.write() as transaction:
        if _is_due(transaction, store.settings):
            _queue(transaction)


def changes_needed(state: State, settings: Settings) -> int:
    """Five in a hundred; at least a hundred, except that a tiny store need only double."""
    return settings.retrain_changes or max(state.ratings // 20, min(100, state.ratings // 2), 10)


def _is_due(transaction: Transaction, settings: Settings) -> bool:
    state = transaction.state
    if not state.ratings or state.live_imports or jobs.unfinished(transaction):
        return False
    changed, waited = state.position - state.attempt_position, state.now - state.attempt_at
    enough = changed >= changes_needed(state, settings)
    if models.status(transaction, state.active_model) in (None, "damaged"):
        return enough or waited >= RETRY_WITHOUT_MODEL_SECONDS
    if state.retrain_paused or not settings.auto_retrain:
        return False
    return enough or (changed > 0 and waited >= settings.retrain_seconds)


def _queue(transaction: Transaction) -> None:
    state = transaction.state
    settings = state.retrain_settings or {}
    if state.retrain_paused and (active := models.get(transaction, state.active_model)):
        settings = active.report["settings"]  # replacing a damaged model that was rolled back to
    jobs.add(transaction, settings, automatic=True)
    # Also marked here, so that a job which is cancelled while it waits is not queued again at once.
    state.attempt_position, state.attempt_at = state.position, state.now


def check_active_model(store: Store, known_good: object) -> object:
    """Have a torn or missing model replaced. Pass the result back in, to spare the checksum."""
    with store.database.read() as transaction:
        active = models.get(transaction, transaction.state.active_model)
    if active is None or active.status == "damaged":
        return None
    try:
        fingerprint = store.files.fingerprint(active.file)
        if fingerprint != known_good:
            store.files.verify(active.file, active.checksum)
        return fingerprint
    except DamagedModel as error:
        log.error("%s A new model will be trained.", error)
        with store.database.write() as transaction:
            if models.status(transaction, active.id) != "damaged":
                models.set_status(transaction, active.id, "damaged")
                transaction.state.attempt_at = 0
        return None


def prune(store: Store) -> None:
    """Drop old models, files that belong to none, and the change log that none needs."""
    files = store.files.names()  # listed first, so that a file which is newer than this is safe
    with store.database.read() as transaction:
        stored = models.newest_first(transaction)
        expired = _expired(stored, transaction.state, store.settings)
        running = [job for job in jobs.unfinished(transaction) if job.lease]
    if expired:
        with store.database.write() as transaction:
            for model in expired:
                if model.id != transaction.state.active_model:
                    models.remove(transaction, model.id)
            stored = models.newest_first(transaction)
    in_use = [model.file for model in stored]
    in_use += [store.files.name(job.id, str(job.lease)) for job in running]
    for name in files:
        if not name.startswith(tuple(in_use)):
            store.files.remove(name)
    needed = min((model.position for model in stored), default=0)
    while store.database.state().pruned_position < needed:
        with store.database.write() as transaction:
            change_log.prune_towards(transaction, needed)


def _expired(stored: list[StoredModel], state: State, settings: Settings) -> list[StoredModel]:
    """Each status is counted apart, so that rejected models cannot crowd out good ones."""
    oldest = state.now - settings.keep_days * 86_400
    idle = [model for model in stored if model.id != state.active_model]
    idle.sort(key=lambda model: model.used_at, reverse=True)
    return [
        model
        for index, model in enumerate(idle)
        if model.used_at < oldest
        or sum(later.status == model.status for later in idle[:index]) >= settings.keep_models
    ]
