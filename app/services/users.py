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
from app.services.ratings import described as described_ratings
from app.services.replica.follower import Replica
from app.storage import events, exposures, ratings, users
from app.storage.database import Transaction


class Enrolment(TypedDict):
    """The variant of an experiment that the user was first shown, and when."""

    experiment: str
    variant: str
    timestamp: int


class UserRecord(TypedDict):
    user: str
    ratings: list[Rating]
    events: list[Event]
    experiments: list[Enrolment]


class MergeReceipt(TypedDict):
    """`user` is the account. The counts are of what was moved to it, whether or not it won."""

    user: str
    ratings: int
    events: int


def get_user(transaction: Transaction, user_id: str) -> UserRecord:
    rated: list[Rating] = []
    acted: list[Event] = []
    if (key := users.find(transaction, user_id)) is not None:
        rated = described_ratings(ratings.page(transaction, -1, 2**62, key), user_id)
        acted = [*map(described_event, events.page(transaction, events.Place(), 2**62, key))]
    enrolments: list[Enrolment] = [
        {"experiment": each.name, "variant": [*each.variants][variant], "timestamp": shown_at}
        for each, (variant, shown_at) in exposures.of_user(transaction, user_id)
    ]
    if rated or acted or enrolments:
        return {"user": user_id, "ratings": rated, "events": acted, "experiments": enrolments}
    raise UnknownUser(f"User {user_id} has no ratings and no events.")


def merge_user(replica: Replica, user_id: str, into: str) -> MergeReceipt:
    """Erase a user, and store their history as another's, by the usual rules, in one commit."""
    if into == user_id:
        raise InvalidRequest("into: a user cannot be merged into themselves")
    with replica.write() as transaction:
        first_new_user_key = transaction.state.last_user_key + 1
        # No purge is asked for: sign-ins are routine, and each purge costs the older models.
        for experiment, exposure in exposures.erase(transaction, user_id):
            exposures.add(transaction, experiment, {into: exposure})
        if moved := _erase(transaction, users.find(transaction, user_id)):
            keys = np.repeat(users.keys_of(transaction, [into]), len(moved))
            feedback.put(transaction, replace(moved, user_keys=keys), first_new_user_key)
    return {"user": into, "ratings": len(moved.ratings()), "events": len(moved.events())}


def delete_user(replica: Replica, user_id: str) -> None:
    """A purge follows even if no table holds the user, since the files still may.

    That is so after a merge, and after the deletion of an experiment in which they took part.
    """
    with replica.write() as transaction:
        _erase(transaction, users.find(transaction, user_id))
        exposures.erase(transaction, user_id)
        users.ask_for_purge(transaction)


def _erase(transaction: Transaction, key: int | None) -> Feedback:
    """Returns what the user had."""
    if key is None:
        return Feedback.empty()
    gone = [Feedback.of(ratings.remove(transaction, key)), events.remove(transaction, key)]
    users.forget(transaction, key)
    return Feedback.join(gone)
