"""One attempt at a purge, after which no file holds a user who was erased before it began."""

import time

from app.errors import MatineeError, Unavailable
from app.files import scratch
from app.logs import log
from app.services.worker import retention, schedule
from app.services.worker.training_job import HEARTBEAT_SECONDS, TrainingJob
from app.storage import jobs, models
from app.storage.database import Transaction
from app.storage.models import StoredModel


class PurgeJob(TrainingJob):
    """Jobs run one at a time, so a model that was in training at the erasure is stored by now."""

    def _work(self) -> None:
        with self._holding() as transaction:
            began = self._basis = transaction.state
            # Models from before this position may hold an erased user. An earlier attempt's
            # model has this job's id, so only the next purge can replace it.
            own = models.get(transaction, self._job.id)
            position = min(began.erased_position, own.position if own else began.position)
            active = models.get(transaction, began.active_model)
            retrains = active is not None and active.position < position and began.feedback > 0
            if retrains:
                settings = schedule.settings_in_force(transaction)
                self._job = jobs.change(transaction, self._job, settings=settings)
                schedule.mark_attempt(began)
        replacement = self._replacement() if retrains else None

        self._report("purging", 0.99)
        with self._holding() as transaction:
            if replacement:
                # Even one that failed its check is served, since the other choice is to serve none.
                models.add(transaction, replacement)
                models.activate(transaction, replacement.id)
                jobs.change(transaction, self._job, model=replacement.id)
            _remove_models_before(transaction, position)
        retention.prune(self._store, self._store.files.listing())
        retention.prune_change_log(self._store, position, after=began)
        scratch.sweep()
        self._store.database.vacuum()
        while not self._store.database.empty_log():
            self._report("waiting for reads", 0.99)
            time.sleep(HEARTBEAT_SECONDS)

        with self._holding() as transaction:
            state = transaction.state
            is_all = (
                state.erased_version == began.erased_version and position == began.erased_position
            )
            state.erased_at = None if is_all else began.clock
            jobs.finish(transaction, self._job, "succeeded", progress=1)
        log.info("Job %d: erased users are purged.", self._job.id, extra=self._fields)

    def _replacement(self) -> StoredModel | None:
        """A fit that fails would fail again, and must not keep an erased user's data for ever."""
        try:
            return self._train()
        except Unavailable:
            raise
        except (MatineeError, MemoryError) as error:
            problem = "Job %d cannot replace the active model, and removes it. %s"
            log.error(problem, self._job.id, error, extra=self._fields)
            return None


def _remove_models_before(transaction: Transaction, position: int) -> None:
    state = transaction.state
    for model in models.newest_first(transaction):
        if model.position < position:
            if model.id == state.active_model:
                state.retrain_settings = schedule.settings_in_force(transaction)
                state.active_model, state.retrain_wanted = None, True
            models.remove(transaction, model.id)
