"""Following the database: new ratings as they are committed, and new models as they are chosen."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

from app.engine.data.catalogue import Catalogue
from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.id_index import IdIndex
from app.engine.data.matrix import FeedbackMatrix
from app.engine.model import Model
from app.engine.serving.warm_up import warm_up
from app.errors import DamagedModel, Unavailable
from app.logs import log
from app.services.memory import release_free_memory
from app.services.model_loading import load_model
from app.services.replica.snapshot import LogPruned, Snapshot
from app.services.store import Store
from app.storage import bulk_read, experiments, former_attributes, models, movies, users
from app.storage.database import Transaction
from app.storage.models import StoredModel
from app.storage.timeline import Diverged

POLL_SECONDS = 0.1
POLLS_BETWEEN_RELEASES = 50
RETRY_SECONDS = 2


class Replica:
    """Keeps `snapshot` current. Readers take it without a lock; each update replaces it whole."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._updating = threading.Lock()
        self._switching = threading.Lock()
        self._stopping = threading.Event()
        self._failed: tuple[int, float, Exception] | None = None
        self.trouble: str | None = None  # why the last sync failed
        warm_up()  # so that no request ever waits for the compiler
        self.snapshot = self._first_snapshot()

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """A write to the database that is in this process's answers by the time the block ends.

        Within the block, the keys in `snapshot` are those of the database.
        """
        with self._store.database.write(after=self.snapshot.state) as transaction:
            yield transaction
        try:
            self.refresh()
        except Diverged:
            raise  # the commit may be among those that were lost
        except Unavailable:
            pass  # It is stored, and an error would have the caller send it a second time.

    def refresh(self) -> None:
        """Take in every committed change to ratings and movies."""
        with self._updating, self._store.database.read() as transaction:
            self.snapshot = self.snapshot.caught_up(transaction)

    def sync(self) -> None:
        """Refresh, and switch to the active model if another is being served."""
        with self._switching:
            try:
                self.refresh()
            except (LogPruned, Diverged) as error:
                if isinstance(error, Diverged):
                    log.warning("The database has been restored or failed over. Loading it afresh.")
                self._swap(self._first_snapshot())
            if not self.snapshot.has_active_model:
                self._switch()

    def try_sync(self) -> None:
        """Sync, and log any failure instead of raising it. The last good snapshot stays in use."""
        trouble = None
        try:
            self.sync()
        except Exception as error:
            if (trouble := str(error)) != self.trouble and not self._stopping.is_set():
                expected = isinstance(error, Unavailable | DamagedModel)
                log.warning("Answering from memory. %s", error, exc_info=not expected)
        if self.trouble and trouble is None:
            log.info("Following the store again.")
        self.trouble = trouble

    def follow(self) -> None:
        """Poll the database for changes until `stop` is called."""
        threading.Thread(target=self._refresh_during_switches, name="refresh", daemon=True).start()
        for turn in count():
            if turn % POLLS_BETWEEN_RELEASES == 0:
                release_free_memory()
            if self._stopping.wait(POLL_SECONDS):
                return
            self.try_sync()

    def stop(self) -> None:
        self._stopping.set()

    def _refresh_during_switches(self) -> None:
        """Keep taking in other processes' writes while a model loads, which can take seconds."""
        while not self._stopping.wait(POLL_SECONDS):
            if self._switching.locked():
                with suppress(Exception):  # `try_sync` will meet it too, and report it
                    self.refresh()

    def _switch(self) -> None:
        with self._store.database.read() as transaction:
            stored = models.get(transaction, transaction.state.active_model)
        if stored is None:  # purged; its copy in memory serves on, if there is anyone left to serve
            if not transaction.state.feedback:
                self._swap(self._first_snapshot())
            return
        model = self._load(stored)
        with self._store.database.read() as transaction:
            self._swap(self.snapshot.with_model(stored, model, transaction))
        release_free_memory()
        log.info("Serving model %d.", stored.id, extra={"fields": {"model": stored.id}})

    def _swap(self, snapshot: Snapshot) -> None:
        """Start to serve `snapshot`, after applying the changes made while it was being built."""
        with self._updating, self._store.database.read() as transaction:
            self.snapshot = snapshot.caught_up(transaction)

    def _first_snapshot(self) -> Snapshot:
        """Build a snapshot on the active model, or else an earlier one, or else with no model."""
        with self._store.database.read() as transaction:
            state = transaction.state
            user_index = IdIndex().including(users.in_range(transaction, 0, state.last_user_key))
            catalogue = Catalogue.of(movies.changed_since(transaction, 0))
            catalogue = catalogue.without(movies.deleted_since(transaction, 0))
            catalogue = catalogue.knowing(former_attributes.every(transaction))
            running = experiments.running(transaction)
            for stored in models.servable(transaction):
                try:
                    model = self._load(stored)
                except (DamagedModel, Unavailable) as error:
                    log.warning("Cannot serve model %d. %s", stored.id, error)
                    continue
                feedback = CurrentFeedback(model.matrix, model.like_times)
                snapshot = Snapshot(state, user_index, catalogue, feedback, None, None, running)
                return snapshot.with_model(stored, model, transaction)
            feedback = CurrentFeedback(FeedbackMatrix.of(bulk_read.whole(transaction)))
        return Snapshot(state, user_index, catalogue, feedback, None, None, running)

    def _load(self, stored: StoredModel) -> Model:
        """Load a model. A failure is remembered for a while, since each try reads the file."""
        if self._failed:
            model_id, when, error = self._failed
            if model_id == stored.id and time.monotonic() < when + RETRY_SECONDS:
                raise error.with_traceback(None)
        try:
            return load_model(self._store.files, stored).model
        except (DamagedModel, Unavailable) as error:
            self._failed = stored.id, time.monotonic(), error
            raise
