"""A path, standard input or a URL as a local file. For the command line only."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from app.errors import InvalidFile
from app.files.options import check_size
from app.files.scratch import scratch_folder


@contextmanager
def open_source(source: str) -> Iterator[Path]:
    """A file that can be read more than once, and that lasts as long as the context."""
    if source == "-":
        copy = saved(blocks_of(sys.stdin.buffer), "Standard input")
    elif source.lower().startswith(("http://", "https://")):
        copy = saved(_download(source), "The download")
    else:
        path = Path(source).expanduser()
        try:
            file = path.open("rb")
        except OSError as error:
            raise InvalidFile(f"Cannot read {source}: {error.strerror}.") from error
        with file:
            if path.is_file():
                yield path
            else:  # a pipe, as in <(zcat ratings.gz)
                with saved(blocks_of(file), source) as path:
                    yield path
        return
    with copy as path:
        yield path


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


def blocks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, 2**20), b"")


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
