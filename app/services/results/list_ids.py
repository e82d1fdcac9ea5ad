"""A list's id says where the list was counted, so that nothing need be stored for each list.

It is signed, so an id that this store did not give out counts for nothing. It names no user.
"""

import hmac
import random
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2s

from app.records import Kind
from app.storage import results
from app.storage.database import Transaction
from app.storage.results import ANY, CREDIT_DAYS, DAY_SECONDS, SERIAL_BITS, Cell, Outcome


def new_list_id(cell: Cell, secret: str) -> str:
    text = f"{_spelt(cell)}.{random.getrandbits(SERIAL_BITS):x}"
    return f"{text}.{_signature(text, secret)}"


def credit(transaction: Transaction, echoes: Iterable[tuple[str, int]]) -> None:
    """Count that these lists led to these kinds of feedback. Each list counts once for a kind."""
    state, outcomes = transaction.state, []
    for list_id, kind in echoes:
        text, _, signature = list_id.rpartition(".")
        if not hmac.compare_digest(
            signature.encode(), _signature(text, state.list_secret).encode()
        ):
            continue
        placement, *numbers = text.split(".")
        day, model, experiment, variant, serial = (int(number, 16) for number in numbers)
        if state.now // DAY_SECONDS - day <= CREDIT_DAYS:
            cell = Cell(day, placement, model, experiment, variant)
            measures = [kind] if kind == Kind.DISMISS else [kind, ANY]
            outcomes += [Outcome(cell, serial, int(measure)) for measure in measures]
    if outcomes:
        results.add_outcomes(transaction, outcomes)


@lru_cache(1_024)
def _spelt(cell: Cell) -> str:
    day, placement, model, experiment, variant = cell
    return f"{placement}.{day:x}.{model:x}.{experiment:x}.{variant:x}"


def _signature(text: str, secret: str) -> str:
    return blake2s(text.encode(), key=secret.encode(), digest_size=8).hexdigest()
