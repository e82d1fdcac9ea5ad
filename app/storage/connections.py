"""Reaching a database that may be down, silent, full or read-only."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, Engine, event, exc, make_url

from app.errors import InvalidRequest, Unavailable
from app.logs import log
from app.storage.dialects import Dialect
from app.storage.sqlite import SQLite

_CLOSING_SECONDS = 2
# For this long after a wait in vain, none begins, so that all who queued behind it fail at once.
_RESTING_SECONDS = 0.5


class Connections:
    """Turns every fault of the database into `Unavailable`."""

    def __init__(self, location: str | Path) -> None:
        self.dialect = _dialect(location)
        self.faults = 0
        self.write_failed_at = 0.0
        self.write_fault: str | None = None  # why, unless a write has succeeded since
        self._probing = threading.Lock()
        self._silent_at: float | None = None
        self._is_closed = False
        self._open: list[Engine] = []

    @contextmanager
    def begin(self, *, writes: bool, is_probe: bool = False) -> Iterator[Connection]:
        """While the database is silent, one thread at a time waits for it, and the others fail."""
        if self._is_closed:
            _refuse_as_closed()
        silent_at = self._silent_at
        if silent_at is not None and (
            time.monotonic() < silent_at + _RESTING_SECONDS
            or not self._probing.acquire(blocking=False)
        ):
            raise Unavailable("The database is unavailable: it is not answering.")
        engine = self.dialect.writer if writes else self.dialect.reader
        is_noted = writes and not is_probe
        self._open.append(engine)
        try:
            with self.faults_translated(writes=is_noted):
                self.dialect.prepare(writes=writes)
                with engine.begin() as connection:
                    self._silent_at = None
                    yield connection
            if is_noted:
                self.write_fault = None
        finally:
            self._open.pop()
            if silent_at is not None:
                self._probing.release()

    @contextmanager
    def faults_translated(self, *, writes: bool) -> Iterator[None]:
        dbapi = self.dialect.reader.dialect.loaded_dbapi
        try:
            yield
        except (exc.DBAPIError, exc.TimeoutError, dbapi.Error) as error:
            cause = getattr(error, "orig", error)
            if isinstance(cause, dbapi.IntegrityError | dbapi.DataError):
                raise  # a fault of the statement, and not of the database
            self.faults += 1
            self._silent_at = time.monotonic() if self.dialect.is_silence(cause) else None
            self.dialect.recover(cause)
            reason = reason_of(error)
            if writes:
                if reason != self.write_fault:
                    log.warning("Cannot write to the database: %s", reason)
                self.write_failed_at, self.write_fault = time.monotonic(), reason
            raise Unavailable(f"The database is unavailable: {reason}") from error

    def close(self) -> None:
        """Transactions that other threads still have open fail at their next statement."""
        if self._is_closed:
            return
        self._is_closed = True
        for engine in self.dialect.reader, self.dialect.writer:
            event.listen(engine, "before_cursor_execute", _refuse_as_closed)
        deadline = time.monotonic() + _CLOSING_SECONDS
        while self._open and time.monotonic() < deadline:
            time.sleep(0.01)
        self.dialect.close()


def _refuse_as_closed(*_: object) -> None:
    raise Unavailable("The database is unavailable: this process is stopping.")


def reason_of(error: BaseException) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]


def _dialect(location: str | Path) -> Dialect:
    if isinstance(location, Path):
        return SQLite(location)
    if location.startswith("postgres"):
        from app.storage.postgresql import PostgreSQL  # its driver is slow to import

        return PostgreSQL(location)
    with suppress(exc.ArgumentError, ValueError):
        url = make_url(location)
        if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
            return SQLite(Path(url.database))
    raise InvalidRequest(
        "The database URL must look like postgresql://user:password@host/name"
        " or sqlite:///path/to/file.db."
    )
