"""A path, standard input, a URL, or the content of an archive, as a local file."""

import gzip
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile

from app.errors import InvalidFile
from app.files.options import check_size
from app.files.reading import Reading, listed, quoted, shortened
from app.files.scratch import scratch_folder

# A compression method or an encryption that Python lacks is a RuntimeError.
_DAMAGE = (BadZipFile, EOFError, OSError, RuntimeError, ValueError, LZMAError, zlib.error)
_NOT_DATA = r"(?i)(.*/)?(__MACOSX/.*|\.[^/]*|(readme|licen[cs]e|checksums)[^/]*|)"


def open_source(source: str) -> AbstractContextManager[Path]:
    """A file that can be read more than once. For the command line only."""
    if source.lower().startswith(("http://", "https://")):
        return saved(_download(source), "The download")
    if source == "-":
        return saved(iter(partial(sys.stdin.buffer.read, 2**20), b""), "Standard input")
    try:
        file = (path := Path(source).expanduser()).open("rb")
    except OSError as error:
        raise InvalidFile(f"Cannot read {source}: {error.strerror}.") from error
    if not path.is_file():  # a pipe, as in <(zcat ratings.gz)
        return saved(_blocks_of(file), source)
    file.close()
    return nullcontext(path)


@contextmanager
def saved(blocks: Iterable[bytes], what: str) -> Iterator[Path]:
    """A temporary file of the blocks, refused as soon as they pass the size limit."""
    with scratch_folder() as folder:
        path = folder / "file"
        with path.open("wb") as file:
            for block in blocks:
                check_size(file.tell() + len(block), what)
                file.write(block)
        yield path


def gzip_blocks(path: Path) -> Iterator[bytes]:
    with _unpacking(), gzip.open(path) as file:
        yield from _blocks_of(file)


def zip_sizes(path: Path) -> dict[str, int]:
    with _unpacking(), ZipFile(path) as archive:
        return {member.filename: member.file_size for member in archive.infolist()}


def zip_blocks(path: Path, usual: Sequence[str], part: str, reading: Reading) -> Iterator[bytes]:
    sizes = {name: n for name, n in zip_sizes(path).items() if not re.fullmatch(_NOT_DATA, name)}
    name = choose_part(list(sizes), part, usual, "zip")
    reading.note(f"{quoted(name)} is read from the zip.")
    check_size(sizes[name], f"Unpacked, {quoted(name)}")
    with _unpacking(), ZipFile(path) as archive:
        if archive.getinfo(name).flag_bits & 1:
            raise InvalidFile("The zip has a password. Unpack it, and import the file inside.")
        yield from _blocks_of(archive.open(name))


def choose_part(names: list[str], part: str, usual: Sequence[str], whole: str) -> str:
    """The one that was asked for, the only one, or the only one with a usual name."""
    for pattern in [re.escape(part)] if part else [*usual, "(?s).*"]:
        fits = [name for name in names if re.fullmatch(pattern, PurePosixPath(name).name, re.I)]
        if part in names or len(fits) == 1:
            return part if part in names else fits[0]
        if fits:
            break
    choice = f"{listed(names)}. Choose one of them with `--part`" if names else "no data"
    raise InvalidFile(f"The {whole} holds {choice}.")


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InvalidFile(f"The archive is damaged or cut short: {shortened(error)}") from error


def _blocks_of(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, 2**20), b"")


def _download(url: str) -> Iterator[bytes]:
    import httpx  # slow to import, and seldom needed

    # The messages leave the URL out, since it may hold a password or a signature.
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=60) as response:
            if not response.is_success:
                status = f"{response.status_code} {response.reason_phrase}"
                raise InvalidFile(f"The download failed: the server answered {status}.")
            check_size(int(response.headers.get("content-length", 0)), "The download")
            yield from response.iter_bytes()
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise InvalidFile(f"The download failed: {error}") from error
