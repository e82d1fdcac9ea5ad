"""Dropping old models, files that belong to none, and the change log that none needs."""

from collections.abc import Iterable

from app.services.store import Store
from app.settings import Settings
from app.storage import change_log, jobs, models
from app.storage.models import StoredModel
from app.storage.state import State


def prune(store: Store, files: Iterable[str]) -> None:
    """`files` were listed before this call, so none can belong to a job that it does not see."""
    with store.database.read() as transaction:
        state, stored = transaction.state, models.newest_first(transaction)
        expired = _expired(stored, state, store.settings)
        running = [job for job in jobs.unfinished(transaction) if job.lease]
    if expired:
        with store.database.write(after=state) as transaction:
            for model in expired:
                if model.id != transaction.state.active_model:
                    models.remove(transaction, model.id)
            stored = models.newest_first(transaction)
    in_use = [model.file for model in stored]
    in_use += [store.files.name(job.id, str(job.lease)) for job in running]
    for name in files:
        if not name.startswith(tuple(in_use)):
            store.files.remove(name)
    prune_change_log(store, min((model.position for model in stored), default=0), after=state)


def prune_change_log(store: Store, position: int, after: State) -> None:
    while store.database.state().pruned_position < position:
        with store.bulk_write(after) as transaction:
            change_log.prune_towards(transaction, position)


def _expired(stored: list[StoredModel], state: State, settings: Settings) -> list[StoredModel]:
    """The idle models that are too old or too many.

    Each status is counted apart, so that rejected models cannot crowd out good ones.
    """
    oldest = state.clock - settings.keep_days * 86_400
    idle = [model for model in stored if model.id != state.active_model]
    idle.sort(key=lambda model: model.used_at, reverse=True)
    return [
        model
        for index, model in enumerate(idle)
        if model.used_at < oldest
        or sum(later.status == model.status for later in idle[:index]) >= settings.keep_models
    ]
