"""An xlsx workbook: choosing its sheet, whose cells are then read like those of a text file."""

import errno
import re
import subprocess
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from zipfile import ZipFile

import orjson

from app.errors import InvalidFile, TooLarge
from app.files import sheets
from app.files.archives import choose_part, unpacking
from app.files.columns import Wanted
from app.files.guards import PADDING
from app.files.layout import Row, find_header, find_layout, head_of
from app.files.reading import Reading, quoted, shortened
from app.files.table import CHUNK_ROWS, Chunk, Chunks, chunk_of_rows, record_columns

MAX_WORKBOOK_BYTES = 2**29  # unpacked
MAX_SECONDS = 300
_SAVE_AS_CSV = "Save the sheet as CSV, which has no such limit."


def read_workbook(path: Path, folder: Path, part: str, wanted: Wanted, reading: Reading) -> Chunks:
    """`folder` is an empty one that lasts as long as the rows are read."""
    _save_sheets(path, folder)
    files, heads = {}, {}
    for file in sorted(folder.iterdir(), key=lambda file: int(file.name)):
        with file.open("rb") as lines:
            name, visible = orjson.loads(next(lines))
            if (visible or name == part) and (head := head_of(map(_row, lines))):
                files[name], heads[name] = file, head
    fitting = [name for name, head in heads.items() if not part and find_header(head, wanted)]
    name = choose_part(fitting or list(heads), part, (), "workbook")
    if len(heads) > 1:
        reading.note(f"The sheet {quoted(name)} is read; --part chooses another.")
    layout = find_layout(heads[name], wanted, reading)
    reading.header = layout.header
    record_columns(reading, wanted, layout.names, layout.positions)

    def chunks() -> Iterator[Chunk]:
        start, size = layout.first_line + layout.header, files[name].stat().st_size
        with files[name].open("rb") as lines:
            rows = (row for row in map(_row, islice(lines, 1, None)) if row.line >= start)
            while some := list(islice(rows, CHUNK_ROWS)):
                yield chunk_of_rows(some, layout, lines.tell() / size)

    return chunks


def _row(line: bytes) -> Row:
    number, cells = orjson.loads(line)
    return Row(number, [cell.strip(PADDING) for cell in cells])


def _save_sheets(path: Path, folder: Path) -> None:
    with unpacking(), ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > MAX_WORKBOOK_BYTES:
        raise TooLarge(
            f"The workbook unpacks to over {MAX_WORKBOOK_BYTES >> 20} MiB. {_SAVE_AS_CSV}"
        )
    command = [sys.executable, "-P", sheets.__file__, str(path), str(folder)]
    try:
        ended = subprocess.run(command, capture_output=True, timeout=MAX_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise TooLarge(
            f"The workbook takes over {MAX_SECONDS} s to open. {_SAVE_AS_CSV}"
        ) from error
    if re.search(b"memory allocation|MemoryError|Cell limit", ended.stderr):
        raise TooLarge(
            f"A sheet needs more than {sheets.MAX_MEMORY >> 30} GiB of memory, from its first cell "
            f"to its last. {_SAVE_AS_CSV}"
        )
    if b"OSError: [Errno %d]" % errno.ENOSPC in ended.stderr:
        raise OSError(errno.ENOSPC, "There is no room for the workbook's sheets")
    if ended.returncode:
        last_line = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InvalidFile(f"The workbook is damaged: {shortened(last_line.split(': ', 1)[-1])}")
