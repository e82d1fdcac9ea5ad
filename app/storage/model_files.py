"""Model files: immutable `.npz` archives in a folder or an object store."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import fsspec
import numpy as np
from fsspec.implementations.local import LocalFileSystem
from numpy.typing import NDArray

from app.errors import DamagedModel, InvalidRequest, Unavailable


class ModelFiles:
    def __init__(self, location: str, store_id: str) -> None:
        try:
            self._system, self._folder = fsspec.url_to_fs(location, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InvalidRequest(
                f"Cannot use the model store ({error}). It must be a folder or an s3:// URL,"
                " and S3 needs the extra `s3`: pip install '.[s3]'"
            ) from error
        self._is_local = isinstance(self._system, LocalFileSystem)
        self._prefix = f"model-{store_id}-"

    def name(self, model_id: int, lease: str) -> str:
        """Each attempt has its own file, so that a worker which lost its job overwrites nothing."""
        return f"{self._prefix}{model_id:06}-{lease}.npz"

    def write(self, name: str, arrays: Mapping[str, Any], metadata: dict[str, Any]) -> str:
        """Save a model whole or not at all. Returns its checksum."""
        described = text_array([json.dumps(metadata)])
        path, partial = self._path(name), self._path(f"{name}.partial")
        with self._reaching():
            if self._is_local:
                Path(self._folder).mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                with self._system.open(partial, "wb") as file:
                    np.savez(file, metadata=described, **arrays)
                self._flush(partial)
                self._system.mv(partial, path)
                self._flush(self._folder)
            finally:
                if self._system.exists(partial):
                    self._system.rm_file(partial)
            with self._system.open(path) as file:
                return _checksum(file)

    @contextmanager
    def open(self, name: str, checksum: str) -> Iterator[Mapping[str, NDArray[Any]]]:
        """The arrays of a file whose checksum holds. Each is read when it is asked for."""
        with self._reaching(name), self._system.open(self._path(name)) as file:
            if _checksum(file) != checksum:
                raise DamagedModel(f"The model file {name} does not match its checksum.")
            file.seek(0)
            with np.load(file) as arrays:
                yield arrays

    def verify(self, name: str, checksum: str) -> None:
        with self.open(name, checksum):
            pass

    def fingerprint(self, name: str) -> object:
        """A value that changes when the file does, at much less cost than its checksum."""
        with self._reaching(name):
            details = self._system.info(self._path(name))
        return name, details["size"], details.get("mtime"), details.get("ETag")

    def names(self) -> list[str]:
        """The files of this store, finished or not."""
        with self._reaching():
            exists = self._system.exists(self._folder)
            paths = self._system.ls(self._folder, detail=False) if exists else []
        names = (path.rpartition("/")[2] for path in paths)
        return [name for name in names if name.startswith(self._prefix)]

    def remove(self, name: str) -> None:
        with self._reaching():
            if self._system.exists(self._path(name)):
                self._system.rm_file(self._path(name))

    def _path(self, name: str) -> str:
        return f"{self._folder}/{name}"

    def _flush(self, path: str) -> None:
        if self._is_local and os.name == "posix":
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    @contextmanager
    def _reaching(self, name: str | None = None) -> Iterator[None]:
        """Tell a file that is gone from a store that is out of reach for now."""
        try:
            yield
        except (DamagedModel, Unavailable, MemoryError):
            raise
        except Exception as error:  # each of fsspec's back ends has errors of its own
            if name and isinstance(error, FileNotFoundError):
                raise DamagedModel(f"The model file {name} is missing.") from error
            raise Unavailable(f"The model store is unavailable: {error}") from error


def text_array(lines: Iterable[str]) -> NDArray[np.uint8]:
    """Lines as UTF-8 bytes. In an array of strings, one long id would widen every other."""
    return np.frombuffer("\n".join(lines).encode(), np.uint8)


def metadata_of(arrays: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
    metadata: dict[str, Any] = json.loads(arrays["metadata"].tobytes())
    return metadata


def _checksum(file: Any) -> str:
    return hashlib.file_digest(file, "sha256").hexdigest()
