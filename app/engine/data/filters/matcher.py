"""Which movies an expression holds for, with the work kept from one request to the next.

A column is built when an expression first reads it, and later catches up with the movies that have
changed. So a write costs nothing here, and a description that no filter reads takes no memory.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from app.engine.data.filters.evaluation import Column, Evaluation
from app.engine.data.filters.parser import parse
from app.engine.data.filters.tree import Junction, Mistake, Test
from app.engine.data.movie_table import MovieTable
from app.errors import InvalidRequest
from app.records import Mask
from app.rules import MAX_EXPRESSION_LENGTH

_MASKS_KEPT = 128
_COLUMNS_KEPT = 128
_LONGEST_QUOTE = 80
_FEW_MOVIES = 2_000  # a column catches up with so many in a few milliseconds


@dataclass
class _Slot:
    """The latest result, with what it was made from. Threads replace the two in one step."""

    held: Any = None


class _FarBehind(Exception):
    """A column would have to read more movies than it may."""


@dataclass(frozen=True)
class _Columns:
    slot_of: Callable[..., _Slot]
    most_movies: float  # that one column may read in order to catch up

    def column(
        self, table: MovieTable, name: str, form: type[Column], read: Callable[[Any], Any]
    ) -> Column:
        slot, version = self.slot_of(name, read), (table.fields[name].stamp, len(table))
        column: Column
        made_at, stamps, column = slot.held or (None, table.stamps[:0], form.empty(read))
        if made_at != version:
            if len(keys := table.differing_from(stamps)) > self.most_movies:
                raise _FarBehind
            column = column.changed(keys, table.values(name, keys), len(table))
            slot.held = version, table.stamps, column
        return column


class Matcher:
    """One serves a catalogue and all that follow from it, in any order and from any thread."""

    def __init__(self) -> None:
        self._mask_slot = lru_cache(_MASKS_KEPT)(lambda *_: _Slot())
        column_slot = lru_cache(_COLUMNS_KEPT)(lambda *_: _Slot())
        self._columns = _Columns(column_slot, math.inf)
        self._quick_columns = _Columns(column_slot, _FEW_MOVIES)

    def matching(self, table: MovieTable, expression: str, now: int, option: str) -> Mask:
        try:
            return self._mask(parsed(expression, option), table, now, self._columns)
        except Mistake as mistake:
            raise _refusal(mistake, expression, option) from None

    def is_slow(self, table: MovieTable, expression: str, now: int) -> bool:
        """Whether `matching` must read many movies. If not, its answer is worked out and kept."""
        try:
            self._mask(parsed(expression, ""), table, now, self._quick_columns)
        except _FarBehind:
            return True
        except (Mistake, InvalidRequest):
            pass  # `matching` will report it
        return False

    def _mask(self, test: Test, table: MovieTable, now: int, columns: _Columns) -> Mask:
        version = table.roster_stamp, test.uses_now and now, [*map(table.fields.get, test.names)]
        slot = self._mask_slot(test.key)
        mask: Mask
        made_at, mask = slot.held or (None, np.empty(0, bool))
        if made_at != version:
            if isinstance(test, Junction):
                join = np.logical_and if test.operator == "and" else np.logical_or
                fresh = reduce(join, [self._mask(part, table, now, columns) for part in test.parts])
            else:
                fresh = Evaluation(table, columns, now).mask(test)
            if not np.array_equal(fresh, mask):
                mask = fresh
            slot.held = version, mask
        return mask


def parsed(expression: str, option: str) -> Test:
    """A mistake raises InvalidRequest, with a message that begins with the name of the `option`."""
    if len(expression) > MAX_EXPRESSION_LENGTH or not expression.strip():
        limit = f"{MAX_EXPRESSION_LENGTH:,}"
        raise InvalidRequest(f"{option}: give an expression of 1 to {limit} characters")
    try:
        return parse(expression)
    except Mistake as mistake:
        raise _refusal(mistake, expression, option) from None


def _refusal(mistake: Mistake, expression: str, option: str) -> InvalidRequest:
    part = expression[slice(*mistake.span)]
    quoted = part if len(part) <= _LONGEST_QUOTE else f"{part[:_LONGEST_QUOTE]}…"
    place = f"at character {mistake.span.start + 1}"
    return InvalidRequest(f"{option}: {place}, «{quoted}» {mistake.why}")
