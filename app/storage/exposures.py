"""When each user was first shown a variant of an experiment, and what they did from then on.

These rows go by the user's id, since a user who has only been shown lists has no key.
"""

import zlib
from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    bindparam,
    cast,
    delete,
    func,
    literal,
    select,
    update,
)

from app.records import Kind
from app.storage.database import Transaction
from app.storage.events import KIND
from app.storage.experiments import StoredExperiment, newest_first
from app.storage.schema import erasures, events, experiments, exposures, ratings, users

MAX_USERS = 1_000_000
_BUCKETS = 1_024
# Naming each experiment lets the primary key find the rows.
_OF_USER = (
    exposures.c.experiment.in_(select(experiments.c.key)),
    exposures.c.user_id == bindparam("id"),
)
_SELECT_OF_USER = select(exposures).where(*_OF_USER)


class Exposure(NamedTuple):
    variant: int
    shown_at: int


def add(
    transaction: Transaction, experiment: StoredExperiment, given: Mapping[str, Exposure]
) -> None:
    """Take in users by id, while there is room. Of a user's exposures, the earliest stands."""
    among = exposures.c.experiment == experiment.key, transaction.dialect.among(exposures.c.user_id)
    times = select(exposures.c.user_id, exposures.c.shown_at).where(*among)
    stored = dict(transaction.execute(times, transaction.listing([*given])).all())
    earlier = [user for user, shown_at in stored.items() if given[user].shown_at < shown_at]
    if earlier:
        transaction.execute(delete(exposures).where(*among), transaction.listing(earlier))
    size = select(experiments.c.users).filter_by(key=experiment.key)
    room = MAX_USERS - transaction.execute(size).scalar_one()
    new = [user for user in given if user not in stored][:room]
    rows = [(experiment.key, user, *given[user]) for user in earlier + new]
    transaction.insert(exposures, *map(list, zip(*rows, strict=True)))
    _count(transaction, [experiment.key], len(new))


def of_user(transaction: Transaction, user_id: str) -> list[tuple[StoredExperiment, Exposure]]:
    rows = transaction.execute(_SELECT_OF_USER, {"id": user_id})
    found = {row.experiment: Exposure(row.variant, row.shown_at) for row in rows}
    stored = newest_first(transaction) if found else []
    return [(each, found[each.key]) for each in stored if each.key in found]


def erase(transaction: Transaction, user_id: str) -> list[tuple[StoredExperiment, Exposure]]:
    """Remove a user's exposures and return them, and see that none in a process's memory follows.

    For that, the erasure is noted under a bucket that so many ids share that it names nobody.
    """
    if gone := of_user(transaction, user_id):
        transaction.execute(delete(exposures).where(*_OF_USER), {"id": user_id})
        _count(transaction, [experiment.key for experiment, _ in gone], -1)
    transaction.execute(delete(erasures).filter_by(bucket=_bucket(user_id)))
    transaction.insert(erasures, [_bucket(user_id)], [transaction.state.version])
    return gone


def maybe_erased(transaction: Transaction, seen_at: Mapping[str, int]) -> set[str]:
    """Those of these users who may have been erased since the version at which each was seen."""
    since = select(erasures).where(erasures.c.version > min(seen_at.values()))
    erased: dict[int, int] = dict(transaction.execute(since).all())
    if not erased:
        return set()
    return {user for user, version in seen_at.items() if erased.get(_bucket(user), 0) > version}


def actions(
    transaction: Transaction, experiment: StoredExperiment, kinds: Collection[Kind]
) -> list[tuple[int, int, int]]:
    """A histogram: a variant, a number of actions since exposure, and the users with that many."""
    first = cast(users.c.key, BigInteger) * 2**32
    span, period = (first, first + (2**32 - 1)), (exposures.c.shown_at, experiment.counts_until)
    acted = select(func.coalesce(func.sum(events.c.count), 0)).where(
        events.c.series.between(*span),
        events.c.timestamp.between(*period),
        KIND.in_([int(kind) for kind in kinds]),
    )
    rated = select(func.count()).where(
        ratings.c.pair.between(*span), ratings.c.timestamp.between(*period)
    )
    total = acted.scalar_subquery() + (
        rated.scalar_subquery() if Kind.RATING in kinds else literal(0)
    )
    each = (
        select(exposures.c.variant, total.label("actions"))
        .outerjoin_from(exposures, users, users.c.id == exposures.c.user_id)
        .where(exposures.c.experiment == experiment.key, exposures.c.shown_at <= period[1])
        .subquery()
    )
    transaction.allow_slow()
    return [*transaction.execute(select(each, func.count()).group_by(*each.c))]


def _count(transaction: Transaction, keys: list[int], change: int) -> None:
    if change:
        counted = update(experiments).where(experiments.c.key.in_(keys))
        transaction.execute(counted.values(users=experiments.c.users + change))


def _bucket(user_id: str) -> int:
    return zlib.crc32(user_id.encode()) % _BUCKETS
