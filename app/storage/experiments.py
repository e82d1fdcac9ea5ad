"""What each experiment tries, and where."""

from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import delete, insert, select, update

from app.storage.database import Transaction
from app.storage.results import DAY_SECONDS, KEEP_DAYS
from app.storage.schema import experiments, exposures


@dataclass(frozen=True)
class StoredExperiment:
    key: int  # random; it also salts the split, so that no two experiments split users alike
    name: str
    placement: str
    goal: str
    variants: dict[str, dict[str, Any]]  # options by name; the first is the control
    started_at: int
    stopped_at: int | None = None
    users: int = 0

    @property
    def control(self) -> str:
        return next(iter(self.variants))

    @property
    def counts_until(self) -> int:
        latest = self.started_at + KEEP_DAYS * DAY_SECONDS
        return min(self.stopped_at or latest, latest)


def newest_first(transaction: Transaction) -> list[StoredExperiment]:
    ordered = select(experiments).order_by(experiments.c.started_at.desc(), experiments.c.name)
    return [StoredExperiment(*row) for row in transaction.execute(ordered)]


def running(transaction: Transaction) -> dict[str, StoredExperiment]:
    """By placement."""
    return {each.placement: each for each in newest_first(transaction) if each.stopped_at is None}


def find(transaction: Transaction, name: str) -> StoredExperiment | None:
    row = transaction.execute(select(experiments).filter_by(name=name)).first()
    return StoredExperiment(*row) if row else None


def add(transaction: Transaction, experiment: StoredExperiment) -> None:
    transaction.execute(insert(experiments), asdict(experiment))
    transaction.state.experiments_version = transaction.state.version


def stop(transaction: Transaction, key: int) -> None:
    state = transaction.state
    transaction.execute(update(experiments).filter_by(key=key).values(stopped_at=int(state.now)))
    state.experiments_version = state.version


def remove(transaction: Transaction, key: int) -> None:
    transaction.allow_slow()
    transaction.execute(delete(exposures).filter_by(experiment=key))
    transaction.execute(delete(experiments).filter_by(key=key))
    transaction.state.experiments_version = transaction.state.version
