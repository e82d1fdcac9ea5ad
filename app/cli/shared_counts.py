"""The temporary folder through which several API processes add up their metrics."""

import os
import secrets
import time
from pathlib import Path

CHECK_SECONDS = 1


def share_counts(folder: Path) -> None:
    """Call this before anything imports prometheus_client, which reads the variable as it loads."""
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
    from prometheus_client import values

    values.ValueClass = values.MultiProcessValue(_FileOwner(folder))  # type: ignore[no-untyped-call]


class _FileOwner:
    """Gives the name under which this process keeps its files. The library asks at each count.

    A cleaner of temporary files may remove them at any time. The name then changes, upon which the
    library starts new files from zero, and Prometheus sees an ordinary reset of the counters.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._name = secrets.token_hex(8)
        self._check_at = 0.0
        self._files: set[Path] = set()

    def __call__(self) -> str:
        if time.monotonic() >= self._check_at:
            self._check_at = time.monotonic() + CHECK_SECONDS
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            files = set(self._folder.glob(f"*{self._name}*"))
            if not files or self._files - files:
                self._name, files = secrets.token_hex(8), set()
            self._files = files
        return self._name
