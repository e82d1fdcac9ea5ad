"""Reads of the database that wait together share a transaction, which costs more than they do."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeAlias

from app.errors import MatineeError, Unavailable
from app.services.replica.follower import Replica
from app.services.replica.snapshot import Snapshot
from app.storage.database import Database, Transaction


class Reading:
    """The store, with every write that any process had committed when this was made."""

    def __init__(self, database: Database, replica: Replica, cleanup: ExitStack) -> None:
        self._database, self._replica, self._cleanup = database, replica, cleanup
        self._snapshot: Snapshot | None = None
        self._transaction: Transaction | None = None

    @property
    def snapshot(self) -> Snapshot:
        """Take this first, and the transaction is then at least as new."""
        if self._snapshot is None:
            self._cleanup.close()
            self._transaction = None
            self._replica.refresh()
            self._snapshot = self._replica.snapshot
        return self._snapshot

    @property
    def transaction(self) -> Transaction:
        if self._transaction is None:
            after = self._snapshot.state if self._snapshot else None
            self._transaction = self._cleanup.enter_context(self._database.read(after))
        return self._transaction


Read: TypeAlias = Callable[[Reading], Any]


@contextmanager
def open_reading(database: Database, replica: Replica) -> Iterator[Reading]:
    with ExitStack() as cleanup:
        yield Reading(database, replica, cleanup)


def read_together(database: Database, replica: Replica, group: Sequence[list[Read]]) -> list[Any]:
    """Each read's answer, or its refusal. A fault of the database ends them all."""
    outcomes = []
    with open_reading(database, replica) as reading:
        for [read] in group:
            try:
                outcomes.append(read(reading))
            except Unavailable:
                raise
            except MatineeError as refusal:
                outcomes.append(refusal)
    return outcomes
