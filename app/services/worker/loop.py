"""The worker: takes jobs from the queue, and looks after the store between them."""

import threading
import time
from contextlib import suppress

from app.errors import Unavailable
from app.logs import log
from app.services.memory import release_free_memory
from app.services.store import Store
from app.services.worker import upkeep
from app.services.worker.training_job import TrainingJob
from app.storage import jobs

POLL_SECONDS = 0.1
UPKEEP_SECONDS = 3


class Worker:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._stopping = threading.Event()
        self._attempt: TrainingJob | None = None
        self._known_good: object = None
        self._upkeep_at = 0.0

    def run(self) -> None:
        """Work until `stop`, outlasting any trouble with the database or the model store."""
        trouble = None
        while not self._stopping.is_set():
            try:
                self.step()
                trouble = None
            except Exception as error:
                if str(error) != trouble:
                    log.warning("%s", error, exc_info=not isinstance(error, Unavailable))
                trouble = str(error)
            self._stopping.wait(POLL_SECONDS)

    def step(self) -> None:
        upkeep.queue_retrain_if_due(self._store)
        if self.run_next_job() or time.monotonic() >= self._upkeep_at:
            self._upkeep_at = time.monotonic() + UPKEEP_SECONDS
            self._known_good = upkeep.check_active_model(self._store, self._known_good)
            upkeep.prune(self._store)

    def run_until_ended(self, job_id: int) -> None:
        """Run jobs until this one has ended, here or in another worker."""
        while not self._stopping.is_set():
            with suppress(Unavailable):
                with self._store.database.read() as transaction:
                    job = jobs.get(transaction, job_id)
                if job is None or job.status not in jobs.UNFINISHED:
                    return
                if self.run_next_job():
                    continue
            self._stopping.wait(POLL_SECONDS)

    def run_next_job(self) -> bool:
        """Returns whether there was one."""
        with self._store.database.read() as transaction:
            if not jobs.claimable(transaction) or self._stopping.is_set():
                return False
        with self._store.database.write() as transaction:
            if not (job := jobs.claim(transaction, self._store.settings.lease_seconds)):
                return False
            state = transaction.state
            state.attempt_position, state.attempt_at = state.position, state.now
            attempt = self._attempt = TrainingJob(self._store, job)
        attempt.run()
        self._attempt = None
        release_free_memory()
        return True

    def stop(self) -> None:
        """Hand back the running job without waiting for its fit. Any thread may call this."""
        self._stopping.set()
        if attempt := self._attempt:
            attempt.give_up()
