"""The last heartbeat of each API process and worker."""

from typing import Any

from sqlalchemy import delete, func, insert, select

from app.storage.database import Transaction
from app.storage.schema import processes

# A process that is killed cannot remove its own row.
FORGOTTEN_AFTER_SECONDS = 600


def all_reports(transaction: Transaction) -> list[tuple[dict[str, Any], float]]:
    """Each report, with the seconds that have passed since it was made."""
    silence = func.abs(processes.c.seen_at - transaction.state.now)
    query = select(processes.c.report, silence).where(silence < FORGOTTEN_AFTER_SECONDS)
    return [(report, seconds) for report, seconds in transaction.execute(query)]


def put(transaction: Transaction, process_id: str, report: dict[str, Any]) -> None:
    remove(transaction, process_id)
    row = {"id": process_id, "report": report, "seen_at": transaction.state.now}
    transaction.execute(insert(processes), row)


def remove(transaction: Transaction, process_id: str) -> None:
    """Remove this process, and any that have been silent for long."""
    is_forgotten = func.abs(processes.c.seen_at - transaction.state.now) > FORGOTTEN_AFTER_SECONDS
    transaction.execute(delete(processes).where((processes.c.id == process_id) | is_forgotten))
