"""A user as a whole: all that is held on them, joining them to another, and erasing them."""

from dataclasses import replace

import numpy as np
from typing_extensions import TypedDict

from app.errors import InvalidRequest, UnknownUser
from app.records import Feedback
from app.services import feedback
from app.services.events import Event
from app.services.events import described as described_event
from app.services.ratings import Rating
from app.services.ratings import described as described_rating
from app.services.replica.follower import Replica
from app.services.store import Store
from app.storage import events, ratings, users
from app.storage.database import Transaction


class UserRecord(TypedDict):
    user: str
    ratings: list[Rating]
    events: list[Event]


class MergeReceipt(TypedDict):
    """`user` is the account. The counts are of what was moved to it, whether or not it won."""

    user: str
    ratings: int
    events: int


def get_user(store: Store, user_id: str) -> UserRecord:
    with store.database.read() as transaction:
        if (key := users.find(transaction, user_id)) is not None:
            rated = [*map(described_rating, ratings.page(transaction, -1, 2**62, key))]
            acted = [*map(described_event, events.page(transaction, events.Place(), None, key))]
            if rated or acted:
                return {"user": user_id, "ratings": rated, "events": acted}
    raise UnknownUser(f"User {user_id} has no ratings and no events.")


def merge_user(replica: Replica, user_id: str, into: str) -> MergeReceipt:
    """Erase a user, and store their history as another's, by the usual rules, in one commit."""
    if into == user_id:
        raise InvalidRequest("into: a user cannot be merged into themselves")
    with replica.write() as transaction:
        first_new_user_key = transaction.state.last_user_key + 1
        # Sign-ins are routine, and each purge costs the models that a rollback could return to.
        if moved := _erase(transaction, user_id, purge_soon=False):
            keys = np.repeat(users.keys_of(transaction, [into]), len(moved))
            feedback.put(transaction, replace(moved, user_keys=keys), first_new_user_key)
    return {"user": into, "ratings": len(moved.ratings()), "events": len(moved.events())}


def delete_user(replica: Replica, user_id: str) -> None:
    with replica.write() as transaction:
        _erase(transaction, user_id, purge_soon=True)


def _erase(transaction: Transaction, user_id: str, *, purge_soon: bool) -> Feedback:
    """Returns what the user had."""
    if (key := users.find(transaction, user_id)) is None:
        return Feedback.empty()
    gone = [Feedback.of(ratings.remove(transaction, key)), events.remove(transaction, key)]
    users.forget(transaction, key, purge_soon=purge_soon)
    return Feedback.join(gone)
