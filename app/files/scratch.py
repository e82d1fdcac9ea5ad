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
    """An empty, private folder. A lock beside it shows that its process is alive."""
    sweep()
    with (
        full_folder_explained(),
        TemporaryDirectory(prefix=_PREFIX) as holder,
        FileLock(Path(holder, "lock"), thread_local=False),
    ):
        folder = Path(holder, "files")
        folder.mkdir()  # only now, so that a folder is never swept before it is locked
        yield folder


def sweep() -> None:
    """Remove the scratch folders that dead processes have left on this machine."""
    with suppress(OSError):
        for folder in Path(gettempdir()).glob(f"{_PREFIX}*/files"):
            if not folder.parent.is_symlink():
                with suppress(OSError):
                    with FileLock(folder.parent / "lock", blocking=False):
                        shutil.rmtree(folder)
                    shutil.rmtree(folder.parent)


@contextmanager
def full_folder_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise Unavailable(
            f"The temporary folder {gettempdir()} is full."
            " Make room there, or name another with TMPDIR."
        ) from error
