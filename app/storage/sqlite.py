"""SQLite: one file with a write-ahead log (WAL), shared by the processes of one machine."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Engine,
    QueuePool,
    Table,
    bindparam,
    create_engine,
    event,
    func,
    select,
)

from app.errors import Unavailable
from app.storage.dialects import LOCK_SECONDS, driver_of

OLDEST_VERSION = (3, 35)  # the first with RETURNING
# Ratings land all over the file, so it pays to copy them there in few, large steps.
WAL_BYTES = 2**25
_SECONDS_BETWEEN_LOOKS = 0.05
_ROWS_PER_STATEMENT = 500  # about twice as fast as a statement for each row


class SQLite:
    now = "(julianday('now') - 2440587.5) * 86400"

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path.resolve()
        self._wal = Path(f"{self._path}-wal")
        self.reader, self.writer = self._engine(writes=False), self._engine(writes=True)
        self._inode: int | None = None
        self._is_replaced = self._is_closing = False
        self._look_at = {True: 0.0, False: 0.0}
        self._checkpointing = threading.Lock()
        self._checkpointer: sqlite3.Connection | None = None

    def among(self, column: Column[Any]) -> ColumnElement[bool]:
        values = func.json_each(bindparam("values")).table_valued("value")
        return column.in_(select(values.c.value))

    def listed(self, values: list[Any]) -> object:
        return orjson.dumps(values).decode()

    def insert(self, connection: Connection, table: Table, columns: Sequence[list[Any]]) -> None:
        width = len(columns)
        cells: list[Any] = [None] * (width * len(columns[0]))
        for index, column in enumerate(columns):
            cells[index::width] = column
        row = f"({','.join('?' * width)})"
        step = width * _ROWS_PER_STATEMENT
        for start in range(0, len(cells), step):
            part = cells[start : start + step]
            rows = ",".join([row] * (len(part) // width))
            # OR FAIL spares a journal for each statement; any error undoes the whole transaction.
            driver_of(connection).execute(f"INSERT OR FAIL INTO {table.name} VALUES {rows}", part)

    def lock_schema(self, connection: Connection) -> None:
        """A writing transaction already holds the only lock there is."""

    def allow_slow(self, connection: Connection, seconds: int) -> None:
        """A local file sets no limit."""

    def prepare(self, *, writes: bool) -> None:
        """The files are looked at only now and then, since each look gives up the GIL."""
        if self._checkpointer is None:
            self._open()
        if time.monotonic() >= self._look_at[writes] or self._is_replaced:
            self._look_at[writes] = time.monotonic() + _SECONDS_BETWEEN_LOOKS
            self._refuse_a_replaced_file()
            if writes and self._wal.stat().st_size > WAL_BYTES:
                self._checkpoint()

    def recover(self, error: BaseException) -> None:
        """A connection is as good after an error as before."""

    def is_silence(self, error: BaseException) -> bool:
        return False

    def vacuum(self) -> None:
        """`secure_delete` would not do: it misses the copies left when rows move between pages."""
        with closing(self._connect(writes=True)) as driver:
            driver.set_progress_handler(lambda: self._is_closing, 100_000)
            _when_free(driver, "VACUUM")

    def empty_log(self) -> bool:
        """The first write after a full checkpoint starts the WAL afresh, and cuts it to size."""
        with closing(self._connect(writes=True)) as driver:
            _when_free(driver, "PRAGMA journal_size_limit = 0")
            [page_bytes] = _when_free(driver, "PRAGMA page_size").fetchone()
            self._checkpoint()
            _when_free(driver, "PRAGMA user_version = 0")  # writes one page, and changes nothing
            return bool(self._wal.stat().st_size < 2 * page_bytes)

    def close(self) -> None:
        """Leaves every commit in the database file itself, unless another process is reading."""
        self._is_closing = True  # which ends a vacuum, since that holds the write lock
        if self._checkpointer:
            with suppress(sqlite3.Error, Unavailable):
                self._refuse_a_replaced_file()
                self._checkpoint()
            self._checkpointer.close()
        self.reader.dispose()
        self.writer.dispose()

    def _open(self) -> None:
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            raise Unavailable(
                f"Matinee needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}."
                " Use a newer Python, or PostgreSQL."
            )
        # SQLite gives the WAL the database's permissions. A file that exists must not be opened,
        # because closing it would drop the locks that this process's connections hold.
        with suppress(FileExistsError):
            self._path.touch(0o600, exist_ok=False)
        for suffix in "", "-wal", "-shm":
            with suppress(FileNotFoundError, PermissionError):
                file = Path(f"{self._path}{suffix}")
                file.chmod(file.stat().st_mode & 0o700)
        self._inode = self._path.stat().st_ino
        self._checkpointer = self._connect(writes=False)

    def _checkpoint(self) -> None:
        """Copy the WAL into the database, as far as open reads allow.

        Before 3.51.3, a checkpoint that overlaps another connection's write can corrupt the file
        (sqlite.org/wal.html#walresetbug). SQLite's automatic ones can overlap, so they are off,
        and this one holds the write lock throughout.
        """
        with self.writer.begin(), self._checkpoints() as driver:
            driver.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    @contextmanager
    def _checkpoints(self) -> Iterator[sqlite3.Connection]:
        assert self._checkpointer
        with self._checkpointing:
            yield self._checkpointer

    def _refuse_a_replaced_file(self) -> None:
        """Open connections would go on with the old file, and new ones would misread its WAL."""
        with suppress(FileNotFoundError):
            if not self._is_replaced and self._path.stat().st_ino == self._inode:
                return
        with self._checkpoints() as driver:
            if not self._is_replaced:
                self._is_replaced = True
                # Or the next start would apply the old file's WAL to the new one.
                driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        raise Unavailable(f"{self.name} has been replaced or removed. Restart Matinee.")

    def _engine(self, *, writes: bool) -> Engine:
        engine = create_engine(
            "sqlite://",
            creator=lambda: self._connect(writes=writes),
            poolclass=QueuePool,
            max_overflow=-1,
            hide_parameters=True,
        )

        @event.listens_for(engine, "begin")
        def begin(connection: Connection) -> None:
            _when_free(driver_of(connection), "BEGIN IMMEDIATE" if writes else "BEGIN")

        return engine

    def _connect(self, *, writes: bool) -> sqlite3.Connection:
        timeout = 0 if writes else LOCK_SECONDS
        driver = sqlite3.connect(self._path, timeout, isolation_level=None, check_same_thread=False)
        for pragma in (
            "journal_mode = WAL",
            "synchronous = FULL",  # less would not survive a power cut
            "fullfsync = ON",  # on macOS, a plain fsync leaves data in the drive's cache
            "wal_autocheckpoint = 0",
            f"journal_size_limit = {WAL_BYTES}",
            # Room for all the pages that one batch of an import changes.
            f"cache_size = {-32000 if writes else -2000}",
        ):
            _when_free(driver, f"PRAGMA {pragma}")
        return driver


def _when_free(driver: sqlite3.Connection, statement: str) -> sqlite3.Cursor:
    """SQLite's own wait backs off to 100 ms, and would miss each gap in a running import."""
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            return driver.execute(statement)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.001)
