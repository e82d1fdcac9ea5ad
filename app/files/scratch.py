"""Temporary folders for users' files, which must not outlast a process that is killed."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from filelock import FileLock

from app.errors import Unavailable

_PREFIX = "matinee-scratch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """An empty, private folder. A lock beside it shows that its process is alive.

    Once the lock is let go, another process's sweep may be the one that removes the folder.
    """
    sweep()
    try:
        with (
            TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as holder,
            FileLock(Path(holder, "lock"), thread_local=False),
        ):
            folder = Path(holder, "files")
            folder.mkdir()  # only now, so that a folder is never swept before it is locked
            yield folder
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise Unavailable(
            f"The temporary folder {gettempdir()} is full."
            " Make room there, or name another with TMPDIR."
        ) from error


def sweep() -> None:
    """Remove the scratch folders that dead processes have left on this machine."""
    with suppress(OSError):
        for folder in Path(gettempdir()).glob(f"{_PREFIX}*/files"):
            if not folder.parent.is_symlink():
                with suppress(OSError):
                    with FileLock(folder.parent / "lock", blocking=False):
                        shutil.rmtree(folder)
                    shutil.rmtree(folder.parent)
