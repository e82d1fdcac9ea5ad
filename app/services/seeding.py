"""Filling a new store from the files that `serve` names, so that no restart undoes anything.

A store may be seeded for as long as nothing but seeding has changed it, and until one seeding has
run to its end. So an interrupted seeding goes on at the next start, and a store that has been in
use is left alone, even if all its users have since been erased.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app.services.store import Store
from app.settings import Settings
from app.storage.database import Transaction
from app.storage.state import State


def seed(settings: Settings, load: Callable[[Store], object]) -> bool:
    """Have `load` import its files, unless the store is in use. Returns whether it did."""
    with _StoreBeingSeeded(settings) as store:
        try:
            _check_unused(store.database.state())
            load(store)
        except _InUse:
            return False
        with store.database.write() as transaction:
            transaction.state.seeded_to = None
        return True


class _InUse(Exception):
    pass


class _StoreBeingSeeded(Store):
    @contextmanager
    def bulk_write(self, after: State | None = None) -> Iterator[Transaction]:
        """Each write checks afresh, since another machine may have finished first."""
        with super().bulk_write(after) as transaction:
            _check_unused(transaction.state)
            yield transaction
            transaction.state.seeded_to = _progress(transaction.state)


def _check_unused(state: State) -> None:
    if state.seeded_to != _progress(state):
        raise _InUse


def _progress(state: State) -> int:
    """A number that starts at zero, and that any change to feedback or to movies raises."""
    return state.position + state.movies_version
