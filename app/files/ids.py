"""Columns of ids: undoing what data frames and spreadsheets do to them, and checking the rest."""

import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.files.cells import AS_NUMBER, ERROR_CELL, as_text, matches, only, to_floats, unguarded
from app.files.reading import Reading
from app.files.table import Chunk
from app.rules import ID_PATTERN, MAX_ID_LENGTH

_LOOKALIKES = {
    r"[\xa0\x{200b}\x{feff}]": "a no-break or invisible space",
    r"[\x{300}-\x{36f}]": "an accent stored apart from its letter",
    r"^[1-9][0-9]{0,2}(\.[0-9]{3}){1,2}$": "a point that may be a thousands separator",
}
_ROUNDED = "is a number that may have lost digits; export the file again with that column as text"
_JSON_VALUE = r"^(true|false|\[.*\]|[\d.]+e\+?\d\d+)$", "is not text or a whole number"
_UNCLOSED = '^"[^"]*$', "has a quote that is never closed"


def read_ids(chunk: Chunk, role: str, reading: Reading) -> pa.Array:
    """Ids as text. Strings in JSON and Parquet are taken exactly as they are."""
    if pa.types.is_floating((column := chunk.columns[role]).type):
        numbers = to_floats(column.cast(pa.float64()))
        chunk.reject(role, numbers != np.floor(numbers), "is not a whole number")
        exact_below = 2.0 ** (24 if column.type == pa.float32() else 53)
        chunk.reject(role, np.abs(numbers) >= exact_below, _ROUNDED)
        column = column.cast(pa.int64(), safe=False)
    ids = as_text(column)
    if not pc.all(pc.ascii_is_decimal(only(ids, chunk.kept)), min_count=0).as_py():
        if chunk.mended:
            pattern, cause = _UNCLOSED if reading.is_text else _JSON_VALUE
            chunk.reject(role, matches(ids, pattern), cause)
        if reading.is_text:
            ids = _restored(ids, chunk, role, reading)
        chunk.reject(role, matches(ids, "^$"), "is empty")
        cause = "holds a control character, or a byte that needs another `--encoding`"
        chunk.reject(role, ~matches(ids, ID_PATTERN), cause)
    if (pc.max(pc.binary_length(ids)).as_py() or 0) > MAX_ID_LENGTH:
        too_long = np.from_dlpack(pc.utf8_length(ids)) > MAX_ID_LENGTH
        chunk.reject(role, too_long, f"is longer than {MAX_ID_LENGTH} characters")
    return ids


def _restored(ids: pa.Array, chunk: Chunk, role: str, reading: Reading) -> pa.Array:
    """The ids that cells of text stand for."""
    for pattern, feature in _LOOKALIKES.items():
        if matches(ids, pattern).any():
            reading.note(f"Some {role} ids hold {feature}. They are kept exactly as written.")
    chunk.reject(role, matches(ids, f"^{ERROR_CELL}$"), "is a spreadsheet's error")
    if (floats := matches(ids, f"^{AS_NUMBER}$") & chunk.kept).any():
        reading.note(f"A {role} written like 10.0 or 1,000 is read as that whole number.")
        spellings = only(ids, floats).dictionary_encode()
        wholes = pa.array(map(_whole_number, spellings.dictionary.to_pylist()), pa.string())
        ids = pc.replace_with_mask(ids, floats, wholes.take(spellings.indices))
        chunk.reject(role, floats & matches(ids, "^$"), _ROUNDED)
    if matches(ids, "^['=]|'$").any():  # ="007" is how shops keep zeros in a spreadsheet
        ids = unguarded(pc.replace_substring_regex(ids, r'^="([^"]+)"$', r"\1"))
    return ids


def _whole_number(spelling: str) -> str:
    """`10.0`, `1.0e+01` or `1,000` in plain digits; nothing unless all of them are there."""
    if re.fullmatch(r"\d+([^\deE]\d{3})+", spelling):
        return re.sub(r"\D", "", spelling)
    number = Decimal(spelling.replace(",", "."))
    written = len(number.as_tuple().digits)
    is_full = written > number.adjusted() or (written <= 2 and number < 10**11)  # R writes 1e+05
    return str(int(number)) if abs(number) < 2**53 and number % 1 == 0 and is_full else ""
