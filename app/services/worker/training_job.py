"""One attempt at one job: read the ratings, fit, save the model and publish it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from app.engine.data.catalogue import Catalogue
from app.engine.data.matrix import FeedbackMatrix
from app.engine.model_format import FORMAT_VERSION, to_arrays
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.retrain import train
from app.errors import MatineeError, NoRatings, Unavailable
from app.logs import log
from app.services.store import Store
from app.storage import bulk_read, jobs, models, movies, users
from app.storage.database import Transaction
from app.storage.jobs import Job
from app.storage.model_files import text_array
from app.storage.models import StoredModel
from app.storage.state import State
from app.storage.timeline import Diverged

HEARTBEAT_SECONDS = 0.3


class _LeaseLost(Exception):
    """The job was cancelled, or another worker took it over."""


class TrainingJob:
    def __init__(self, store: Store, job: Job) -> None:
        self._store, self._job = store, job
        self._progress: tuple[str, float] = ("reading", 0)
        self._basis: State | None = None  # what the work so far rests on
        self._over = threading.Event()
        self._fields = {"fields": {"job": job.id}}

    def run(self) -> None:
        log.info("Job %d: starting a %s.", self._job.id, self._job.kind, extra=self._fields)
        threading.Thread(target=self._keep_lease, daemon=True).start()
        try:
            self._work()
        except Diverged:
            again = "Job %d starts again: the database has been restored or failed over."
            log.warning(again, self._job.id, extra=self._fields)
            self.give_up()
        except _LeaseLost:
            log.info("Job %d was cancelled or taken over.", self._job.id, extra=self._fields)
        except MatineeError as error:
            self._fail(str(error))
        except MemoryError:
            self._fail("The worker ran out of memory. Try fewer factors, or a popularity cutoff.")
        except Exception as error:
            log.exception("Job %d met an unexpected error.", self._job.id, extra=self._fields)
            self._fail(f"Unexpected error: {error!r}")
        finally:
            self._over.set()

    def give_up(self) -> None:
        """Hand the job back at once, for the next worker. Any thread may call this."""
        self._over.set()
        with suppress(Unavailable), self._store.database.write() as transaction:
            if jobs.holds(transaction, self._job):
                jobs.release(transaction, self._job)

    def _work(self) -> None:
        model = self._train()
        while not self._try_to_publish(model):
            self._report("publishing", 0.99)
            time.sleep(HEARTBEAT_SECONDS)

    @contextmanager
    def _holding(self) -> Iterator[Transaction]:
        """A write that happens only if the job is still this worker's, on the same timeline."""
        with self._store.database.write(after=self._basis) as transaction:
            if not jobs.holds(transaction, self._job):
                raise _LeaseLost
            yield transaction

    def _train(self) -> StoredModel:
        with self._store.database.read(after=self._basis) as transaction:
            state = self._basis = transaction.state
            matrix = FeedbackMatrix.of(bulk_read.whole(transaction))
            if not len(matrix):
                raise NoRatings("There are no ratings to train on.")
            catalogue = Catalogue.of(movies.changed_since(transaction, 0))
            user_ids = text_array(users.ids_of(transaction, matrix.user_keys))
        movie_ids = text_array(catalogue[key].id for key in matrix.movie_keys.tolist())

        model, report = train(matrix, catalogue, TrainSettings(**self._job.settings), self._report)

        self._report("saving", 0.99)
        described = report.model_dump(mode="json")
        name = self._store.files.name(self._job.id, str(self._job.lease))
        arrays = {**to_arrays(model), "user_ids": user_ids, "movie_ids": movie_ids}
        metadata = {
            "format_version": FORMAT_VERSION,
            "id": self._job.id,
            "created_at": state.now,
            **described,
        }
        checksum = self._store.files.write(name, arrays, metadata)
        status: models.Status = "rejected" if report.rejection else "accepted"
        return StoredModel(
            self._job.id, status, name, checksum, state.position, described, state.now, state.clock
        )

    def _try_to_publish(self, model: StoredModel) -> bool:
        """Returns False if the database is down, so that the caller can try again."""
        try:
            self._publish(model)
        except Diverged:
            raise
        except Unavailable:
            return False
        return True

    def _publish(self, model: StoredModel) -> None:
        job, rejection = self._job, model.report["rejection"]
        with self._holding() as transaction:
            models.add(transaction, model)
            if rejection:
                error = f"{rejection} To serve it anyway: POST /models/{model.id}/activate"
                jobs.finish(transaction, job, "failed", progress=1, model=model.id, error=error)
            else:
                jobs.finish(transaction, job, "succeeded", progress=1, model=model.id)
                models.activate(transaction, model.id)
                if not job.automatic:
                    transaction.state.retrain_settings = job.settings
                    transaction.state.retrain_paused = False
        if rejection:
            log.warning("Job %d: %s", job.id, rejection, extra=self._fields)
        else:
            log.info("Job %d: model %d is ready.", job.id, model.id, extra=self._fields)

    def _fail(self, reason: str) -> None:
        """Mark the job as failed. If the database is down, its lease runs out instead."""
        if self._over.is_set():  # handed back by a worker that is closing its database
            return
        log.error("Job %d failed. %s", self._job.id, reason, extra=self._fields)
        with self._store.database.write() as transaction:
            if jobs.holds(transaction, self._job):
                jobs.finish(transaction, self._job, "failed", error=reason)

    def _report(self, stage: str, progress: float) -> None:
        if self._over.is_set():
            raise _LeaseLost
        self._progress = stage, progress

    def _keep_lease(self) -> None:
        while not self._over.wait(HEARTBEAT_SECONDS):
            with suppress(Unavailable), self._store.database.write() as transaction:
                if not jobs.holds(transaction, self._job):
                    self._over.set()
                    return
                stage, progress = self._progress
                until = transaction.state.deadline(self._store.settings.lease_seconds)
                jobs.change(
                    transaction, self._job, stage=stage, progress=progress, lease_until=until
                )
