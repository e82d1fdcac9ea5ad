"""From the text of an expression to its tree. Nothing in it is ever run."""

import ast
from functools import lru_cache
from itertools import pairwise

from app.engine.data.filters.source import Source
from app.engine.data.filters.tree import (
    Among,
    Arithmetic,
    Comparison,
    Constant,
    Has,
    IsNone,
    Junction,
    Mistake,
    Name,
    Now,
    Order,
    Scalar,
    Span,
    Term,
    Test,
)
from app.rules import MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_PARTS, MAX_INTEGER

_ORDERS: dict[type[ast.cmpop], tuple[Order, Order]] = {  # as it is, and negated
    ast.Lt: ("<", ">="),
    ast.LtE: ("<=", ">"),
    ast.Gt: (">", "<="),
    ast.GtE: (">=", "<"),
    ast.Eq: ("==", "!="),
    ast.NotEq: ("!=", "=="),
}
_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_BOOLEANS = {"True": True, "true": True, "False": False, "false": False}
_NONE = "None", "null"


@lru_cache(256)
def parse(expression: str) -> Test:
    """Raises `Mistake`. The expression must not be blank."""
    source = Source(expression)
    return _Parser(source).test(source.tree(), negated=False, depth=0)


class _Parser:
    def __init__(self, source: Source) -> None:
        self._source, self._parts = source, 0

    def test(self, node: ast.expr, negated: bool, depth: int) -> Test:
        span = self._span_within_depth(node, depth)
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return self.test(operand, not negated, depth + 1)
            case ast.BoolOp(operator, values):
                parts = tuple(self.test(value, negated, depth + 1) for value in values)
                is_and = isinstance(operator, ast.And) != negated
                return Junction(span, "and" if is_and else "or", parts)
            case ast.Compare(first, operators, rest):
                steps = zip(operators, pairwise([first, *rest]), strict=True)
                parts = tuple(self._step(op, *sides, negated, depth) for op, sides in steps)
                if len(parts) == 1:
                    return parts[0]
                return Junction(span, "or" if negated else "and", parts)
        if isinstance(name := self._term(node, depth), Name):
            self._count(span)
            return Among(span, name, (True,), negated)
        raise Mistake(span, "is not a test; compare an attribute with it")

    def _step(
        self, operator: ast.cmpop, first: ast.expr, second: ast.expr, negated: bool, depth: int
    ) -> Test:
        """One comparison of a chain such as `1990 <= year < 2000`."""
        self._count(span := self._source.span(first, second))
        left = self._term(first, depth)
        if isinstance(operator, ast.Is | ast.IsNot):
            if isinstance(left, Name) and self._source.spelling(second) in _NONE:
                return IsNone(span, left, negated != isinstance(operator, ast.IsNot))
            raise Mistake(span, "misuses is, which goes between an attribute and None; write ==")
        if isinstance(operator, ast.In | ast.NotIn):
            negated = negated != isinstance(operator, ast.NotIn)
            return self._membership(span, left, second, negated, depth)
        right, order = self._term(second, depth), _ORDERS[type(operator)][negated]
        if order in ("==", "!="):
            match left, right:
                case (Name() as name, Constant(_, value)) | (Constant(_, value), Name() as name):
                    return Among(span, name, (value,), order == "!=")
        if not (left.names or right.names):
            raise Mistake(span, "names no attribute; a name goes without quotes")
        return Comparison(span, order, left, right)

    def _membership(
        self, span: Span, left: Term, second: ast.expr, negated: bool, depth: int
    ) -> Test:
        items = second.elts if isinstance(second, ast.Tuple | ast.List | ast.Set) else [second]
        terms = [self._term(item, depth) for item in items]
        match left, terms:
            case Name() as name, _:
                return Among(span, name, tuple(map(_value, terms)), negated)
            case Constant(_, str(text)), [Name() as name] if items == [second]:
                return Has(span, name, text, negated)
        raise Mistake(span, 'is neither like "DE" in regions nor like age_rating in ("G", "PG")')

    def _term(self, node: ast.expr, depth: int) -> Term:
        span = self._span_within_depth(node, depth)
        match node:
            case ast.Name():
                return self._word(node, span)
            case ast.Constant(int(number) | float(number)):
                if isinstance(number, int) and number > MAX_INTEGER:
                    raise Mistake(span, "is too large to compare exactly; put it in quotes")
                return Constant(span, number)
            case ast.UnaryOp(ast.USub(), operand):
                term = self._term(operand, depth + 1)
                if isinstance(term, Constant) and not isinstance(term.value, bool | str):
                    return Constant(span, -term.value)
                self._count(span)
                return Arithmetic(span, "-", Constant(span, 0), term)
            case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
                self._count(span)
                sides = self._term(left, depth + 1), self._term(right, depth + 1)
                return Arithmetic(span, _ARITHMETIC[type(operator)], *sides)
            case ast.Call() | ast.Subscript():
                raise Mistake(span, "is a call or an index, and an expression has neither")
        raise Mistake(span, "is not an attribute, a number, text, True, False or now")

    def _word(self, node: ast.Name, span: Span) -> Term:
        word = self._source.spelling(node)
        if word[0] in "\"'":
            return Constant(span, self._source.string(node))
        if word in _NONE:
            raise Mistake(span, "can only be asked for as in: price is None")
        if word in _BOOLEANS:
            return Constant(span, _BOOLEANS[word])
        return Now(span) if word == "now" else Name(span, word.strip("`"))

    def _span_within_depth(self, node: ast.expr, depth: int) -> Span:
        span = self._source.span(node)
        if depth > MAX_EXPRESSION_DEPTH:
            raise Mistake(span, f"is nested more than {MAX_EXPRESSION_DEPTH} deep")
        return span

    def _count(self, span: Span) -> None:
        self._parts += 1
        if self._parts > MAX_EXPRESSION_PARTS:
            why = f"is past the limit of {MAX_EXPRESSION_PARTS} tests and operations"
            raise Mistake(span, f"{why}; name in (a, b, c) counts as one")


def _value(term: Term) -> Scalar:
    if not isinstance(term, Constant):
        raise Mistake(term.span, "is not a value; text goes in quotes")
    return term.value
