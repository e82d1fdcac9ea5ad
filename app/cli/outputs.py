"""The files that commands write."""

from collections.abc import Iterable
from pathlib import Path

from app.errors import InvalidRequest


def check_destination(path: Path) -> None:
    real = path.resolve()
    if real.suffix in (".db", ".db-wal", ".db-shm", ".npz"):
        raise InvalidRequest(f"{real.name} is named like a part of a store. Choose another name.")
    if not real.parent.is_dir():
        raise InvalidRequest(f"Cannot write {path}: there is no folder {path.parent}.")


def write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    """An export that fails leaves neither half a file nor a gap where the last one was."""
    check_destination(path)
    if path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as file:
            return file.writelines(chunks)
    path = path.resolve()
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines(chunks)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
