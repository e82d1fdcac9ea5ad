"""Text files, in blocks of whole lines."""

import codecs
import re
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import NamedTuple, TextIO

import chardet

from app.errors import InvalidFile, TooLarge
from app.files.reading import quoted

BLOCK = 2**21
MAX_LINE = 2**20

# With more candidates, Western text is often taken for something else.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "cp1251", "cp932"]
_SAMPLE_BYTES = 2**24
_START = 2**17 - 1  # the most that the `csv` module takes in one cell

# No value may hold a NUL, so a byte that does not fit is refused with its line, where it matters.
codecs.register_error("nul", lambda error: ("\0", getattr(error, "end", 0)))


class TextFile(NamedTuple):
    path: Path
    encoding: str

    def open(self) -> TextIO:
        codec = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        return self.path.open(encoding=codec, errors="nul", newline="")

    def start(self) -> str:
        """The first lines, from which the layout is told."""
        with self.open() as file:
            lines = lines_of(file.read(_START))
        return "".join(lines[: min(1_000, len(lines) - (sum(map(len, lines)) == _START)) or 1])

    def blocks(self, separator: str = "") -> Iterator[tuple[str, float]]:
        """Each with the share of the file read. Given a separator, none ends in a quoted cell."""
        with self.open() as file:
            while text := (line := file.read(BLOCK) + _rest_of_line(file)):
                rest = StringIO(newline="")
                while separator and rest.tell() < MAX_LINE and _ends_in_quotes(line, separator):
                    line = f'"x{more}' if rest.write(more := _rest_of_line(file)) else ""
                yield text + rest.getvalue(), file.buffer.tell() / self.path.stat().st_size


def encoding_of(path: Path, given: str) -> str:
    if not given:
        with path.open("rb") as file:
            start = file.read(_SAMPLE_BYTES + 1)
        found = chardet.detect(start, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)
        given = found["encoding"] or "ascii"
    try:
        with TextFile(path, given).open() as text:
            text.read(1)
    except (LookupError, ValueError) as error:
        raise InvalidFile(
            f"The file cannot be read as {quoted(given)}; see `--encoding`."
        ) from error
    return re.sub("ascii|utf-8-sig", "utf-8", codecs.lookup(given).name)


def lines_of(text: str) -> list[str]:
    """Split at CR and LF only; `str.splitlines` also splits at characters that an id may hold."""
    return list(StringIO(text, newline=""))


def _rest_of_line(file: TextIO) -> str:
    if len(line := file.readline(MAX_LINE)) == MAX_LINE:
        raise TooLarge(f"The file has a line of more than {MAX_LINE:,} characters.")
    return line


def _ends_in_quotes(text: str, separator: str) -> bool:
    """Whether the last quote that is not doubled is the first character of a cell."""
    before, quote, _ = text.replace('""', "").rpartition('"') if '"' in text else ("", "", "")
    return bool(quote) and before.rstrip(" ".strip(separator))[-1:] in f"{separator}\r\n"
