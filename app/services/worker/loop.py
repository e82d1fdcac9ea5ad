"""The worker: takes jobs from the queue, and looks after the store between them."""

import threading
import time
from contextlib import suppress

from app.errors import Unavailable, WrongModelStore
from app.logs import log
from app.services.health.heartbeat import Heartbeat
from app.services.memory import release_free_memory
from app.services.missing_files import answering_inquiries
from app.services.store import Store
from app.services.worker import retention, schedule
from app.services.worker.model_check import ModelCheck
from app.services.worker.purge_job import PurgeJob
from app.services.worker.training_job import TrainingJob
from app.storage import jobs

POLL_SECONDS = 0.1
UPKEEP_SECONDS = 3
REMOTE_UPKEEP_SECONDS = 60  # an object store charges for each call
WRONG_STORE_SECONDS = 2


class Worker:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._stopping = threading.Event()
        self._attempt: TrainingJob | None = None
        self._check = ModelCheck(store)
        self._upkeep_at = 0.0
        self._trouble: str | None = None
        self._heartbeat = Heartbeat(
            store, "worker", lambda: {"trouble": None if self._attempt else self._trouble}
        )

    def run(self) -> None:
        """Work until `stop`, outlasting any trouble with the database or the model store."""
        self._heartbeat.start()
        with answering_inquiries(self._store, is_api=False):
            while not self._stopping.wait(POLL_SECONDS):
                try:
                    self.step()
                    self._trouble = None
                except Exception as error:
                    if str(error) != self._trouble and not self._stopping.is_set():
                        log.warning("%s", error, exc_info=not isinstance(error, Unavailable))
                    self._trouble = str(error)
                    if isinstance(error, WrongModelStore):
                        self._upkeep_at = 0
                        self._stopping.wait(WRONG_STORE_SECONDS)

    def step(self) -> None:
        """With the wrong model store, this raises before it has taken a job or pruned anything."""
        if time.monotonic() >= self._upkeep_at:
            self._upkeep()
        schedule.queue_purge_if_due(self._store)
        schedule.queue_retrain_if_due(self._store)
        if self._has_job():
            try:
                self._check.run()
            except WrongModelStore:
                raise
            except Unavailable:
                pass  # The job will meet the same trouble, and show it as its error.
            self.run_next_job()
            self._upkeep()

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
        """Claim a job and run it. Returns whether there was one."""
        if not self._has_job():
            return False
        with self._store.database.write() as transaction:
            if not (job := jobs.claim(transaction, self._store.settings.lease_seconds)):
                return False
            if job.kind == "retrain":
                schedule.mark_attempt(transaction.state)
            kind = PurgeJob if job.kind == "purge" else TrainingJob
            attempt = self._attempt = kind(self._store, job)
        attempt.run()
        self._attempt = None
        release_free_memory()
        return True

    def stop(self) -> None:
        """Hand back the running job without waiting for its fit. Any thread may call this."""
        self._stopping.set()
        if attempt := self._attempt:
            attempt.give_up()
        self._heartbeat.stop()

    def _has_job(self) -> bool:
        """Whoever waits for a job keeps the store's clock going, so that leases run out."""
        with self._store.database.read() as transaction:
            job, is_tick_due = jobs.claimable(transaction), transaction.state.is_tick_due
        if is_tick_due:
            with self._store.database.write() as transaction:
                transaction.state.tick()
        return job is not None and not self._stopping.is_set()

    def _upkeep(self) -> None:
        pause = UPKEEP_SECONDS if self._store.files.is_local else REMOTE_UPKEEP_SECONDS
        self._upkeep_at = time.monotonic() + pause
        retention.prune(self._store, self._check.run())
