"""Counting in memory what a process has shown, and storing the sums now and then.

So a read writes nothing. A process that is killed loses what it counted since it last stored.
"""

import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.errors import Unavailable
from app.logs import log
from app.records import Mask
from app.services.replica.follower import Replica
from app.services.store import Store
from app.storage import experiments, exposures, results
from app.storage.database import Transaction
from app.storage.exposures import Exposure
from app.storage.results import DAY_SECONDS, Cell, ErrorSums
from app.storage.state import State
from app.storage.timeline import Mark

FLUSH_SECONDS = 2
MAX_PLACEMENTS = 100  # in a day
OTHER = "(other)"  # stands for the placements past that limit, and can be nobody's own name
# Reached only while the database is down. Whoever is passed over is counted at their next list.
MAX_WAITING_USERS = 100_000

# A user's variant, the time, and the version of the store that the process had then.
_Sighting = tuple[int, int, int]


@dataclass
class _Sums:
    lists: Counter[Cell] = field(default_factory=Counter)
    movie_ids: dict[Cell, set[str]] = field(default_factory=lambda: defaultdict(set))
    # By experiment, and then by user id.
    seen: dict[int, dict[str, _Sighting]] = field(default_factory=lambda: defaultdict(dict))
    errors: dict[tuple[int, int], ErrorSums] = field(default_factory=dict)
    sent_in: State | None = None  # of a commit that was tried, and may or may not have landed

    def __bool__(self) -> bool:
        return bool(self.lists or self.seen or self.errors)


class Tally:
    """Any thread may use it."""

    def __init__(self, store: Store, replica: Replica) -> None:
        self._store, self._replica = store, replica
        self._counting, self._flushing = threading.Lock(), threading.Lock()
        self._sums, self._unstored = _Sums(), _Sums()
        # A request only appends here. Adding up many at once takes a fraction of the time.
        self._new_lists = deque[tuple[Cell, list[str]]]()
        self._new_users = deque[tuple[int, str, _Sighting]]()
        self._day, self._placements = 0, set[str]()
        self._pruned_on = 0

    def count_list(
        self, placement: str, model: int, experiment: int, variant: int, movie_ids: list[str]
    ) -> Cell:
        day = today()
        if day != self._day or placement not in self._placements:
            placement = self._admitted(placement, day)
        cell = Cell(day, placement, model, experiment, variant)
        self._new_lists.append((cell, movie_ids))
        return cell

    def count_user(self, user_id: str, experiment: int, variant: int, version: int) -> None:
        self._new_users.append((experiment, user_id, (variant, int(time.time()), version)))

    def count_errors(self, model: int, errors: list[float], promised_rmse: float | None) -> None:
        key, ratings, squares = (today(), model), len(errors), sum(each**2 for each in errors)
        with self._counting:
            if old := self._sums.errors.get(key):
                ratings, squares = ratings + old.ratings, squares + old.squared_error
            self._sums.errors[key] = ErrorSums(*key, ratings, squares, promised_rmse)

    def flush(self) -> None:
        """Store what has been counted. If the database is unavailable, it is kept for later."""
        self._add_up()
        with self._flushing, suppress(Unavailable):
            self._store_unstored()
            with self._counting:
                self._unstored, self._sums = self._sums, _Sums()
            self._store_unstored()

    def has_seen(self, user_id: str) -> bool:
        """Whether this user has an exposure to store. If so, flush before reading their record."""
        self._add_up()
        with self._counting:
            waiting = [*self._sums.seen.values(), *self._unstored.seen.values()]
        return any(user_id in seen for seen in waiting)

    @contextmanager
    def flushing(self) -> Iterator[None]:
        """Flush on a timer within this block, and once more at its end."""
        stopping = threading.Event()
        thread = threading.Thread(target=self._keep_flushing, args=[stopping], daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()
            self.flush()

    def _admitted(self, placement: str, day: int) -> str:
        with self._counting:
            if day != self._day:
                self._placements, self._day = set(), day
            if len(self._placements) < MAX_PLACEMENTS:
                self._placements.add(placement)
            return placement if placement in self._placements else OTHER

    def _add_up(self) -> None:
        with self._counting:
            sums = self._sums
            for _ in range(len(self._new_lists)):
                cell, movie_ids = self._new_lists.popleft()
                sums.lists[cell] += 1
                sums.movie_ids[cell].update(movie_ids)
            for _ in range(len(self._new_users)):
                experiment, user_id, sighting = self._new_users.popleft()
                if len(seen := sums.seen[experiment]) < MAX_WAITING_USERS:
                    seen.setdefault(user_id, sighting)

    def _keep_flushing(self, stopping: threading.Event) -> None:
        while not stopping.wait(FLUSH_SECONDS):
            try:
                has_news = bool(self._new_lists or self._sums)
                self.flush()
                if has_news and self._pruned_on != today():
                    with suppress(Unavailable), self._store.bulk_write() as transaction:
                        self._pruned_on = 0 if results.prune(transaction) else today()
            except Exception:
                log.exception("The live results could not be stored.")

    def _store_unstored(self) -> None:
        if not (sums := self._unstored):
            return
        with self._replica.write() as transaction:
            # An earlier commit may have landed though it got no answer, and must not count twice.
            if not (sums.sent_in and _mark(transaction.state).includes(_mark(sums.sent_in))):
                _store(transaction, sums, self._replica.snapshot.catalogue)
                sums.sent_in = transaction.state
        self._unstored = _Sums()


def today() -> int:
    return int(time.time() // DAY_SECONDS)


def bit_set(mask: Mask) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def _mark(state: State) -> Mark:
    return Mark(state.store_id, state.version, state.writers)


def _store(transaction: Transaction, sums: _Sums, catalogue: Catalogue) -> None:
    results.add_lists(transaction, sums.lists)
    results.add_errors(transaction, [*sums.errors.values()])
    for cell, movie_ids in sums.movie_ids.items():
        keys = catalogue.keys_of([*movie_ids])
        results.add_movies(transaction, cell, bit_set(np.bincount(keys[keys >= 0]) > 0))
    for experiment in experiments.newest_first(transaction) if sums.seen else ():
        if seen := sums.seen.get(experiment.key):
            erased = exposures.maybe_erased(transaction, {user: at[2] for user, at in seen.items()})
            counted = {
                user: Exposure(variant, shown_at)
                for user, (variant, shown_at, _) in seen.items()
                if user not in erased and shown_at <= experiment.counts_until
            }
            exposures.add(transaction, experiment, counted)
