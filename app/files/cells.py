"""Columns of cells: their numbers, their blanks, and the apostrophes that guard their text.

`pyarrow.array` and `to_numpy` import pandas, which takes longer than reading a million ratings.
So the path of a plain CSV file goes between Arrow and NumPy by the functions here.
"""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.records import Floats, Mask

PADDING = " \t\r\n\xa0"
NUMBER = r"^[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]{1,3})?$"
# How programs write "no value". An id may be any of these, so they count only in other columns.
NO_VALUE = r"(?i)^(|na|n/a|#n/a|nan|nat|<na>|null|none|\\N|-)$"

# A whole number as a program may write it. Three zeros are left out: 1.000 may be a thousand.
_WITH_POINT = r"-?[0-9]+[.,](?:00?|0000+)"
_WITH_EXPONENT = r"[0-9](?:[.,][0-9]+[eE]\+?|[eE]\+)[0-9]{1,3}"
_WITH_THOUSANDS = r"[1-9][0-9]{0,2}(?:[, '\xa0\x{202f}][0-9]{3})+"
AS_NUMBER = f"(?:{_WITH_POINT}|{_WITH_EXPONENT}|{_WITH_THOUSANDS})"
ERROR_CELL = r"#(?:N/A|NAME\?|(?:REF|VALUE|DIV/0|NUM)!)"

_AT_RISK = rf"(?:[=+@{PADDING}]|-[0-9]*[^0-9]|(?:{AS_NUMBER}|{ERROR_CELL}|)$)"
NEEDS_GUARD = rf"^'*{_AT_RISK}|[{PADDING}]'*$"


def to_mask(flags: pa.Array) -> Mask:
    return np.from_dlpack(flags.cast(pa.uint8())).view(np.bool_)


def to_floats(numbers: pa.Array) -> Floats:
    """With NaN for each null."""
    if not numbers.null_count:
        return np.from_dlpack(numbers).astype(np.float64)
    floats = np.full(len(numbers), np.nan)
    floats[to_mask(numbers.is_valid())] = np.from_dlpack(numbers.drop_null())
    return floats


def from_texts(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = pa.py_buffer(np.cumsum([0, *map(len, encoded)], dtype=np.int32))
    return pa.StringArray.from_buffers(len(texts), offsets, pa.py_buffer(b"".join(encoded)))


def only(column: pa.Array, rows: Mask) -> pa.Array:
    bits = [None, pa.py_buffer(np.packbits(rows, bitorder="little"))]
    return column.filter(pa.Array.from_buffers(pa.bool_(), len(rows), bits))


def as_text(column: pa.Array) -> pa.Array:
    """Any plain column as strings, with nulls as empty ones."""
    return column.cast(pa.string()).fill_null(from_texts([""])[0])


def matches(column: pa.Array, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(as_text(column), pattern))


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell))


def is_blank(cell: str) -> bool:
    return bool(re.fullmatch(NO_VALUE, cell))


def read_numbers(column: pa.Array) -> Floats:
    """With a decimal point or a decimal comma. Whatever is not a number is NaN."""
    if column.type == pa.float64() or pa.types.is_integer(column.type):
        return to_floats(column)
    texts = as_text(column)  # float32 too, so that its 4.1 stays 4.1
    try:
        texts[:16].cast(pa.float64())  # failing is slow, so fail on a few
        return to_floats(texts.cast(pa.float64()))
    except pa.ArrowInvalid:
        texts = pc.replace_substring(pc.utf8_trim(texts, PADDING), ",", ".")
    values, numeric = np.full(len(texts), np.nan), matches(texts, NUMBER)
    values[numeric] = np.from_dlpack(only(texts, numeric).cast(pa.float64()))
    return values


def guarded(texts: pa.Array) -> pa.Array:
    """A spreadsheet would run `=1+1`, and our reader would trim ` a ` and turn `10.0` into `10`.

    So such text is written as `'=1+1`, `' a '` and `'10.0`. Text that already looks guarded gains
    one more apostrophe, and any other, as in `'burbs, The`, is left alone both ways.
    """
    if not matches(texts, NEEDS_GUARD).any():
        return texts
    texts = pc.replace_substring_regex(texts, rf"([{PADDING}]'*)$", r"\1'")
    return pc.replace_substring_regex(texts, rf"^('*{_AT_RISK})", r"'\1")


def unguarded(texts: pa.Array) -> pa.Array:
    texts = pc.replace_substring_regex(texts, rf"^'('*{_AT_RISK})", r"\1")
    return pc.replace_substring_regex(texts, rf"([{PADDING}]'*)'$", r"\1")
