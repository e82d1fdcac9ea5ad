"""Memory that the processes of one account share by name. It needs Linux.

A block is a sealed `memfd`: it is on no disk, nothing can change it once it is filled, and the
kernel frees it when its last holder lets go or dies. Another process reaches it through a holder's
`/proc/PID/fd/N`, and a small register in `/dev/shm` lists those addresses.
"""

import fcntl
import mmap
import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

_PREFIX = "matinee-model-"


def shared_block(name: str, fill: Callable[[IO[bytes]], object]) -> mmap.mmap:
    """Map the block of this name. Whoever comes first calls `fill`, while the others wait.

    The mapping is copy-on-write, since Numba would compile each kernel again for read-only arrays.
    """
    with ExitStack() as on_failure:
        block = on_failure.enter_context(_find_or_create(_PREFIX + name))
        with _locked(block):
            if not fcntl.fcntl(block, fcntl.F_GET_SEALS):
                block.truncate(0)  # of what a process that failed halfway had written
                with os.fdopen(block.fileno(), "wb", closefd=False) as writer:
                    fill(writer)
                seals = fcntl.F_SEAL_WRITE | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SHRINK
                fcntl.fcntl(block, fcntl.F_ADD_SEALS, seals)
        mapping = mmap.mmap(block.fileno(), 0, access=mmap.ACCESS_COPY)
        weakref.finalize(mapping, on_failure.pop_all().close)
    return mapping


def _find_or_create(name: str) -> IO[bytes]:
    """A process that cannot use the register has a block of its own."""
    with suppress(OSError), _open_register() as register, _locked(register):
        addresses = [address for address in register.read().split() if _name_at(address)]
        found = (_open_if_named(address, name) for address in addresses)
        block = next(filter(None, found), None) or _create(name)
        own = f"/proc/{os.getpid()}/fd/{block.fileno()}"
        register.seek(0)
        register.write("\n".join({*addresses, own}))
        register.truncate()  # which also flushes it, while it is locked
        return block
    return _create(name)


def _create(name: str) -> IO[bytes]:
    return os.fdopen(os.memfd_create(name, os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING), "r+b", 0)


def _open_register() -> IO[str]:
    path = f"/dev/shm/matinee-models-{os.getuid()}"
    register = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "r+")
    if os.fstat(register.fileno()).st_uid != os.getuid():
        register.close()
        raise PermissionError(path)
    return register


def _name_at(address: str) -> str | None:
    """The name of the block at this address, if one is still there."""
    with suppress(OSError):
        target = str(Path(address).readlink())
        if target.startswith(f"/memfd:{_PREFIX}") and Path(address).stat().st_uid == os.getuid():
            return target.removeprefix("/memfd:").removesuffix(" (deleted)")
    return None


def _open_if_named(address: str, name: str) -> IO[bytes] | None:
    """The holder may reuse the number at any moment, so the file is pinned before it is checked."""
    with suppress(OSError), ExitStack() as cleanup:
        pinned = os.open(address, os.O_PATH)
        cleanup.callback(os.close, pinned)
        if _name_at(f"/proc/self/fd/{pinned}") == name:
            return Path(f"/proc/self/fd/{pinned}").open("r+b", 0)
    return None


@contextmanager
def _locked(file: IO[str] | IO[bytes]) -> Iterator[None]:
    fcntl.flock(file, fcntl.LOCK_EX)
    try:
        yield
    finally:
        fcntl.flock(file, fcntl.LOCK_UN)
