"""A parsed expression.

It has no `not`: the parser moves each one down into the tests, by De Morgan's laws. A test then
holds only for movies that have the value, negated or not, which is SQL's rule for NULL.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

Scalar: TypeAlias = bool | int | float | str
Order: TypeAlias = Literal["<", "<=", ">", ">=", "==", "!="]


class Span(NamedTuple):
    """A part of the expression as it was typed."""

    start: int
    end: int


class Mistake(Exception):
    """`why` is in words that follow the quoted part of the expression."""

    def __init__(self, span: Span, why: str) -> None:
        self.span, self.why = span, why


@dataclass(frozen=True)
class Node:
    span: Span = field(repr=False)

    @cached_property
    def key(self) -> str:
        """The same for nodes that mean the same, wherever they stand."""
        return repr(self)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The fields that it reads."""
        return tuple({name: None for child in self._children for name in child.names})

    @cached_property
    def uses_now(self) -> bool:
        return isinstance(self, Now) or any(child.uses_now for child in self._children)

    @property
    def _children(self) -> list["Node"]:
        parts = self.parts if isinstance(self, Junction) else list(vars(self).values())
        return [part for part in parts if isinstance(part, Node)]


@dataclass(frozen=True)
class Name(Node):
    name: str

    @cached_property
    def names(self) -> tuple[str, ...]:
        return (self.name,)


@dataclass(frozen=True)
class Constant(Node):
    value: Scalar


@dataclass(frozen=True)
class Now(Node):
    pass


@dataclass(frozen=True)
class Arithmetic(Node):
    operator: str
    left: "Term"
    right: "Term"


@dataclass(frozen=True)
class Comparison(Node):
    """Of numbers or dates."""

    operator: Order
    left: "Term"
    right: "Term"


@dataclass(frozen=True)
class Among(Node):
    """`name in (a, b)`, `name == a`, and a bare `name`, which means `name == True`."""

    name: Name
    values: tuple[Scalar, ...]
    negated: bool


@dataclass(frozen=True)
class Has(Node):
    """`"text" in name`."""

    name: Name
    text: str
    negated: bool


@dataclass(frozen=True)
class IsNone(Node):
    name: Name
    negated: bool


@dataclass(frozen=True)
class Junction(Node):
    operator: Literal["and", "or"]
    parts: tuple["Test", ...]


Term: TypeAlias = Name | Constant | Now | Arithmetic
Test: TypeAlias = Comparison | Among | Has | IsNone | Junction
