"""Noticing that the database is no longer the one that this process was following.

After a failover to a copy that was behind, or a restore, versions, positions and keys are given out
a second time, so no counter can tell. Instead `state.writers` is a version vector: the version of
each writer's last commit. A writer takes a new name whenever its last commit is not there, so the
commits under one name form one line of descent. A state therefore includes an earlier one exactly
when it has the earlier one's last writer at that version or beyond.
"""

import secrets
import threading
from typing import NamedTuple

from app.errors import Unavailable
from app.storage.state import State

# A writer is forgotten past either limit. A process that has not looked since that writer's last
# commit then takes the database for another, which costs it a reload and is always safe.
MAX_WRITERS = 512
MAX_COMMITS_AGO = 20_000


class Diverged(Unavailable):
    def __init__(self) -> None:
        super().__init__("The database has been restored or failed over. Send this again.")


class Mark(NamedTuple):
    """Where one committed state lies in the database's history."""

    store_id: str
    version: int
    writers: dict[str, int]

    def includes(self, earlier: "Mark") -> bool:
        last_writer = next(reversed(earlier.writers), None)
        reached = self.writers.get(last_writer, -1) if last_writer else self.version
        return self.store_id == earlier.store_id and reached >= earlier.version


class Timelines:
    """Numbers the histories that one process sees. States with one number never contradict."""

    def __init__(self) -> None:
        self.latest: Mark | None = None
        self.current = 0
        self._lock = threading.Lock()
        self._name, self._last_commit = "", -1

    def place(self, mark: Mark, known_before: Mark | None) -> int:
        """The timeline of a transaction that began when `latest` was `known_before`."""
        with self._lock:
            if self.latest is None or mark.includes(self.latest):
                self.latest = mark
            # Another thread may have overtaken this one, but a transaction never sees less
            # than was known when it began.
            elif not self.latest.includes(mark) or (
                known_before and not mark.includes(known_before)
            ):
                self.latest = mark
                self.current += 1
            return self.current

    def sign(self, state: State) -> None:
        """Name this process as the writer of a state that is about to be committed."""
        if state.writers.get(self._name) != self._last_commit:
            self._name = secrets.token_hex(4)
        self._last_commit = state.version
        others = [
            (name, version)
            for name, version in state.writers.items()
            if name != self._name and version > state.version - MAX_COMMITS_AGO
        ]
        state.writers = dict([*others[1 - MAX_WRITERS :], (self._name, state.version)])
