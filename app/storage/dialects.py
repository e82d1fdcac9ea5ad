"""All that differs between SQLite and PostgreSQL, as one interface."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol

from sqlalchemy import Column, ColumnElement, Connection, Engine, Table

# How long a write may wait for its turn.
LOCK_SECONDS = 8


class Dialect(Hashable, Protocol):
    name: str
    """Which database this is, for messages. It holds no password."""

    now: str
    """SQL for the time in epoch seconds. Leases go by the database's clock, which all share."""

    reader: Engine
    """Connections whose transactions read one snapshot."""

    writer: Engine
    """Connections whose transactions write."""

    def among(self, column: Column[Any]) -> ColumnElement[bool]:
        """A test against the parameter `values`: a `listed` of any length."""

    def listed(self, values: list[Any]) -> object: ...

    def insert(self, connection: Connection, table: Table, columns: Sequence[list[Any]]) -> None:
        """Add new rows, given as one list for each column of the table."""

    def lock_schema(self, connection: Connection) -> None:
        """Keep other processes from migrating until this transaction ends."""

    def allow_slow(self, connection: Connection, seconds: int) -> None:
        """Let each further statement of this transaction take this long."""

    def prepare(self, *, writes: bool) -> None:
        """Called before each transaction."""

    def recover(self, error: BaseException) -> None:
        """Called after the driver has raised `error`, so that its cause does not linger."""

    def is_silence(self, error: BaseException) -> bool:
        """Whether the driver's error says that no answer came."""

    def vacuum(self) -> None:
        """Clear deleted rows out of the tables."""

    def empty_log(self) -> bool:
        """Clear them out of the write-ahead log. False while a transaction is in the way."""

    def close(self) -> None: ...


def driver_of(connection: Connection) -> Any:
    return connection.connection.driver_connection
