"""Finding the table in a text file or a sheet: its separator, its header and its width."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

from app.errors import InvalidFile
from app.files.cells import PADDING, is_blank, is_number
from app.files.columns import Wanted
from app.files.delimited import UNQUOTED, Blocks, by_the_rules, chunks_of
from app.files.names import GENRES, MOVIES
from app.files.options import MAX_COLUMNS
from app.files.reading import quoted
from app.files.table import HEAD_ROWS, Chunk, Table
from app.files.text import TextFile, lines_of
from app.files.times import are_times

Rows = dict[int, list[str]]  # by line

# Where two fit equally well the first wins: the later ones also turn up inside values.
_SEPARATORS = ("::", "\t", ";", ",", "|", " ")
_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
_HEADING = re.compile(r"^(\d+):(?=\r?$)", re.MULTILINE)


def read_delimited(file: TextFile, given: str, wanted: Wanted) -> Table:
    reading, start, is_sheet = wanted.reading, file.start(), wanted.reading.format == "xlsx"
    if not re.fullmatch(r"::|[\x01-\t -!#-~]?", given := _NAMED.get(given, given)):
        raise InvalidFile(f"`--separator` cannot take {quoted(given)}. It takes one character.")
    if has_headings := bool(_HEADING.match(start)):
        reading.note("A line such as 1: names the movie of the rows under it.")
        start, wanted.given = next(_under_headings([(start, 0)]))[0], {"movie": "1"} | wanted.given
    tried = [given] if given else [each for each in _SEPARATORS if each in start] or [","]
    heads = {separator: first_rows(start, separator, is_sheet) for separator in tried}
    separator = max(heads, key=lambda each: _fit(heads[each], each, wanted))
    if not (rows := heads[separator]):
        raise InvalidFile("The file has no table near its top.")
    reading.separator = None if is_sheet else separator
    names, first_line = _find_start(rows, wanted)
    if len(names) > MAX_COLUMNS:
        raise InvalidFile(f"The file has more than {MAX_COLUMNS:,} columns.")

    def chunks(used: Collection[int]) -> Iterator[Chunk]:
        blocks = file.blocks("" if separator == "::" else separator)
        blocks = _under_headings(blocks) if has_headings else blocks
        return chunks_of(blocks, (separator, len(names), first_line, is_sheet), used)

    return Table(names, [cells for line, cells in rows.items() if line >= first_line], chunks)


def first_rows(start: str, separator: str, is_sheet: bool) -> Rows:
    """Those that are not blank."""
    text, delimiter, _ = by_the_rules(start, separator)
    quote = None if delimiter == UNQUOTED else '"'
    reader, rows, line = csv.reader(lines_of(text), delimiter=delimiter, quotechar=quote), Rows(), 1
    for cells in reader:
        if len(rows) < HEAD_ROWS and any(cells := [cell.strip(PADDING) for cell in cells]):
            rows[line] = cells
        line = line + 1 if is_sheet else reader.line_num + 1
    return rows


def find_header(rows: Rows, wanted: Wanted) -> int | None:
    """The line of the first row that names all the columns that are needed."""
    named = (line for line, cells in islice(rows.items(), 60) if wanted.known_names(cells) > 1)
    return next((line for line in named if not wanted.missing(wanted.by_name(rows[line]))), None)


def _fit(rows: Rows, separator: str, wanted: Wanted) -> tuple[int, ...]:
    """How well a separator suits the first rows; more is better.

    Prose holds every word and many spaces, so spaces win only where they make a regular table.
    """
    least = max(2, len(wanted.kind.required))
    wide = {line: cells for line, cells in rows.items() if len(cells) >= least}
    alike = max(Counter(map(len, wide.values())).values(), default=0)
    is_table = 2 * (alike if separator == " " else len(wide)) > len(rows)
    has_header = (is_table or separator != " ") and find_header(wide, wanted) is not None
    numbers = sum(is_number(cells[2 if least > 2 else 0]) for cells in wide.values())
    cut = sum(len(cells) > 1 for cells in rows.values())
    return has_header, is_table and separator != " ", is_table, numbers, alike, cut


def _find_start(rows: Rows, wanted: Wanted) -> tuple[list[str], int]:
    """The names of the columns, and the first line of data."""
    table = {line: cells for line, cells in rows.items() if sum(map(bool, cells)) > 1} or rows
    header = find_header(rows, wanted) or _unusual_header(table, wanted)
    first, reading = header or min(table), wanted.reading
    for line, cells in rows.items():  # titles above the table are passed over, but data must not be
        if line < first and len(cells) == len(rows[first]) and all(cells) and is_number(cells[0]):
            raise InvalidFile(f"{reading.place(line)} looks like data, but the header comes later.")
    if min(rows) < first:
        reading.note(f"{reading.place(first)} starts the table; what is above it is passed over.")
    # In a catalogue, cells past the named ones that only some rows fill are parts of cut titles.
    numbers = [int(n) for n in (*wanted.given.values(), *wanted.skipped) if re.match(r"\d\d?$", n)]
    numbers = [at for at, name in enumerate(rows[first], 1) if name] if header else numbers
    named, data = max(numbers, default=0), [c for line, c in table.items() if line > (header or 0)]
    is_catalogue = wanted.kind is MOVIES and reading.separator == ","
    is_cut = is_catalogue and named and not all(any(cells[named:]) for cells in data)
    if header:
        return rows[header][: named if is_cut else None], header + 1
    widths, roles = Counter(map(len, table.values())), len(wanted.kind.names)
    usual, alike = widths.most_common(1)[0]
    if wanted.kind is MOVIES and re.fullmatch("[01]{19}", "".join(rows[first][5:])):
        return ["movie", "title", "", "", "", "", *GENRES.split()], first
    if not (wanted.given or is_catalogue) and max(widths) > roles + 1 and alike < 0.8 * len(table):
        raise InvalidFile(
            f"The file has no header, and its rows have from {min(widths)} to {max(widths)} cells, "
            "so it is no table. If a row lists one user's movies, give each movie a row of its own."
        )
    reading.header = False
    optional = [width for width in widths if width <= roles and not is_catalogue]
    width = named if is_cut else max([usual, *optional])
    return [f"column {number}" for number in range(1, width + 1)], first


def _unusual_header(table: Rows, wanted: Wanted) -> int | None:
    """A row that is a header by its looks, though it does not name all that is needed."""
    for line, cells in islice(table.items(), 60):
        if wanted.known_names(cells) > 1 and not any(map(is_number, cells)):
            return line
    (first, *others), is_catalogue = table.values(), wanted.kind is MOVIES
    # A data frame numbers its unnamed columns. Only 0,1,2 could just as well be a rating.
    is_numbered = first == list(map(str, range(len(first)))) and (len(first) != 3 or is_catalogue)
    below = Table(first, others, lambda _: iter(()))
    words = [at for at, cell in enumerate(first) if not (is_blank(cell) or are_times([cell]))]
    is_above_values = (below.has_numbers(at) or are_times(below.values(at)) for at in words)
    is_text = not any(map(is_number, first)) and any(is_above_values)
    starts_header = not first[0] or wanted.known_names(first[:1])
    return min(table) if wanted.is_wide or is_numbered or is_text or starts_header else None


def _under_headings(blocks: Blocks) -> Iterator[tuple[str, float]]:
    """Rows that come in groups under a line such as `17:`, each with that as its first cell."""
    heading = ""
    for text, progress in blocks:
        parts = [heading, *_HEADING.split(f"\n{text}")]
        groups, heading = zip(parts[::2], parts[1::2], strict=True), parts[-2]
        text = "".join(re.sub(r"\n(?=\S)", f"\n{name},", rows) for name, rows in groups)
        yield text[1:], progress
