"""Model files: immutable `.npz` archives in a folder or an object store."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import BadZipFile

import fsspec
import numpy as np
from fsspec.implementations.local import LocalFileSystem
from numpy.typing import NDArray

from app.errors import DamagedModel, InvalidRequest, Unavailable, WrongModelStore
from app.storage.shared_arrays import shared_arrays

_DOWNLOAD_BYTES = 32 << 20  # in each request


class ModelFiles:
    def __init__(self, location: str, store_id: str) -> None:
        try:
            self._system, self._folder = fsspec.url_to_fs(location, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InvalidRequest(
                f"Cannot use the model store ({error}). It must be a folder or an s3:// URL,"
                " and S3 needs the extra `s3`: pip install '.[s3]'"
            ) from error
        self.is_local = isinstance(self._system, LocalFileSystem)
        self.location: str = (
            self._folder if self.is_local else self._system.unstrip_protocol(self._folder)
        )
        self._prefix = f"model-{store_id}-"

    def name(self, model_id: int, lease: str) -> str:
        """Each attempt has its own file, so that a worker which lost its job overwrites nothing."""
        return f"{self._prefix}{model_id:06}-{lease}.npz"

    def write(self, name: str, arrays: Mapping[str, Any], metadata: dict[str, Any]) -> str:
        """Save a model whole or not at all. Returns its checksum."""
        described = text_array([json.dumps(metadata)])
        path, partial = self._path(name), self._path(f"{name}.partial")
        with self._reaching():
            if self.is_local:
                Path(self._folder).mkdir(mode=0o700, parents=True, exist_ok=True)
                Path(partial).touch(0o600)  # it holds every user's history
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
        """The arrays of a file whose checksum holds. Other processes share their memory."""
        with self._reaching(name), self._on_disk(name) as file:
            if _checksum(file) != checksum:
                raise DamagedModel(f"The model file {name} does not match its checksum.")
            file.seek(0)
            try:
                yield shared_arrays(file, checksum)
            except (BadZipFile, EOFError, LookupError, TypeError, ValueError) as error:
                raise DamagedModel(f"The model file {name} cannot be read: {error!r}.") from error

    def listing(self) -> dict[str, object]:
        """This store's files, finished or not, each with a value that changes when it does."""
        with self._reaching():
            try:
                entries = self._system.ls(self._folder, detail=True)
            except FileNotFoundError:
                entries = []
                bucket = self._folder.partition("/")[0]
                if not self.is_local and not self._system.exists(bucket):
                    raise WrongModelStore(
                        f"The model store {self.location} has no bucket: {bucket} does not exist."
                        " Check MATINEE_MODEL_STORE."
                    ) from None
        return {
            name: (entry["size"], entry.get("mtime"), entry.get("ETag"))
            for entry in entries
            if (name := entry["name"].rpartition("/")[2]).startswith(self._prefix)
        }

    def remove(self, name: str) -> None:
        with self._reaching():
            if self._system.exists(self._path(name)):
                self._system.rm_file(self._path(name))

    def _path(self, name: str) -> str:
        return f"{self._folder}/{name}"

    @contextmanager
    def _on_disk(self, name: str) -> Iterator[IO[bytes]]:
        """A remote file is fetched once, since both its checksum and its arrays read all of it."""
        if self.is_local:
            with Path(self._path(name)).open("rb") as file:
                yield file
            return
        with TemporaryFile() as copy:
            with self._system.open(self._path(name), cache_type="none") as remote:
                shutil.copyfileobj(remote, copy, _DOWNLOAD_BYTES)
            copy.seek(0)
            yield copy

    def _flush(self, path: str) -> None:
        if self.is_local and os.name == "posix":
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
                raise DamagedModel(
                    f"The model file {name} is missing from {self.location}. Either it is lost, or"
                    " the worker that wrote it has another MATINEE_MODEL_STORE."
                ) from error
            raise Unavailable(f"The model store is unavailable: {error}") from error


def text_array(lines: Iterable[str]) -> NDArray[np.uint8]:
    """Lines as UTF-8 bytes. In an array of strings, one long id would widen every other."""
    return np.frombuffer("\n".join(lines).encode(), np.uint8)


def metadata_of(arrays: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
    metadata: dict[str, Any] = json.loads(arrays["metadata"].tobytes())
    return metadata


def _checksum(file: Any) -> str:
    return hashlib.file_digest(file, "sha256").hexdigest()
