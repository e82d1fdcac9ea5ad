"""The name and kind of every attribute that some movie has lost.

They stay known, so that a site's filters go on working when the last movie on sale is sold out.
"""

from collections.abc import Iterable

from sqlalchemy import select

from app.records import Attributes
from app.rules import AttributeKind, kind_of
from app.storage.database import Transaction
from app.storage.schema import former_attributes


def every(transaction: Transaction) -> list[tuple[str, AttributeKind]]:
    return [(name, kind) for name, kind in transaction.execute(select(former_attributes))]


def note(transaction: Transaction, changes: Iterable[tuple[Attributes, Attributes]]) -> None:
    """Each change is a movie's attributes before and after."""
    lost = {
        (name, kind_of(value))
        for before, after in changes
        for name, value in before.items()
        if value is not None and (now := after.get(name)) is not value
        if now is None or kind_of(now) != kind_of(value)
    }
    if lost and (new := sorted(lost.difference(every(transaction)))):
        transaction.insert(former_attributes, *map(list, zip(*new, strict=True)))
        transaction.state.former_version = transaction.state.version
