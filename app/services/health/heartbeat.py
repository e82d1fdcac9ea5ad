"""Each process tells the others, through the database, that it is alive and how it is doing."""

import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel

from app.engine.rating.trainers.registry import installed_trainers
from app.errors import Unavailable
from app.services.health.traffic import OutcomeCount
from app.services.store import Store
from app.storage import processes
from app.storage.connections import reason_of

Role: TypeAlias = Literal["api", "worker"]

BEAT_SECONDS = 5
_LEAVING_SECONDS = 1


class Report(BaseModel):
    """What a process says of itself."""

    id: str
    role: Role
    host: str
    uptime: float
    lease_seconds: float  # it counts as gone after a silence of this length
    auto_retrain: bool
    trainers: list[str]  # those that are installed where it runs
    write_fault: str | None  # why its writes are failing
    trouble: str | None = None  # why it cannot follow the store, or cannot work
    model: int | None = None  # the one that it serves
    traffic: list[OutcomeCount] = []


class Heartbeat:
    """A beat is a write, so even an idle service finds out when the database refuses them."""

    def __init__(self, store: Store, role: Role, details: Callable[[], dict[str, Any]]) -> None:
        """`details` gives the fields of the report that only this role has."""
        self._store, self._role, self._details = store, role, details
        self._id, self._started = secrets.token_hex(8), time.monotonic()
        self._trainers = list(installed_trainers())
        self._fault: str | None = None
        self._failed_at = -float("inf")
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Take leave of the other processes, unless the database is slow to answer."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(_LEAVING_SECONDS)

    def report(self) -> Report:
        settings = self._store.settings
        return Report(
            id=self._id,
            role=self._role,
            host=socket.gethostname(),
            uptime=time.monotonic() - self._started,
            lease_seconds=settings.lease_seconds,
            auto_retrain=settings.auto_retrain,
            trainers=self._trainers,
            write_fault=self._store.database.write_fault or self._fault,
            **self._details(),
        )

    @property
    def seconds_since_failure(self) -> float:
        return time.monotonic() - self._failed_at

    def _keep_beating(self) -> None:
        while not self._stopping.is_set():
            self._beat()
            self._stopping.wait(min(BEAT_SECONDS, self._store.settings.lease_seconds / 3))
        with suppress(Unavailable), self._store.database.write(is_probe=True) as transaction:
            processes.remove(transaction, self._id)

    def _beat(self) -> None:
        # If this report is stored, the failure of the last beat is over.
        report = self.report().model_dump() | {"write_fault": self._store.database.write_fault}
        try:
            with self._store.database.write(is_probe=True) as transaction:
                processes.put(transaction, self._id, report)
            self._fault = None
        except Exception as error:  # whatever it was, the next beat must still come
            self._fault, self._failed_at = reason_of(error.__cause__ or error), time.monotonic()
