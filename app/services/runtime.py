"""What one API process runs on: the store, its replica in memory, the writers and the tally."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from app.errors import Overloaded
from app.files import scratch
from app.services.batch import Batch
from app.services.catalogue import MovieEntry
from app.services.catalogue_edits import store_edits
from app.services.feedback import store_batches
from app.services.health.heartbeat import Heartbeat
from app.services.health.traffic import Traffic
from app.services.missing_files import answering_inquiries
from app.services.ratings import Receipt
from app.services.replica.follower import Replica
from app.services.replica.reader import Read, Reading, open_reading, read_together
from app.services.replica.writer import GroupCommit
from app.services.results.live_error import LiveError
from app.services.results.tally import Tally
from app.services.store import Store
from app.settings import Settings
from app.storage.movies import Edit

MAX_TRANSFERS = 4
SWEEP_SECONDS = 60


@dataclass(frozen=True)
class Runtime:
    store: Store
    replica: Replica
    writer: GroupCommit[Batch, Receipt]
    movie_writer: GroupCommit[list[Edit], MovieEntry]
    reader: GroupCommit[list[Read], Any]  # reads queue as writes do, to share a transaction
    tally: Tally
    heartbeat: Heartbeat
    _transfers: threading.Semaphore = field(
        default_factory=lambda: threading.Semaphore(MAX_TRANSFERS)
    )

    def reading(self) -> AbstractContextManager[Reading]:
        return open_reading(self.store.database, self.replica)

    @contextmanager
    def transfer(self) -> Iterator[None]:
        """Limits the imports and exports at once, since each holds a thread and a connection."""
        if not self._transfers.acquire(blocking=False):
            raise Overloaded(f"{MAX_TRANSFERS} imports or exports are already running.")
        try:
            yield
        finally:
            self._transfers.release()


@contextmanager
def open_runtime(settings: Settings, traffic: Traffic) -> Iterator[Runtime]:
    with Store(settings) as store, answering_inquiries(store, is_api=True):
        replica = Replica(store)
        threading.Thread(target=replica.follow, name="follow", daemon=True).start()
        stopping = threading.Event()
        threading.Thread(target=_keep_sweeping, args=[stopping], name="sweep", daemon=True).start()
        tally = Tally(store, replica)
        writer = GroupCommit[Batch, Receipt](
            partial(store_batches, replica, live_error=LiveError(tally))
        )
        movie_writer = GroupCommit[list[Edit], MovieEntry](partial(store_edits, replica))
        reader = GroupCommit[list[Read], Any](partial(read_together, store.database, replica))
        heartbeat = Heartbeat(store, "api", partial(_details, replica, traffic))
        heartbeat.start()
        try:
            with tally.flushing():
                yield Runtime(store, replica, writer, movie_writer, reader, tally, heartbeat)
        finally:
            heartbeat.stop()
            replica.stop()
            stopping.set()


def _details(replica: Replica, traffic: Traffic) -> dict[str, object]:
    model = replica.snapshot.model
    return {"trouble": replica.trouble, "model": model and model.id, "traffic": traffic.recent()}


def _keep_sweeping(stopping: threading.Event) -> None:
    """A killed upload stays on the machine that took it, where there may be no worker."""
    scratch.sweep()
    while not stopping.wait(SWEEP_SECONDS):
        scratch.sweep()
