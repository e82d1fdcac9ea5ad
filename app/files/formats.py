"""Telling a file's format from its content, and reading it as a table."""

import errno
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from app.errors import InvalidFile, TooLarge
from app.files.columns import Wanted
from app.files.json_rows import STARTS_JSON, read_json
from app.files.layout import find_header, first_rows, read_delimited
from app.files.reading import quoted, shortened
from app.files.scratch import scratch_folder
from app.files.sources import choose_part, gzip_blocks, saved, zip_blocks, zip_sizes
from app.files.table import Table
from app.files.text import TextFile, encoding_of

_WORKBOOK_BYTES, _WORKBOOK_MEMORY, _WORKBOOK_SECONDS = 2**29, 2**31, 300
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


def read_table(path: Path, wanted: Wanted, stack: ExitStack) -> Table:
    """What is unpacked lasts as long as `stack`."""
    options, part, reading = wanted.options, wanted.options.part, wanted.reading
    if _start(path).startswith(_ZIP) and "xl/workbook.xml" not in zip_sizes(path):
        content, part = zip_blocks(path, wanted.kind.file_names, part, reading), ""
        path = stack.enter_context(saved(content, "The file"))
    if _start(path).startswith(b"\x1f\x8b"):
        path = stack.enter_context(saved(gzip_blocks(path), "Unpacked, the file"))
    if re.match(rb"PAR1[\x00-\x19]", _start(path)):
        from app.files.parquet import read_parquet  # slow to import

        reading.format = "parquet"
        return read_parquet(path)
    if _start(path).startswith(_ZIP):
        if "xl/workbook.xml" not in zip_sizes(path):
            raise InvalidFile(f"The archive holds another archive. {_UNPACK}.")
        reading.format = "xlsx"
        return _read_workbook(path, stack.enter_context(scratch_folder()), part, wanted)
    file = TextFile(path, encoding_of(path, options.encoding))
    reading.encoding = file.encoding
    if not (options.encoding or file.encoding.startswith("utf")):
        reading.note(f"The text is read as {file.encoding}; if it looks wrong, use `--encoding`.")
    if re.search(STARTS_JSON, file.start()[: 2**12]):
        reading.format = "jsonl"
        return read_json(file, wanted)
    if not any(text.strip() for text, _ in file.blocks()):  # as JSON Lines with no rows is
        reading.note("The file is empty.")
        return Table([], [], lambda _: iter(()))
    return read_delimited(file, options.separator, wanted)


def _read_workbook(path: Path, folder: Path, part: str, wanted: Wanted) -> Table:
    """Its sheets are saved as CSV, in a folder that lasts as long as the rows are read."""
    sheets = {s: TextFile(folder / str(n), "utf-8") for n, s in enumerate(_saved(path, folder))}
    files = {name[1:]: f for name, f in sheets.items() if name[0] == "+" or name[1:] == part}
    heads = {name: rows for name, f in files.items() if (rows := first_rows(f.start(), ",", True))}
    fitting = [name for name, rows in heads.items() if not part and find_header(rows, wanted)]
    name = choose_part(fitting or list(heads), part, (), "workbook")
    if len(heads) > 1:
        wanted.reading.note(f"The sheet {quoted(name)} is read; `--part` chooses another.")
    return read_delimited(files[name], ",", wanted)


def _saved(path: Path, folder: Path) -> list[str]:
    advice = "Save the sheet as CSV, which has no such limit."
    if sum(zip_sizes(path).values()) > _WORKBOOK_BYTES:
        raise TooLarge(f"The workbook unpacks to over {_WORKBOOK_BYTES >> 20} MiB. {advice}")
    program = [sys.executable, "-P", Path(__file__).with_name("sheets.py")]
    command = list(map(str, [*program, path, folder, _WORKBOOK_MEMORY]))
    try:
        ended = subprocess.run(command, capture_output=True, timeout=_WORKBOOK_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise TooLarge(f"The workbook takes over {error.timeout:.0f} s to open. {advice}") from None
    if re.search(b"memory allocation|MemoryError|Cell limit", ended.stderr):
        raise TooLarge(f"A sheet needs over {_WORKBOOK_MEMORY >> 30} GiB of memory. {advice}")
    if b"OSError: [Errno %d]" % errno.ENOSPC in ended.stderr:
        raise OSError(errno.ENOSPC, "There is no room for the workbook's sheets")
    if ended.returncode:
        last_line = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InvalidFile(f"The workbook is damaged: {shortened(last_line.split(': ', 1)[-1])}")
    return ended.stdout.decode().split("\0")[:-1]


def _start(path: Path) -> bytes:
    """The first bytes of a file, unless they show a format that is not read."""
    with path.open("rb") as file:
        start = file.read(512)
    for signature, what in _OTHER_FORMATS.items():
        if re.match(signature, start, re.DOTALL):
            raise InvalidFile(f"The file is {what}.")
    return start
