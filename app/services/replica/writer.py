"""Group commit: requests that arrive during one commit are stored together in the next."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, NamedTuple, TypeVar

from app.errors import Overloaded
from app.services.schemas import MAX_COMMIT

MAX_WAITING_ITEMS = 200_000
MAX_GATHER_SECONDS = 0.005
_TURNS_TO_ARRIVE = 3  # of the event loop: to answer a caller, to read their next request, to run it

Batch = TypeVar("Batch", bound=Sized)  # what one request asks to store
Receipt = TypeVar("Receipt")


class _Request(NamedTuple, Generic[Batch, Receipt]):
    batch: Batch
    answer: asyncio.Future[Receipt]


class GroupCommit(Generic[Batch, Receipt]):
    """The queue of writes that wait for a commit. Use it from one event loop."""

    def __init__(self, commit: Callable[[list[Batch]], Sequence[Receipt | Exception]]) -> None:
        self._commit = commit
        self._thread = ThreadPoolExecutor(1, "commit")
        self._waiting: deque[_Request[Batch, Receipt]] = deque()
        self._waiting_items = 0
        self._draining: asyncio.Task[None] | None = None

    async def submit(self, batch: Batch) -> Receipt:
        """Returns once the batch is durable, and in this process's answers."""
        if self._waiting_items + len(batch) > MAX_WAITING_ITEMS:
            raise Overloaded(f"More than {MAX_WAITING_ITEMS:,} changes are waiting.")
        answer: asyncio.Future[Receipt] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Request(batch, answer))
        self._waiting_items += len(batch)
        self._draining = self._draining or asyncio.create_task(self._drain())
        return await answer

    async def _drain(self) -> None:
        while self._waiting:
            await self._gather()
            group = self._take(MAX_COMMIT)
            try:
                _answer(group, await self._run([request.batch for request in group]))
            except Exception as error:
                # Those in the queue would only wait to meet the same failure.
                group += self._take(MAX_WAITING_ITEMS)
                _answer(group, [error] * len(group))
        self._draining = None

    async def _gather(self) -> None:
        """Let in the requests that have arrived but are not yet read, for as long as more come.

        Otherwise those who have just been answered would always miss the next commit.
        """
        deadline, seen = time.monotonic() + MAX_GATHER_SECONDS, 0
        while seen < self._waiting_items < MAX_COMMIT and time.monotonic() < deadline:
            seen = self._waiting_items
            for _ in range(_TURNS_TO_ARRIVE):
                await asyncio.sleep(0)

    async def _run(self, batches: list[Batch]) -> Sequence[Receipt | Exception]:
        """With no time limit here: a commit that was given up on would go on, and land later."""
        return await asyncio.wrap_future(self._thread.submit(self._commit, batches))

    def _take(self, most: int) -> list[_Request[Batch, Receipt]]:
        group, size = [], 0
        while self._waiting and size < most:
            group.append(self._waiting.popleft())
            size += len(group[-1].batch)
        self._waiting_items -= size
        return group


def _answer(group: list[_Request[Batch, Receipt]], outcomes: Sequence[Receipt | Exception]) -> None:
    for request, outcome in zip(group, outcomes, strict=True):
        if request.answer.cancelled():
            continue
        if isinstance(outcome, Exception):
            request.answer.set_exception(outcome)
        else:
            request.answer.set_result(outcome)
