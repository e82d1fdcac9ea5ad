"""Text files: their encoding, and their lines."""

import codecs
import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO, TextIOWrapper
from pathlib import Path

from app.errors import InvalidFile, TooLarge
from app.files.reading import Reading, quoted

BLOCK = 2**21
MAX_LINE = 2**20

# In order of preference: the library's own first choice garbles some short UTF-8 files. With
# more candidates, Western text is often taken for something else.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_UTF_8_ACCENT = rb"\xc3[\x80-\xbf]"  # as Windows-1252, the Ã© that nobody writes
UNDECODED = "[\ud800-\udfff]"  # what a byte that does not fit the encoding is read as


def find_encoding(path: Path, given: str, reading: Reading) -> str:
    if given:
        try:
            "".encode(given)
        except (LookupError, ValueError) as error:
            raise InvalidFile(f"--encoding {quoted(given)} is not a known encoding.") from error
        return codecs.lookup(given).name
    if not (sample := _telling_sample(path)):
        return "utf-8"
    from charset_normalizer import from_bytes  # slow to import, and most files are ASCII

    fits = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    names = {name for fit in fits for name in fit.could_be_from_charset}
    encoding = next((name for name in _ENCODINGS if name in names), "utf_8")
    if encoding == "cp1252":
        if re.search(_UTF_8_ACCENT, sample):
            raise InvalidFile(
                "The text is partly UTF-8 and partly not. Give --encoding utf-8 to have the other "
                "lines named, or --encoding cp1252 to read it all as that."
            )
        reading.note("The text is read as Windows-1252; if it looks wrong, give --encoding.")
    return codecs.lookup(encoding).name


def _telling_sample(path: Path) -> bytes:
    """The first lines that are not plain ASCII, however late in the file they come."""
    with path.open("rb") as file:
        while block := file.read(2**16) + file.readline(MAX_LINE):
            if not block.isascii():
                return block + file.read(len(block) % 2 if b"\0" in block else 0)  # whole UTF-16
    return b""


class Lines:
    """A text file, read by line or by block. The reader of a block adds its lines to `number`."""

    def __init__(self, file: TextIOWrapper) -> None:
        self.number = 1  # of the next line
        self._file = file
        self._pending: deque[str] = deque()

    def next(self) -> str:
        """A line with its end, or nothing at the end of the file."""
        line = self._pending.popleft() if self._pending else self._rest_of_line()
        self.number += bool(line)
        return line

    def put_back(self, lines: list[str]) -> None:
        self._pending.extendleft(reversed(lines))
        self.number -= len(lines)

    def block(self, whole_quotes: bool = False) -> str:
        """Many whole lines; if asked, and within reason, up to where no quote is open."""
        parts = ["".join(self._pending) + self._file.read(BLOCK) + self._rest_of_line()]
        self._pending.clear()
        quotes = parts[0].count('"') if whole_quotes and '"' in parts[0] else 0
        while quotes % 2 and len(parts) < 100:
            parts.append(self._rest_of_line())
            quotes += parts[-1].count('"')
        return "".join(parts)

    def share_read(self) -> float:
        descriptor = self._file.fileno()
        return os.lseek(descriptor, 0, os.SEEK_CUR) / os.fstat(descriptor).st_size

    def _rest_of_line(self) -> str:
        line = self._file.readline(MAX_LINE)
        if len(line) == MAX_LINE:
            raise TooLarge(f"The file has a line of more than {MAX_LINE:,} characters.")
        return line


@contextmanager
def open_lines(path: Path, encoding: str) -> Iterator[Lines]:
    with open_text(path, encoding) as file:
        yield Lines(file)


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIOWrapper]:
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    try:
        with path.open(encoding=codec, errors="surrogateescape", newline="") as file:
            yield file
    except UnicodeError as error:
        raise InvalidFile(
            f"The file is not whole {encoding} text ({error}); if it is another, give --encoding."
        ) from error


def split_lines(block: str) -> list[str]:
    """At CR and LF only; `str.splitlines` also splits at characters that an id may hold."""
    return list(StringIO(block, newline=""))


def undecoded_cause(encoding: str | None) -> str:
    return f"is not {encoding} text; name the file's encoding with --encoding"
