"""Telling a file's format from its content, and opening it with the right reader."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from app.errors import InvalidFile
from app.files.archives import gzip_blocks, zip_blocks, zip_names
from app.files.columns import Kind, Wanted
from app.files.delimited import read_delimited
from app.files.options import ReadOptions
from app.files.reading import Reading
from app.files.scratch import scratch_folder
from app.files.sources import saved
from app.files.table import Chunks
from app.files.text import find_encoding, open_text

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_UNPACK = "Unpack it, and import the file inside"
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an xls workbook, or has a password. Save it as xlsx or CSV",
    rb"PK.{28}mimetype": "an OpenDocument file. Save it as xlsx or CSV",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": f"packed with bzip2, xz or zstd. {_UNPACK}",
    rb"7z\xbc\xaf|Rar!\x1a": f"a 7z or rar archive. {_UNPACK}",
    rb".{257}ustar[\0 ]": f"a tar archive. {_UNPACK}",
    rb"SQLite format 3\0": "a SQLite database. Export its table as CSV",
    rb"%PDF-": "a PDF, not a table",
    rb"(?i)\s*<(!doctype|html|\?xml)": "a web page or XML, not a table",
    rb"--\S+\r\n(?i:content-disposition)": "a form upload. Send the file itself as the body",
}


@contextmanager
def open_table(path: Path, kind: Kind, options: ReadOptions) -> Iterator[tuple[Chunks, Reading]]:
    """The rows of a file, and how it is understood, which reading the rows adds to."""
    wanted, reading, part = Wanted(kind, options.columns), Reading(), options.part
    with ExitStack() as stack:
        if _start(path).startswith(_ZIP) and not _is_workbook(path):
            _refuse_other_formats(path)
            path = stack.enter_context(saved(zip_blocks(path, kind, part, reading), "The file"))
            part = ""
        if _start(path).startswith(b"\x1f\x8b"):
            path = stack.enter_context(saved(gzip_blocks(path), "Unpacked, the file"))
        _refuse_other_formats(path)
        # A format's library is imported only for a file that needs it.
        if re.match(rb"PAR1[\x00-\x19]", _start(path)):
            from app.files.parquet import read_parquet

            reading.format = "parquet"
            yield read_parquet(path, wanted, reading), reading
        elif _start(path).startswith(_ZIP):
            from app.files.workbook import read_workbook

            if not _is_workbook(path):
                raise InvalidFile(f"The archive holds another archive. {_UNPACK}.")
            reading.format = "xlsx"
            folder = stack.enter_context(scratch_folder())
            yield read_workbook(path, folder, part, wanted, reading), reading
        else:
            yield _read_text(path, options.encoding, wanted, reading), reading


def _read_text(path: Path, encoding: str, wanted: Wanted, reading: Reading) -> Chunks:
    reading.encoding = encoding = find_encoding(path, encoding, reading)
    with open_text(path, encoding) as file:
        start = file.read(2**12)
    if not start.strip() and len(start) < 2**12:  # as JSON Lines with no rows is
        reading.note("The file is empty.")
        return lambda: iter(())
    if re.match(r'\s*\[\s*([\[\]{"]|(null|true|false|[\d.-]+)\s*,)', start):
        raise InvalidFile(
            "The file is one JSON array. Write an object on each line instead, as jq -c '.[]' does."
        )
    if re.search(r'\A\s*\{\s*["}]|^\{ ?"[^"\n]+" ?:', start, re.MULTILINE):
        from app.files.json_lines import read_json_lines

        reading.format = "jsonl"
        return read_json_lines(path, encoding, wanted, reading)
    return read_delimited(path, encoding, wanted, reading)


def _start(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(512)
    except OSError as error:
        raise InvalidFile(f"Cannot read {path}: {error.strerror}.") from error


def _is_workbook(path: Path) -> bool:
    return "xl/workbook.xml" in zip_names(path)


def _refuse_other_formats(path: Path) -> None:
    start = _start(path)
    for signature, what in _OTHER_FORMATS.items():
        if re.match(signature, start, re.DOTALL):
            raise InvalidFile(f"The file is {what}.")
