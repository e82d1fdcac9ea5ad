"""Transactions."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import (
    Connection,
    Double,
    Executable,
    Table,
    literal_column,
    select,
    update,
)

from app.errors import Unavailable
from app.storage import schema
from app.storage.connections import Connections, reason_of
from app.storage.dialects import LOCK_SECONDS, Dialect
from app.storage.migrate import is_current, is_whole, migrate
from app.storage.state import State
from app.storage.timeline import Diverged, Mark, Timelines

# How long a failed write counts as a fault, if no other follows it.
FAULT_SECONDS = 15
_MIGRATION_SECONDS = 86_400
_RESTORING = "The database is unavailable: it is being restored, or is of another release."


class Transaction:
    def __init__(self, connection: Connection, dialect: Dialect, state: State) -> None:
        self.execute = connection.execute
        self.dialect = dialect
        self.state = state
        self._connection = connection

    def insert(self, table: Table, *columns: list[Any]) -> None:
        if columns and columns[0]:
            self.dialect.insert(self._connection, table, columns)

    def listing(self, values: Sequence[Any]) -> dict[str, object]:
        """The parameters for a statement that uses `Dialect.among`."""
        return {"values": self.dialect.listed(list(values))}

    def allow_slow(self, seconds: int = 120) -> None:
        """Call this before bulk work. Otherwise a statement of ten seconds counts as a hang."""
        self.dialect.allow_slow(self._connection, seconds)


class Database:
    def __init__(self, location: str | Path) -> None:
        """Open a database by its URL, or an SQLite file by its path, and bring it up to date."""
        self._connections = Connections(location)
        self.dialect = self._connections.dialect
        self._timelines = Timelines()
        self._writing = threading.Lock()
        self._whole_at: tuple[int, int] | None = None
        now = literal_column(self.dialect.now, Double).label("now")
        self._read_state = select(schema.state, now)
        count = update(schema.state).values(version=schema.state.c.version + 1)
        self._lock_state = count.returning(schema.state, now)
        self._save_state = update(schema.state)
        try:
            self._migrate()
        except Unavailable as error:
            cause = reason_of(error.__cause__ or error)
            raise Unavailable(f"Cannot open the database {self.dialect.name}: {cause}") from error

    @contextmanager
    def read(self, after: State | None = None) -> Iterator[Transaction]:
        """All that is read within this block is from one moment.

        To use keys from an earlier transaction, give its state as `after`. If the database has
        since lost that state, in a failover or a restore, this raises `Diverged`.
        """
        known = self._timelines.latest
        with self._connections.begin(writes=False) as connection:
            state = self._state(connection, self._read_state, known, after)
            yield Transaction(connection, self.dialect, state)

    @contextmanager
    def write(self, after: State | None = None, *, is_probe: bool = False) -> Iterator[Transaction]:
        """These blocks run one at a time across all processes, and are durable once left.

        A probe leaves `write_fault` as it is, since it may fit where a real write has not.
        """
        with self._turn():
            known = self._timelines.latest
            with self._connections.begin(writes=True, is_probe=is_probe) as connection:
                state = self._state(connection, self._lock_state, known, after)
                before = dict(vars(state))
                yield Transaction(connection, self.dialect, state)
                self._timelines.sign(state)
                changed = {name: new for name, new in vars(state).items() if new != before[name]}
                connection.execute(self._save_state, changed)
            self._timelines.place(Mark(state.store_id, state.version, state.writers), known)

    @property
    def store_id(self) -> str:
        """As last seen. It changes if another store's backup is restored into this database."""
        latest = self._timelines.latest
        return latest.store_id if latest else self.state().store_id

    def state(self) -> State:
        with self.read() as transaction:
            return transaction.state

    @property
    def write_fault(self) -> str | None:
        """Why this process's last write failed, if it did so a moment ago."""
        is_recent = time.monotonic() < self._connections.write_failed_at + FAULT_SECONDS
        return self._connections.write_fault if is_recent else None

    def vacuum(self) -> None:
        """Clear deleted rows out of the tables. On SQLite, writes wait for this."""
        with self._connections.faults_translated(writes=True):
            self.dialect.vacuum()

    def empty_log(self) -> bool:
        """Clear them out of the write-ahead log. False while a transaction is in the way."""
        with self._connections.faults_translated(writes=True):
            return self.dialect.empty_log()

    def close(self) -> None:
        self._connections.close()

    def _migrate(self) -> None:
        with self._connections.begin(writes=False) as connection:
            if is_current(connection):
                return
        with self._connections.begin(writes=True) as connection:
            self.dialect.allow_slow(connection, _MIGRATION_SECONDS)
            self.dialect.lock_schema(connection)
            migrate(connection)

    def _state(
        self, connection: Connection, query: Executable, known: Mark | None, after: State | None
    ) -> State:
        if (row := connection.execute(query).first()) is None:
            self._whole_at = None
            raise Unavailable(_RESTORING)
        state = State(**row._asdict(), timeline=0)
        committed = state.version if query is self._read_state else state.version - 1
        timeline = self._timelines.place(Mark(state.store_id, committed, state.writers), known)
        # A restore fills one table after another, and what it has so far must not be used.
        if (moment := (timeline, self._connections.faults)) != self._whole_at:
            if not is_whole(connection):
                raise Unavailable(_RESTORING)
            self._whole_at = moment
        if after and after.timeline != timeline:
            raise Diverged
        state.timeline = timeline
        return state

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Threads queue here, asleep, instead of each polling the database for its lock."""
        if not self._writing.acquire(timeout=LOCK_SECONDS):
            raise Unavailable("The database is unavailable: another write is taking too long.")
        try:
            yield
        finally:
            self._writing.release()
