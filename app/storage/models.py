"""What the database knows of each trained model."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

from sqlalchemy import delete, insert, select, update

from app.storage.database import Transaction
from app.storage.schema import models

Status: TypeAlias = Literal["accepted", "rejected", "damaged"]


@dataclass(frozen=True)
class StoredModel:
    id: int
    status: Status
    file: str
    checksum: str
    position: int  # in the change log, when its ratings were read
    report: dict[str, Any]
    created_at: float
    used_at: float  # by the store's clock: when it was made, or last stopped being active


def get(transaction: Transaction, model_id: int | None) -> StoredModel | None:
    row = transaction.execute(select(models).where(models.c.id == model_id)).first()
    return StoredModel(*row) if row else None


def newest_first(transaction: Transaction) -> list[StoredModel]:
    rows = transaction.execute(select(models).order_by(models.c.id.desc()))
    return [StoredModel(*row) for row in rows]


def servable(transaction: Transaction) -> list[StoredModel]:
    """The active model, and then those to fall back on, the most recently served first."""
    active = transaction.state.active_model or 0
    usable = [
        model
        for model in newest_first(transaction)
        if model.id == active or (model.id < active and model.status == "accepted")
    ]
    return sorted(usable, key=lambda model: (model.id != active, -model.used_at))


def status(transaction: Transaction, model_id: int | None) -> str | None:
    return transaction.execute(select(models.c.status).where(models.c.id == model_id)).scalar()


def add(transaction: Transaction, model: StoredModel) -> None:
    transaction.execute(insert(models), asdict(model))


def activate(transaction: Transaction, model_id: int) -> None:
    state = transaction.state
    retire = update(models).where(models.c.id == state.active_model).values(used_at=state.clock)
    transaction.execute(retire)
    state.active_model, state.retrain_wanted = model_id, False


def set_status(transaction: Transaction, model_id: int, status: Status) -> None:
    transaction.execute(update(models).where(models.c.id == model_id).values(status=status))


def remove(transaction: Transaction, model_id: int) -> None:
    transaction.execute(delete(models).where(models.c.id == model_id))
