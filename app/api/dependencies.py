"""What an endpoint is given, and where it runs.

An endpoint that waits on the database is a plain function, which FastAPI runs in a thread. One
that reads memory is `async`, and hands anything long to `compute`.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Annotated, TypeVar

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from app.api.auth import Role, require
from app.services.replica.reader import Reading
from app.services.runtime import Runtime

Answer = TypeVar("Answer")

# More threads than these would spend their time handing the GIL to one another.
COMPUTE_THREADS = 2
DATABASE_READERS = 4


async def runtime_of(request: Request) -> Runtime:
    runtime: Runtime = request.scope["state"]["runtime"]
    return runtime


async def _runtime_for_reading(request: Request) -> AsyncIterator[Runtime]:
    async with request.state.database_readers:
        yield request.state.runtime


RuntimeDep = Annotated[Runtime, Depends(runtime_of)]
# For an endpoint that only reads the database: it waits until it is one of `DATABASE_READERS`.
ReaderDep = Annotated[Runtime, Depends(_runtime_for_reading, scope="function")]


async def read_feedback(
    request: Request, user: str | None, read: Callable[[Reading], Answer]
) -> Answer:
    """One user's feedback is open to the application key, and so quick that its reads are grouped.

    Any other read of it needs the admin key. It may scan the whole store, so it has its own thread.
    """
    runtime = await runtime_of(request)
    if user is not None:
        answer: Answer = await runtime.reader.submit([read])
        return answer
    require(request.state.role, Role.ADMIN)

    def read_alone() -> Answer:
        with runtime.reading() as reading:
            return read(reading)

    async with request.state.database_readers:
        return await run_in_threadpool(read_alone)


async def compute(request: Request, work: Callable[[], Answer], is_long: bool = True) -> Answer:
    """Do short work on the event loop, and long work in a thread.

    These threads never wait on the database, so one that has gone silent cannot hold them up.
    """
    if not is_long:
        return work()
    return await asyncio.get_running_loop().run_in_executor(request.state.compute_threads, work)
