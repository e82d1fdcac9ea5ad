"""An expression's text, and Python's syntax tree for it.

Python is shown only the skeleton. Quoted text and names are replaced by placeholders, which lets a
name be anything between backticks, and shuts out comments, f-strings and strings that join up.
"""

import ast
import json
import re

from app.engine.data.filters.tree import Mistake, Span

_TOKEN = re.compile(
    r"""(?P<word>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?(?!\w))
    |(?P<plain>\b(?:and|or|not|in|is)\b|[=!<>]=|[-+*/<>()\[\]{},])
    |(?P<space>\s+)
    |(?P<sign>[&|~])
    |(?P<name>[^\s\x00-/:-@\[-^`{-\x7f]+)
    |(?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)
_SIGNS = {"&": "and", "|": "or", "~": "not"}  # with the precedence of the words, as in pandas
_UNCLOSED = "is never closed"
_STRAYS = {
    "=": "is no comparison; write ==",
    "!": "is no operator; write not",
    **dict.fromkeys("\"'`", _UNCLOSED),
}


class Source:
    def __init__(self, text: str) -> None:
        self.text, self._skeleton = text, ""
        self._spans: list[Span] = []  # for each character of the skeleton, the token behind it
        for token in _TOKEN.finditer(text):
            span, kind = Span(*token.span()), token.lastgroup
            if kind == "stray":
                advice = "has no meaning here; a name that holds it goes between backticks"
                raise Mistake(span, _STRAYS.get(token[0], advice))
            if kind != "space":
                shown = token[0] if kind in ("number", "plain") else _SIGNS.get(token[0], "_")
                self._skeleton += f"{shown} "
                self._spans += [span] * (len(shown) + 1)

    def tree(self) -> ast.expr:
        try:
            return ast.parse(self._skeleton, mode="eval").body
        except SyntaxError as error:
            raise self._explained(error) from None
        except (RecursionError, MemoryError):
            raise Mistake(Span(0, len(self.text)), "is nested too deeply") from None

    def span(self, first: ast.expr, last: ast.expr | None = None) -> Span:
        end = (last or first).end_col_offset or 0
        return Span(self._spans[first.col_offset].start, self._spans[end - 1].end)

    def spelling(self, node: ast.expr) -> str:
        return self.text[slice(*self.span(node))]

    def string(self, node: ast.expr) -> str:
        """The text between quotes. Its escapes are those of JSON, and `\\'`."""
        as_json = {"\\'": "'", '"': '\\"'}
        body = re.sub(r'\\.|"', lambda at: as_json.get(at[0], at[0]), self.spelling(node)[1:-1])
        try:
            return str(json.loads(f'"{body}"', strict=False))
        except ValueError:
            raise Mistake(self.span(node), "has a lone backslash; write it twice") from None

    def _explained(self, error: SyntaxError) -> Mistake:
        at = (error.offset or 0) - 1
        if not 0 <= at < len(self._spans):
            return Mistake(self._spans[-1], "needs something after it")
        if "never closed" in error.msg:
            return Mistake(self._spans[at], _UNCLOSED)
        if "too many nested" in error.msg:
            return Mistake(self._spans[at], "is nested too deeply")
        return Mistake(self._spans[at], "was not expected there")
