"""A catalogue's lists, and its other columns as attributes.

A column has one kind, which its cells show. Its name may also state the kind, as in `zip:text`.
"""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import orjson

from app.files.cells import NO_VALUE, PADDING, from_texts, is_blank, unguarded
from app.files.table import name_of
from app.files.times import ORDERS, read_dates
from app.rules import MAX_GENRE_LENGTH, date_seconds

NO_ITEMS = rf"{NO_VALUE}|^\(no genres listed\)$"
OPENS_LIST = r"^(\[|\{|c\()"

_BRACKETED = r"""(?s)\[.*\]|c\(.*\)|\{(?!\s*["'][^"']*["']\s*:).*\}"""
_QUOTED = r"""(?:"((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)')"""
_TRUTHS = {"true": True, "yes": True, "t": True, "false": False, "no": False, "f": False}
_CODE = r"0\d|\d{16}"
# In 1,299.99 the comma is for thousands, but 1,299 could mean two things, and so stays text.
_THOUSANDS = r"(?:[ \xa0\u202f](?=.*[.,])|,(?=.*\.)|\.(?=.*,))(?=\d{3}\b)"
_NUMBER = r"[-+]?(0|[1-9][0-9]{0,14})(\.[0-9]+|,[0-9]{1,2}|,[0-9]{4,})?([eE][-+][0-9]{1,2})?"


def split_list(cell: str, separators: str) -> tuple[str, ...]:
    """From `a|b`, JSON, Python's `['a', 'b']`, PostgreSQL's `{a,"b c"}` or R's `c("a", "b")`."""
    if not re.fullmatch(_BRACKETED, cell):
        if re.match(rf"""{OPENS_LIST}\s*["'{{]""", cell):
            raise ValueError("are not a list of names")
        parts = [] if re.fullmatch(NO_ITEMS, cell) else re.split(f"[{separators}]", cell)
        return tuple(filter(None, (part.strip(PADDING) for part in parts)))
    with suppress(orjson.JSONDecodeError):
        return tuple(filter(None, map(name_of, orjson.loads(cell))))
    inside = cell.removeprefix("c")[1:-1].strip()
    item = rf"""["']name["']: *{_QUOTED}()""" if inside[:1] == "{" else rf"{_QUOTED}|([^,\s][^,]*)"
    found = re.findall(item, inside)
    items = (re.sub(r"\\(.)", r"\1", a + b) or re.sub(NO_VALUE, "", c.strip()) for a, b, c in found)
    return tuple(filter(None, items))


def read_attribute(header: str, cells: list[Any], is_text: bool) -> tuple[str, list[Any]]:
    """A column's name, and its values with None for each blank. Raises ValueError."""
    header = unguarded(from_texts([header]))[0].as_py() if is_text else header
    name, kind = re.findall(r"(?s)^(.*?)(?::(text|list|json|token|token_seq|float))?\Z", header)[0]
    if is_text or kind:
        texts = list({cell for cell in cells if isinstance(cell, str) and cell})
        values = _from_text(texts, kind, is_text)
        cells = [values.get(cell) if isinstance(cell, str) else cell for cell in cells]
    return name, list(map(_stored, cells))


def _from_text(cells: list[str], kind: str, is_guarded: bool) -> dict[str, Any]:
    """The value of each cell that has one."""
    bare = unguarded(from_texts(cells)).to_pylist() if is_guarded else cells
    texts = dict(zip(cells, map(orjson.loads, bare) if kind == "json" else bare, strict=True))
    filled = [cell for cell in cells if not is_blank(cell)]
    if kind in ("json", "text", "token"):
        return texts
    # A bar in a description here and there does not make lists.
    parts = [part for cell in filled for part in cell.split("|")]
    has_bars = len(parts) > 1.02 * len(filled) and max(map(len, parts)) <= MAX_GENRE_LENGTH
    has_brackets = all(re.fullmatch(_BRACKETED, cell) for cell in filled)
    if kind in ("list", "token_seq") or has_bars or has_brackets:
        separators = " " if kind == "token_seq" else "|" if len(parts) > len(filled) else ",;"
        return {cell: split_list(cell, separators) for cell in filled}
    if all(cell in _TRUTHS or (cell[1:] and cell.lower() in _TRUTHS) for cell in filled):
        return {cell: _TRUTHS[cell.lower()] for cell in filled}
    numbers = {c: n for c in filled if re.fullmatch(_NUMBER, n := re.sub(_THOUSANDS, "", c[:60]))}
    if 2 * len(numbers) > len(filled) and not any(re.match(_CODE, cell) for cell in filled):
        read = {c: orjson.loads(n.lstrip("+").replace(",", ".")) for c, n in numbers.items()}
        return {cell: read.get(cell, texts[cell]) for cell in filled}
    if all(date_seconds(cell) is not None for cell in filled):
        return {cell: cell for cell in filled}
    if all(re.search(r"\D\d{4}\b|^\d{4}\D", cell[:40]) for cell in filled):
        orders = ORDERS[:1] if "." in filled[0][:3] else ORDERS
        ways = [read_dates(from_texts(filled), order) for order in orders]
        ways = [way for way in ways if not np.isnan(way).any()]
        if ways and (ways[0] == ways[-1]).all():  # all are dates, and read in only one way
            moments = (str(np.datetime64(int(seconds), "s")) for seconds in ways[0])
            return {c: m.removesuffix("T00:00:00") for c, m in zip(filled, moments, strict=True)}
    return {cell: text for cell, text in texts.items() if cell not in ("\\N", "NULL")}


def _stored(value: Any) -> Any:
    """A value of a typed file as an attribute."""
    if isinstance(value, list):
        return tuple(name_of(item) for item in value if item is not None)
    return None if isinstance(value, float) and np.isnan(value) else value
