"""Applying one test to columns.

A test is a mistake if no movie has a value of the kind that it needs. So one odd value never breaks
a filter that worked, and a filter that could only give an empty or a wrong answer is refused.
"""

import difflib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from app.engine.data.filters import columns
from app.engine.data.filters.columns import Numbers, Texts
from app.engine.data.filters.tree import (
    Among,
    Arithmetic,
    Comparison,
    Constant,
    Has,
    IsNone,
    Mistake,
    Name,
    Node,
    Now,
    Scalar,
    Term,
)
from app.engine.data.movie_table import MovieTable
from app.records import Mask
from app.rules import AttributeKind, commonest_kind, kind_of

Column = TypeVar("Column", Numbers, Texts)

_READERS = {"number": columns.as_number, "date": columns.as_date, "boolean": columns.as_boolean}
_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": lambda left, right: np.divide(left, np.where(right == 0, np.nan, right)),
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": lambda left, right: np.less(left, right) | np.greater(left, right),  # so that NaN fails
}
_HOW_TO_TEST: dict[AttributeKind, str] = {
    "number": "holds numbers; test it as in {} < 10",
    "boolean": "holds booleans; test it as in {} == True",
    "date": 'holds dates; test it as in {0} <= now or {0} >= "2024-05-01"',
    "text": 'holds text, which has no order; test it as in {0} == "a" or {0} in ("a", "b")',
    "list": 'holds lists; test it as in "a" in {}',
}


class Columns(Protocol):
    def column(
        self, table: MovieTable, name: str, form: type[Column], read: Callable[[Any], Any]
    ) -> Column: ...


@dataclass(frozen=True)
class Evaluation:
    table: MovieTable
    columns: Columns
    now: int

    def mask(self, test: Comparison | Among | Has | IsNone) -> Mask:
        match test:
            case Comparison():
                return self._compared(test)
            case Among(_, name, values, negated):
                return self._among(test, name, values, negated)
            case Has(_, name, text, negated):
                self._require(test, name, "list", "text", "date")
                texts = self._texts(name)
                return texts.among([text]) ^ texts.known if negated else texts.among([text])
            case IsNone(_, name, negated):
                return self._present(name) if negated else self._exists() ^ self._present(name)

    def _among(self, test: Among, name: Name, values: tuple[Scalar, ...], negated: bool) -> Mask:
        by_kind = defaultdict[AttributeKind, list[Scalar]](list)
        for value in values:
            kind = kind_of(value)
            is_only_text = kind == "date" and kind not in self._kinds(name)
            by_kind["text" if is_only_text else kind].append(value)
        found = np.zeros(len(self.table), bool)
        known = found if values else self._present(name)
        for kind, wanted in by_kind.items():
            self._require(test, name, kind)
            column = self._texts(name) if kind == "text" else self._numbers(name, kind)
            found = found | column.among(wanted)
            known = known | column.known if negated else known
        return known ^ found if negated else found

    def _compared(self, test: Comparison) -> Mask:
        if test.uses_now and "year" in test.names:
            raise Mistake(test.span, "compares a year with now, which is in epoch seconds")
        sides = test.left, test.right
        # A name that stands opposite a value, or another name, must be of its kind.
        plain = [side for side in sides if isinstance(side, Constant | Name)]
        plain.sort(key=lambda side: isinstance(side, Name))
        kind = self._kind_of(plain[0]) if len(plain) == 2 else None
        with np.errstate(all="ignore"):
            left, right = (self._quantity(test, side, kind) for side in sides)
            found: Mask = _OPERATIONS[test.operator](left, right)
        return found

    def _quantity(self, test: Comparison, term: Term, kind: AttributeKind | None) -> Any:
        """A float64, or one for each movie."""
        match term:
            case Now():
                return float(self.now)
            case Arithmetic(_, operator, left, right):
                sides = (self._quantity(test, side, None) for side in (left, right))
                return _OPERATIONS[operator](*sides)
            case Name():
                own = self._kind_of(term)
                kind = kind if kind in ("number", "date") else own
                self._require(test, term, *{kind} & {"number", "date"})
                return self._numbers(term, kind).values
        if (kind := kind_of(term.value)) not in ("number", "date"):
            for name in test.left, test.right:
                if isinstance(name, Name) and self._kind_of(name) not in ("number", "date"):
                    self._require(test, name)
            raise Mistake(term.span, 'is neither a number nor a date such as "2024-05-01"')
        return np.float64(_READERS[kind](term.value))

    def _kind_of(self, term: Constant | Name) -> AttributeKind:
        """For a name, that of most of its numbers and dates, if it has any."""
        if isinstance(term, Constant):
            return kind_of(term.value)
        kinds = self._kinds(term)
        return commonest_kind({k: kinds[k] for k in kinds if k in ("number", "date")} or kinds)

    def _require(self, test: Node, name: Name, *kinds: AttributeKind) -> None:
        held = self._kinds(name)
        if held.keys().isdisjoint(kinds):
            spelt = name.name if name.name.isidentifier() else f"`{name.name}`"
            advice = _HOW_TO_TEST[commonest_kind(held)].format(spelt)
            raise Mistake(test.span, f"does not suit {spelt}, which {advice}")

    def _kinds(self, name: Name) -> dict[AttributeKind, int]:
        if field := self.table.fields.get(name.name):
            return field.kinds
        by_folded = {known.casefold(): known for known in self.table.fields}
        close = difflib.get_close_matches(name.name.casefold(), by_folded, 1)
        advice = "GET /attributes lists them, and text goes in quotes"
        if close:
            advice = f"did you mean `{by_folded[close[0]]}`?"
        raise Mistake(name.span, f"is not an attribute of any movie; {advice}")

    def _numbers(self, name: Name, kind: AttributeKind) -> Numbers:
        return self.columns.column(self.table, name.name, Numbers, _READERS[kind])

    def _texts(self, name: Name) -> Texts:
        read = columns.as_folded_texts if name.name == "genres" else columns.as_texts
        return self.columns.column(self.table, name.name, Texts, read)

    def _present(self, name: Name) -> Mask:
        self._kinds(name)
        return self.columns.column(self.table, name.name, Texts, _as_no_texts).known

    def _exists(self) -> Mask:
        """Every movie is either hidden or not, and a key with no movie is neither."""
        return self.columns.column(self.table, "hidden", Texts, _as_no_texts).known


def _as_no_texts(value: object) -> tuple[str, ...]:
    return ()
