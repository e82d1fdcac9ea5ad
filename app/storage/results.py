"""Daily sums: the lists that were shown, what came of them, and the error of predictions.

None of it names a user. A day is a number of whole days since 1970, in UTC.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Executable, Table, TextClause, delete, select, text

from app.storage.database import Transaction
from app.storage.dialects import Dialect
from app.storage.schema import list_counts, list_movies, list_outcomes, live_errors

DAY_SECONDS = 86_400
KEEP_DAYS = 90
CREDIT_DAYS = 30  # for how long after its day a list can be credited with an event
SERIAL_BITS = 44
# What is counted, beside each `Kind`: lists that led to anything but a dismissal, and all lists.
ANY, SHOWN = 7, -1

_MEASURE_BITS = 3
_PRUNED_AT_ONCE = 50_000


class Cell(NamedTuple):
    """The lists that are counted together. A model or an experiment of 0 is none."""

    day: int
    placement: str
    model: int
    experiment: int = 0
    variant: int = 0


class Outcome(NamedTuple):
    """That one list has led to a `Kind` of feedback, or to `ANY`."""

    cell: Cell
    serial: int
    measure: int

    @property
    def key(self) -> int:
        return (self.cell.day << SERIAL_BITS | self.serial) << _MEASURE_BITS | self.measure


class ErrorSums(NamedTuple):
    day: int
    model: int
    ratings: int
    squared_error: float
    promised_rmse: float | None


def add_lists(transaction: Transaction, lists: Mapping[Cell, int]) -> None:
    _add(transaction, list_counts, "count", [(*cell, SHOWN, n) for cell, n in lists.items()])


def add_movies(transaction: Transaction, cell: Cell, movies: int) -> None:
    """`movies` is a bit set of movie keys. Variants share one, as it is by far the largest part."""
    place = {"day": cell.day, "placement": cell.placement, "model": cell.model}
    stored = transaction.execute(select(list_movies.c.bits).filter_by(**place)).scalar()
    before = _unpacked(stored) if stored else 0
    if movies & ~before:
        transaction.execute(delete(list_movies).filter_by(**place))
        transaction.execute(list_movies.insert(), place | {"bits": _packed(before | movies)})


def add_outcomes(transaction: Transaction, outcomes: list[Outcome]) -> None:
    """Count those that have not been counted before."""
    new = {outcome.key: outcome for outcome in outcomes}
    known = transaction.execute(_outcomes_among(transaction.dialect), transaction.listing([*new]))
    for key in known.scalars():
        del new[key]
    transaction.insert(list_outcomes, [*new])
    counts = Counter((*outcome.cell, outcome.measure) for outcome in new.values())
    _add(transaction, list_counts, "count", [(*key, count) for key, count in counts.items()])


def add_errors(transaction: Transaction, sums: list[ErrorSums]) -> None:
    _add(transaction, live_errors, "ratings squared_error", sums)


def counts(transaction: Transaction, first_day: int, **equal: object) -> dict[Cell, Counter[int]]:
    """Each cell's count of each measure, from this day on, where columns have these values."""
    found: dict[Cell, Counter[int]] = defaultdict(Counter)
    for *cell, measure, count in _rows(transaction, list_counts, first_day, equal):
        found[Cell(*cell)][measure] = count
    for measures in found.values():
        # An outcome is stored at once, but its list later, or never if a process is killed.
        measures[SHOWN] = max(measures.values())
    return found


def movies(transaction: Transaction, first_day: int, **equal: object) -> Iterator[tuple[Cell, int]]:
    for day, placement, model, bits in _rows(transaction, list_movies, first_day, equal):
        yield Cell(day, placement, model), _unpacked(bits)


def errors(transaction: Transaction, first_day: int, **equal: object) -> list[ErrorSums]:
    return [ErrorSums(*row) for row in _rows(transaction, live_errors, first_day, equal)]


def prune(transaction: Transaction) -> bool:
    """Drop a part of what is too old, small enough not to hold up writes. Returns if more is left.

    Only days that have rows are counted, so a jump of the clock removes nothing.
    """
    for table in list_counts, list_movies, live_errors:
        transaction.execute(
            delete(table).where(table.c.day < _oldest(transaction, table, KEEP_DAYS))
        )
    # The days to spare are for clocks that differ.
    first = _oldest(transaction, list_counts, CREDIT_DAYS + 3) << SERIAL_BITS << _MEASURE_BITS
    old = select(list_outcomes).where(list_outcomes.c.key < first).limit(_PRUNED_AT_ONCE)
    gone = transaction.execute(delete(list_outcomes).where(list_outcomes.c.key.in_(old)))
    return gone.rowcount == _PRUNED_AT_ONCE


def _oldest(transaction: Transaction, table: Table, days: int) -> int:
    """The first of the table's last `days` days, or 0 if it has fewer."""
    latest_first = select(table.c.day).distinct().order_by(table.c.day.desc())
    return transaction.execute(latest_first.offset(days - 1).limit(1)).scalar() or 0


def _rows(transaction: Transaction, table: Table, first_day: int, equal: dict[str, object]) -> Any:
    return transaction.execute(select(table).where(table.c.day >= first_day).filter_by(**equal))


def _add(transaction: Transaction, table: Table, sums: str, rows: list[Any]) -> None:
    if rows:
        named = [dict(zip(table.c.keys(), row, strict=True)) for row in rows]
        transaction.execute(_adding(table, sums), named)


@cache
def _adding(table: Table, sums: str) -> TextClause:
    """Inserts a row, or adds to the `sums` of the one with its key. Both databases take this."""
    values = ", ".join(f":{column.name}" for column in table.c)
    key = ", ".join(column.name for column in table.primary_key)
    added = ", ".join(f"{name} = {table.name}.{name} + excluded.{name}" for name in sums.split())
    return text(
        f"INSERT INTO {table.name} VALUES ({values}) ON CONFLICT ({key}) DO UPDATE SET {added}"
    )


@cache
def _outcomes_among(dialect: Dialect) -> Executable:
    return select(list_outcomes).where(dialect.among(list_outcomes.c.key))


def _packed(bits: int) -> bytes:
    return zlib.compress(bits.to_bytes((bits.bit_length() + 7) // 8, "little"), 1)


def _unpacked(packed: bytes) -> int:
    return int.from_bytes(zlib.decompress(packed), "little")
