"""Delimited text, cut into cells by Arrow a block at a time.

Arrow would let one stray quote swallow the rows after it without a word. So a block that breaks
the rules of CSV is first rewritten to keep them.
"""

import re
from collections.abc import Collection, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from app.files.cells import PADDING, as_text, from_texts, matches, to_mask
from app.files.table import Chunk
from app.files.text import lines_of
from app.records import Ints

UNQUOTED = "\x1f"  # stands in for "::", since Arrow splits at one character

Blocks = Iterable[tuple[str, float]]
Layout = tuple[str, int, int, bool]  # separator, width, first line, and whether it is a sheet


def chunks_of(blocks: Blocks, layout: Layout, used: Collection[int]) -> Iterator[Chunk]:
    """Rows may end early, but may not have extra cells."""
    separator, width, start, is_sheet = layout
    line, wanted = 1, {0, 1, width, *used}  # the column after the last shows extra cells
    for text, progress in blocks:
        text, delimiter, mended = by_the_rules(text, separator)
        cells, too_wide = _parse(text, delimiter, width + 1, wanted)
        if too_wide:  # perhaps only by empty cells
            cells, too_wide = _parse(text := _mended(text, delimiter), delimiter, width + 1, wanted)
        has_quotes = '"' in text and delimiter != UNQUOTED
        rows = len(cells[0]) + len(too_wide)
        starts = line + (_first_lines(text) if has_quotes and not is_sheet else np.arange(rows + 1))
        lines = np.delete(starts[:rows], too_wide)
        is_lone = to_mask(cells[1].is_null()) & (width > 1)
        # An empty extra cell shows a cut too, in one of the few rows with a cell such as " Smoke".
        if (is_cut := to_mask(cells[width].is_valid())).any():
            is_spaced = np.any([matches(column, "^ +[^ ]") for column in cells.values()], axis=0)
            is_cut = is_cut & is_spaced & (2 * is_spaced.sum() <= rows)
        cells = {at: as_text(column) for at, column in cells.items()}
        if has_quotes or any(space in text for space in " \t\xa0" if space != delimiter):
            cells = {at: pc.utf8_trim(column, PADDING) for at, column in cells.items()}
        filled = {at: np.from_dlpack(pc.binary_length(c)) > 0 for at, c in cells.items()}
        kept = np.any([filled[at] for at in used], axis=0) & (lines >= start)
        chunk = Chunk(cells, lines, kept, progress, mended)
        extra = f"has more than the table's {width} cells; a value with the separator needs quotes"
        lone = f"has 1 cell where the table has {width}"
        wide = np.append(starts[too_wide], lines[filled[width] | (is_cut & kept)])
        for cause, broken in (extra, wide), (lone, lines[is_lone & filled[0]]):
            if broken := broken[broken >= start].tolist():
                texts = lines_of(text.replace(UNQUOTED, "::"))
                chunk.reject_lines({n: texts[n - line] for n in broken}, cause)
        yield chunk
        line = int(starts[-1])


def by_the_rules(text: str, separator: str) -> tuple[str, str, bool]:
    """The text as proper CSV, its one-character separator, and whether it had to be mended."""
    if separator == "::":
        return text.replace("::", UNQUOTED), UNQUOTED, False
    if separator == " ":
        text = text.replace("\t", " ")
    elif '"' not in text:
        return text, separator, False
    between = rf"\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"\r\n{between}]{"+" if separator == " " else "*"})'
    row = rf"(?:{cell}(?:{between}{cell})*{between}?)?"
    keeps_rules = matches(from_texts([text]), rf"^(?:{row}[\r\n])*{row}$")[0]
    return text if keeps_rules else _mended(text, separator), separator, not keeps_rules


def _mended(text: str, separator: str) -> str:
    """Stray quotes become text, as in `"12\\" single"` and `"Cats" on stage`. Padding goes."""
    s, gap = re.escape(separator), "" if separator == " " else " *+"
    patterns = [rf"(?<!{s})(?P<last>{s}){s}++(?![^\r\n])"]  # empty cells at the end of a row
    if separator == " ":
        patterns.append(r"(?<![^ \r\n]) +")
    if separator != UNQUOTED:
        quoted = r'(?P<proper>"(?:[^"]++|"")*+")|"(?P<loose>[^\r\n]{0,2000}?)"'
        bare = rf'(?P<bare>[^{s}\r\n"]*+"[^{s}\r\n]*)'
        patterns.append(rf"(?<![^{s}\r\n])(?:{gap}(?:{quoted}){gap}(?![^{s}\r\n])|{bare})")

    def mend(found: re.Match[str]) -> str:
        cell = found[found.lastgroup] if found.lastgroup else ""
        quote = {"loose": r'["\\]?"', "bare": '"'}.get(found.lastgroup or "")
        return '"' + re.sub(quote, '""', cell) + '"' if quote else cell

    return re.sub("|".join(patterns), mend, text)


def _parse(
    text: str, delimiter: str, width: int, used: Collection[int]
) -> tuple[dict[int, pa.Array], list[int]]:
    """The columns, with nulls where a row ends early, and the positions of rows too wide."""
    too_wide: list[int] = []

    def set_aside(row: csv.InvalidRow) -> str:
        too_wide.append(row.number - 2)
        return "skip"

    data = b"\n" + text.encode()  # or Arrow would drop a U+FEFF that starts an id
    names, types = list(map(str, range(width))), dict.fromkeys(map(str, used), pa.string())
    table = csv.read_csv(
        pa.py_buffer(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(
            delimiter=delimiter,
            quote_char=delimiter != UNQUOTED and '"' in text and '"',
            ignore_empty_lines=False,
            pad_short_rows=True,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(column_types=types, include_columns=list(types), check_utf8=False),
    )
    return {int(name): pa.concat_arrays(table[name].chunks)[1:] for name in types}, too_wide


def _first_lines(text: str) -> Ints:
    """A line starts a row when an even number of quotes have come before it."""
    data = np.frombuffer(text.encode(), np.uint8)
    ends = data == ord("\n")
    ends |= (data == ord("\r")) & ~np.append(ends[1:], False)
    quotes_before = np.flatnonzero(data == ord('"')).searchsorted(np.flatnonzero(ends))
    return np.append(0, np.flatnonzero(quotes_before % 2 == 0) + 1)
