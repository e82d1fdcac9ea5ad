"""Which movies an expression holds for, with the work kept from one request to the next.

A column is built when an expression first reads it, and later catches up with the movies that have
changed. So a write costs nothing here, and a description that no filter reads takes no memory.
"""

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


@dataclass
class _Slot:
    """The latest result, with what it was made from. Threads replace the two in one step."""

    held: Any = None


class Matcher:
    """One serves a catalogue and all that follow from it, in any order and from any thread."""

    def __init__(self) -> None:
        self._mask_slot = lru_cache(_MASKS_KEPT)(lambda *_: _Slot())
        self._column_slot = lru_cache(_COLUMNS_KEPT)(lambda *_: _Slot())

    def matching(self, table: MovieTable, expression: str, now: int, option: str) -> Mask:
        if len(expression) > MAX_EXPRESSION_LENGTH or not expression.strip():
            limit = f"{MAX_EXPRESSION_LENGTH:,}"
            raise InvalidRequest(f"{option}: give an expression of 1 to {limit} characters")
        try:
            return self._mask(parse(expression), table, now)
        except Mistake as mistake:
            part = expression[slice(*mistake.span)]
            quoted = part if len(part) <= _LONGEST_QUOTE else f"{part[:_LONGEST_QUOTE]}…"
            place = f"at character {mistake.span.start + 1}"
            raise InvalidRequest(f"{option}: {place}, «{quoted}» {mistake.why}") from None

    def column(
        self, table: MovieTable, name: str, form: type[Column], read: Callable[[Any], Any]
    ) -> Column:
        slot, version = self._column_slot(name, read), (table.fields[name].stamp, len(table))
        column: Column
        made_at, stamps, column = slot.held or (None, table.stamps[:0], form.empty(read))
        if made_at != version:
            keys = table.differing_from(stamps)
            column = column.changed(keys, table.values(name, keys), len(table))
            slot.held = version, table.stamps, column
        return column

    def _mask(self, test: Test, table: MovieTable, now: int) -> Mask:
        version = table.roster_stamp, test.uses_now and now, [*map(table.fields.get, test.names)]
        slot = self._mask_slot(test.key)
        mask: Mask
        made_at, mask = slot.held or (None, np.empty(0, bool))
        if made_at != version:
            if isinstance(test, Junction):
                join = np.logical_and if test.operator == "and" else np.logical_or
                fresh = reduce(join, [self._mask(part, table, now) for part in test.parts])
            else:
                fresh = Evaluation(table, self, now).mask(test)
            if not np.array_equal(fresh, mask):
                mask = fresh
            slot.held = version, mask
        return mask
