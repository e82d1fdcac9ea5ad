"""Reading every rating and event into arrays.

Drivers make a Python object of each cell, which takes several times as long as the query. So the
database joins a page of integers into one text, and NumPy parses that.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from sqlalchemy import BigInteger, Text, bindparam, cast, func, literal_column, select, tuple_

from app.records import Feedback, Ratings, unpack_pairs
from app.storage.database import Transaction
from app.storage.events import Place, from_series, series_of
from app.storage.schema import events, ratings

_PAGE_ROWS = 100_000
_FOLLOWING = ratings.c.pair > bindparam("after")
_PAGE = select(ratings).where(_FOLLOWING).order_by(ratings.c.pair).limit(_PAGE_ROWS).subquery()
_DOUBLED = _PAGE.c.rating * literal_column("2")
_HALVES = cast(_DOUBLED, BigInteger)
_JOINED = select(
    func.aggregate_strings(cast(_PAGE.c.pair, Text), ","),
    func.aggregate_strings(cast(_HALVES * 2**32 + _PAGE.c.timestamp, Text), ","),
    func.count().filter(_HALVES != _DOUBLED),
)
_EXACT = select(_PAGE.c.rating)

_PLACE = events.c.series, events.c.timestamp
_PAST = tuple_(*_PLACE) > tuple_(*(bindparam(name, type_=BigInteger) for name in Place._fields))
_EVENT_PAGE = select(events).where(_PAST).order_by(*_PLACE).limit(_PAGE_ROWS).subquery()
_COUNTS = cast(_EVENT_PAGE.c["count"], BigInteger)
_EVENTS_JOINED = select(
    func.aggregate_strings(cast(_EVENT_PAGE.c.series, Text), ","),
    func.aggregate_strings(cast(_COUNTS * 2**32 + _EVENT_PAGE.c.timestamp, Text), ","),
)


def rating_pages(transaction: Transaction) -> Iterator[Ratings]:
    """Every rating exactly as stored (float64), in order of user key and then movie key."""
    transaction.allow_slow()
    after = -1
    while True:
        pair_text, packed_text, inexact = transaction.execute(_JOINED, {"after": after}).one()
        if pair_text is None:
            return
        pairs = np.fromstring(pair_text, np.int64, sep=",")
        packed = np.fromstring(packed_text, np.int64, sep=",")
        values = (packed >> 32) / 2
        if inexact:  # not all are whole or half stars
            values = np.array(transaction.execute(_EXACT, {"after": after}).scalars().all())
        yield Ratings(*unpack_pairs(pairs), values, packed & 0xFFFFFFFF)
        after = int(pairs[-1])


def event_pages(transaction: Transaction) -> Iterator[Feedback]:
    """Every event, in order of user key, movie key, kind and time."""
    transaction.allow_slow()
    after = Place()
    while (texts := transaction.execute(_EVENTS_JOINED, after._asdict()).one())[0] is not None:
        series, packed = (np.fromstring(text, np.int64, sep=",") for text in texts)
        times = packed & 0xFFFFFFFF
        yield from_series(series, times, packed >> 32)
        after = Place(int(series[-1]), int(times[-1]))


def whole(transaction: Transaction) -> Feedback:
    """Every rating and event, in the order and the compact types that the engine uses."""
    count = transaction.state.feedback
    columns = [np.empty(count, column.dtype) for column in Feedback.empty().columns()]
    filled = 0
    for page in _merged(map(Feedback.of, rating_pages(transaction)), event_pages(transaction)):
        for column, part in zip(columns, page.columns(), strict=True):
            column[filled : filled + len(page)] = part
        filled += len(page)
    return Feedback(*columns)[:filled]


def _merged(rated: Iterator[Feedback], acted: Iterator[Feedback]) -> Iterator[Feedback]:
    """Two sorted streams of pages as one, so that the whole never needs sorting."""
    ratings, events = next(rated, None), next(acted, None)
    while ratings and events:
        series = series_of(ratings), series_of(events)
        bound = min(each[-1] for each in series)
        left, right = (int(each.searchsorted(bound, "right")) for each in series)
        order = np.argsort(np.append(series[0][:left], series[1][:right]), kind="stable")
        yield Feedback.join([ratings[:left], events[:right]])[order]
        ratings, events = ratings[left:] or next(rated, None), events[right:] or next(acted, None)
    yield from chain(filter(None, [ratings, events]), rated, acted)
