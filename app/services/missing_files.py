"""Telling model files that are lost from a model store that is the wrong one.

An empty folder looks the same after a restore from the database alone as it does after a mistake
in the settings. Only the other processes can tell which it is, so the one that misses the files
asks them, through the database, whether they have any.
"""

import secrets
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from app.errors import Unavailable, WrongModelStore
from app.services.store import Store
from app.storage import models
from app.storage.models import StoredModel
from app.storage.state import Inquiry

POLL_SECONDS = 0.5
WAIT_SECONDS = 3
_FORGOTTEN_AFTER_SECONDS = 600

ADVICE = "Give every process the same MATINEE_MODEL_STORE."


class Loss(NamedTuple):
    models: list[StoredModel]
    is_confirmed: bool  # by an API process that lacks them too, or by other files that are here


def find_lost_models(store: Store) -> Loss:
    """The models whose files no running process has. None, if the active model's file is here.

    Raises `WrongModelStore` if another process has them.
    """
    with store.database.read() as transaction:
        active = models.get(transaction, transaction.state.active_model)
        sound = [model for model in models.newest_first(transaction) if model.status != "damaged"]
    here = store.files.listing()  # second, since a file is written before its model is added
    missing = [model for model in sound if model.file not in here]
    if not missing or (active in sound and active not in missing):
        return Loss([], is_confirmed=True)
    answer = _ask(store, [model.file for model in missing])
    if answer["found_in"]:
        raise WrongModelStore(
            f"The model store {store.files.location} lacks this database's models, which another"
            f" running process has in {answer['found_in']}. {ADVICE}"
        )
    return Loss(missing, answer["api_lacks_them"] or len(missing) < len(sound))


@contextmanager
def answering_inquiries(store: Store, *, is_api: bool) -> Iterator[None]:
    """Tell any process that asks whether its missing files are here, while the block runs."""
    stopping = threading.Event()

    def watch() -> None:
        answered: Collection[str] = ()
        while not stopping.wait(POLL_SECONDS):
            with suppress(Unavailable):
                inquiries = store.database.state().inquiries
                if inquiries.keys() - answered:
                    _answer(store, inquiries.keys(), is_api)
                answered = inquiries.keys()

    threading.Thread(target=watch, name="inquiries", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def _ask(store: Store, files: list[str]) -> Inquiry:
    name = secrets.token_hex(4)
    with store.database.write() as transaction:
        state = transaction.state
        asked = Inquiry(files=files, asked_at=state.clock, found_in=None, api_lacks_them=False)
        state.inquiries = {name: asked} | {
            other: inquiry
            for other, inquiry in state.inquiries.items()
            if inquiry["asked_at"] > state.clock - _FORGOTTEN_AFTER_SECONDS
        }
    time.sleep(WAIT_SECONDS)
    with store.database.write() as transaction:
        transaction.state.inquiries = dict(transaction.state.inquiries)
        return transaction.state.inquiries.pop(name, asked)


def _answer(store: Store, names: Collection[str], is_api: bool) -> None:
    """Say whether the files are here.

    Only an API process may report them lost, since workers tend to share one wrong setting.
    """
    here = store.files.listing().keys()
    with store.database.write() as transaction:
        inquiries = {name: inquiry.copy() for name, inquiry in transaction.state.inquiries.items()}
        for name in inquiries.keys() & names:
            if here & inquiries[name]["files"]:
                inquiries[name]["found_in"] = store.files.location
            elif is_api:
                inquiries[name]["api_lacks_them"] = True
        transaction.state.inquiries = inquiries
