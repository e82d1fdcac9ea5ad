"""What a process answers from: the active model and every change since, held in memory."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

from app.engine.catalogue import Catalogue
from app.engine.directory import Directory
from app.engine.history import History
from app.engine.matrix import RatingMatrix
from app.engine.model import Model
from app.engine.recommender import Recommender
from app.engine.warm_up import warm_up
from app.errors import DamagedModel, Unavailable
from app.logs import log
from app.services.memory import release_free_memory
from app.services.shapes import MAX_BATCH
from app.services.store import Store
from app.storage import changes, models, movies, snapshot, users
from app.storage.database import Transaction
from app.storage.models import StoredModel
from app.storage.state import State

POLL_SECONDS = 0.1
POLLS_BETWEEN_RELEASES = 50
RETRY_SECONDS = 2
MOVIES_PLACED_AT_ONCE = 100


@dataclass(frozen=True)
class View:
    """The store at one moment. A request takes one view, so no answer mixes two models."""

    state: State
    users: Directory
    catalogue: Catalogue
    history: History
    model: StoredModel | None
    recommender: Recommender | None

    def user_key(self, user_id: str) -> int:
        return self.users.key(user_id)

    def movie_key(self, movie_id: str) -> int:
        return self.catalogue.key_of(movie_id)


class _LogPruned(Unavailable):
    def __init__(self) -> None:
        super().__init__("This process has fallen behind the database and is catching up.")


class Live:
    """Keeps `view` current. Readers take it without a lock; each update replaces it whole."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._updating = threading.Lock()
        self._switching = threading.Lock()
        self._stopping = threading.Event()
        self._failed: tuple[int, float, Exception] | None = None
        self._trouble: str | None = None
        warm_up()  # so that no request ever waits for the compiler
        self.view = self._first_view()

    def refresh(self) -> None:
        """Take in every committed change to ratings and movies."""
        with self._updating, self._store.database.read() as transaction:
            self.view = _caught_up(self.view, transaction)

    def sync(self) -> None:
        """Refresh, and switch to the active model if another is being served."""
        with self._switching:
            try:
                self.refresh()
            except _LogPruned:
                self._swap(self._first_view())
            view = self.view
            if (view.model.id if view.model else None) != view.state.active_model:
                self._switch()

    def try_sync(self) -> None:
        """Whatever goes wrong, the last good view goes on being served."""
        trouble = None
        try:
            self.sync()
        except Exception as error:
            if (trouble := str(error)) != self._trouble:
                expected = isinstance(error, Unavailable | DamagedModel)
                log.warning("Answering from memory. %s", error, exc_info=not expected)
        if self._trouble and trouble is None:
            log.info("Following the store again.")
        self._trouble = trouble

    def follow(self) -> None:
        """Keep up until `stop`. A second thread takes in ratings while a model loads."""

        def keep_refreshing() -> None:
            while not self._stopping.wait(POLL_SECONDS):
                if self._switching.locked():
                    with suppress(Unavailable):
                        self.refresh()

        threading.Thread(target=keep_refreshing, name="refresh", daemon=True).start()
        for turn in count():
            if turn % POLLS_BETWEEN_RELEASES == 0:
                release_free_memory()
            if self._stopping.wait(POLL_SECONDS):
                return
            self.try_sync()

    def stop(self) -> None:
        self._stopping.set()

    def _switch(self) -> None:
        with self._store.database.read() as transaction:
            stored = models.get(transaction, transaction.state.active_model)
        if stored is None:
            return
        model = self._load(stored)
        with self._store.database.read() as transaction:
            self._swap(_with_model(self.view, stored, model, transaction))
        log.info("Serving model %d.", stored.id, extra={"fields": {"model": stored.id}})

    def _swap(self, view: View) -> None:
        """Only what changed while `view` was being built is applied under the lock."""
        with self._updating, self._store.database.read() as transaction:
            self.view = _caught_up(view, transaction)

    def _first_view(self) -> View:
        """From the active model; failing that an earlier one; failing that the ratings alone."""
        with self._store.database.read() as transaction:
            state = transaction.state
            known = Directory().including(users.in_range(transaction, 0, state.last_user_key))
            catalogue = Catalogue.of(movies.changed_since(transaction, 0))
            for stored in models.servable(transaction):
                try:
                    model = self._load(stored)
                except (DamagedModel, Unavailable) as error:
                    log.warning("Cannot serve model %d. %s", stored.id, error)
                    continue
                view = View(state, known, catalogue, History(model.matrix), None, None)
                return _with_model(view, stored, model, transaction)
            history = History(RatingMatrix.of(snapshot.whole(transaction)))
        return View(state, known, catalogue, history, None, None)

    def _load(self, stored: StoredModel) -> Model:
        """A file that cannot be read is left alone for a while, since checking it costs."""
        if self._failed:
            model_id, when, error = self._failed
            if model_id == stored.id and time.monotonic() < when + RETRY_SECONDS:
                raise error.with_traceback(None)
        try:
            with self._store.files.open(stored.file, stored.checksum) as arrays:
                return Model.from_arrays(arrays)
        except (DamagedModel, Unavailable) as error:
            self._failed = stored.id, time.monotonic(), error
            raise


def _with_model(view: View, stored: StoredModel, model: Model, transaction: Transaction) -> View:
    """`view` rebuilt on another model, as of `transaction`."""
    state = replace(view.state, position=stored.position)
    at_training = View(state, view.users, view.catalogue, History(model.matrix), stored, None)
    view = _caught_up(at_training, transaction)
    return replace(view, recommender=Recommender(model, view.history, view.catalogue))


def _caught_up(view: View, transaction: Transaction) -> View:
    old, new = view.state, transaction.state
    catalogue, history, recommender = view.catalogue, view.history, view.recommender
    if old.position < new.pruned_position:
        raise _LogPruned
    if new.movies_version > old.movies_version:
        catalogue = catalogue.with_movies(movies.changed_since(transaction, old.movies_version))
    if new.position > old.position:
        history = history.with_changes(changes.since(transaction, old.position))
    changed = history is not view.history or catalogue is not view.catalogue
    if recommender and (changed or recommender.is_behind):
        # Writes wait for this, so the new movies of a large import are placed a few at a time.
        in_bulk = new.live_imports or new.position - old.position > 2 * MAX_BATCH
        most = MOVIES_PLACED_AT_ONCE if in_bulk or recommender.is_behind else None
        recommender = recommender.updated(history, catalogue, most)
    known = view.users
    if new.last_user_key > old.last_user_key:
        known = known.including(
            users.in_range(transaction, old.last_user_key + 1, new.last_user_key)
        )
    return View(new, known, catalogue, history, view.model, recommender)
