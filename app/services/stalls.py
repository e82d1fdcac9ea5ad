"""Letting go of an export's transaction when its reader has stopped reading."""

import threading
import time
from collections.abc import Generator
from contextlib import suppress

from app.errors import Unavailable

# Small enough that a slow reader is seen to make progress.
PIECE_BYTES = 2**16


def closed_on_stall(
    chunks: Generator[bytes, None, None], seconds: float
) -> Generator[bytes, None, None]:
    """The same bytes. If none is asked for in `seconds`, `chunks` is closed and the rest fail.

    An open transaction keeps the database from reusing its log, and from forgetting erased users.
    """
    lock, ended = threading.Lock(), threading.Event()
    last_read = time.monotonic()

    def watch() -> None:
        while not ended.wait(seconds / 10):
            with lock:
                if time.monotonic() > last_read + seconds:
                    ended.set()
                    with suppress(Unavailable):
                        chunks.close()

    threading.Thread(target=watch, name="stalls", daemon=True).start()
    pieces = (
        chunk[start : start + PIECE_BYTES]
        for chunk in chunks
        for start in range(0, len(chunk), PIECE_BYTES)
    )
    try:
        while True:
            with lock:
                if ended.is_set():
                    raise Unavailable(f"The export was stopped: nothing read it for {seconds:g} s.")
                piece, last_read = next(pieces, None), time.monotonic()
            if piece is None:
                return
            yield piece
    finally:
        with lock:
            ended.set()
            chunks.close()
