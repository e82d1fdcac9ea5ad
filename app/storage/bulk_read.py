"""Reading every rating into arrays.

Drivers make a Python object of each cell, which takes several times as long as the query. So the
database joins a page of integers into one text, and NumPy parses that.
"""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import BigInteger, Text, bindparam, cast, func, literal_column, select

from app.records import Ratings, unpack_pairs
from app.storage.database import Transaction
from app.storage.schema import ratings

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


def pages(transaction: Transaction) -> Iterator[Ratings]:
    """Every rating exactly as stored (float64), in order of user key and then movie key."""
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


def whole(transaction: Transaction) -> Ratings:
    """Every rating, in the compact types that the engine uses."""
    count = transaction.state.ratings
    columns = [np.empty(count, column.dtype) for column in Ratings.empty().columns()]
    filled = 0
    for page in pages(transaction):
        for column, part in zip(columns, page.columns(), strict=True):
            column[filled : filled + len(page)] = part
        filled += len(page)
    return Ratings(*columns)[:filled]
