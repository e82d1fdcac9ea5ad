"""PostgreSQL, with a limit on every wait.

A server can hang with its connections open, which TCP does not notice. The limits are ordered so
that the server has always dropped a write by the time that this process gives up on it:

    the server ends a write that idles (5 s) < a wait for the lock (8 s)
        < the server ends a statement (9 s) < this process stops waiting (10 s)
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.abc import RV, PQGen
from psycopg.errors import ConnectionTimeout, LockNotAvailable, _WaitTimeout
from sqlalchemy import (
    ARRAY,
    Column,
    ColumnElement,
    Connection,
    Engine,
    Table,
    any_,
    bindparam,
    create_engine,
    event,
    func,
    select,
)

from app.errors import Unavailable
from app.storage.dialects import LOCK_SECONDS, driver_of
from app.storage.postgresql_url import parameters_of
from app.storage.schema import metadata

IDLE_SECONDS = 5
STATEMENT_SECONDS = LOCK_SECONDS + 1
GREETING_SECONDS = 3  # to connect, or to answer the ping before a transaction
_VACUUM_SECONDS = 86_400
_SCHEMA_LOCK = int.from_bytes(b"matinee")

# The server's own limits do not reach a writer that falls silent halfway through a statement.
_END_SILENT_WRITERS = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity JOIN pg_locks USING (pid)
    WHERE datname = current_database() AND relation = 'state'::regclass
        AND mode = 'RowExclusiveLock' AND granted AND state = 'active' AND wait_event = 'ClientRead'
        AND query_start < now() - interval '{IDLE_SECONDS} s'
"""


class _Driver(psycopg.Connection[Any]):
    """A connection that hangs up when an answer takes longer than `patience`."""

    patience: float = GREETING_SECONDS

    def wait(self, gen: PQGen[RV], interval: float = 0.1, timeout: float | None = None) -> RV:
        try:
            return super().wait(gen, interval, timeout or self.patience)
        except _WaitTimeout:
            self.close()
            raise ConnectionTimeout(f"it gave no answer in {self.patience} s") from None


class PostgreSQL:
    now = "CAST(extract(epoch FROM clock_timestamp()) AS double precision)"

    def __init__(self, url: str) -> None:
        given = parameters_of(url)
        self.name = f"postgresql://{given.get('host', '')}/{given.get('dbname', '')}"
        defaults = {
            "connect_timeout": str(GREETING_SECONDS),
            "tcp_user_timeout": "10000",
            "keepalives_idle": "5",
            # Reads must see what was just written, so they cannot go to a standby.
            "target_session_attrs": "primary" if "," in given.get("host", "") else "any",
        }
        self._parameters: dict[str, Any] = defaults | given | {"client_encoding": "utf8"}
        self.reader, self.writer = self._engine(writes=False), self._engine(writes=True)

    def among(self, column: Column[Any]) -> ColumnElement[bool]:
        return column == any_(bindparam("values", type_=ARRAY(column.type)))

    def listed(self, values: list[Any]) -> object:
        return values

    def insert(self, connection: Connection, table: Table, columns: Sequence[list[Any]]) -> None:
        statement = f"COPY {table.name} FROM STDIN"
        with driver_of(connection).cursor() as cursor, cursor.copy(statement) as copy:
            for row in zip(*columns, strict=True):
                copy.write_row(row)

    def lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
        connection.execute(select(func.pg_advisory_xact_lock(_SCHEMA_LOCK)))

    def allow_slow(self, connection: Connection, seconds: int) -> None:
        connection.exec_driver_sql(f"SET LOCAL statement_timeout = '{seconds}s'")
        if connection.engine is self.writer:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '20s'")
        driver_of(connection).patience = seconds + 1

    def prepare(self, *, writes: bool) -> None:
        """The pool's ping is all that is needed."""

    def recover(self, error: BaseException) -> None:
        if isinstance(error, LockNotAvailable):
            with suppress(psycopg.Error), self._connect(writes=False) as driver:
                driver.execute(_END_SILENT_WRITERS)
        # The pooled connections may be to a server that is no longer the primary, or may have
        # begun while it was read-only.
        self.close()

    def is_silence(self, error: BaseException) -> bool:
        return isinstance(error, ConnectionTimeout)

    def vacuum(self) -> None:
        """With ANALYZE, since the planner's statistics quote some of the users' ids."""
        with self._connect(writes=False) as driver:
            driver.autocommit, driver.patience = True, _VACUUM_SECONDS
            driver.execute("SET statement_timeout = 0")
            driver.execute(f"VACUUM (ANALYZE) {', '.join(metadata.tables)}")

    def empty_log(self) -> bool:
        """The log is the server's, which reuses its files in its own time."""
        return True

    def close(self) -> None:
        self.reader.dispose()
        self.writer.dispose()

    def _engine(self, *, writes: bool) -> Engine:
        engine = create_engine(
            "postgresql+psycopg://",
            creator=lambda: self._connect(writes=writes),
            isolation_level="READ COMMITTED" if writes else "REPEATABLE READ",
            pool_pre_ping=True,
            pool_timeout=LOCK_SECONDS,
            hide_parameters=True,
        )

        @event.listens_for(engine, "checkout")
        def after_ping(driver: _Driver, *_: object) -> None:
            driver.patience = STATEMENT_SECONDS + 1

        @event.listens_for(engine, "checkin")
        def before_next_ping(driver: _Driver | None, _: object) -> None:
            if driver:
                driver.patience = GREETING_SECONDS

        return engine

    def _connect(self, *, writes: bool) -> _Driver:
        driver = _Driver.connect(**self._parameters)
        encoding = driver.info.parameter_status("server_encoding")
        if encoding != "UTF8":
            driver.close()
            raise Unavailable(
                f"Its encoding is {encoding}, and Matinee needs UTF-8. Make one with:"
                " createdb --encoding=UTF8 --template=template0 --locale=C NAME"
            )
        # Every large table is read by its key. Left to its statistics, which lag behind an
        # import, the planner would scan the table for each batch.
        driver.execute("SET enable_seqscan = off; SET jit = off")
        driver.execute(f"SET statement_timeout = '{STATEMENT_SECONDS}s'")
        if writes:
            driver.execute(f"SET lock_timeout = '{LOCK_SECONDS}s'")
            driver.execute(f"SET idle_in_transaction_session_timeout = '{IDLE_SECONDS}s'")
        driver.commit()
        return driver
