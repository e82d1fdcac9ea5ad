"""What an endpoint is given, and where it runs.

An endpoint that waits on the database is a plain function, which FastAPI runs in a thread. One
that reads memory is `async`, and hands anything long to `compute`.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Annotated, TypeVar

from fastapi import Depends, Request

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


async def compute(request: Request, work: Callable[[], Answer], is_long: bool = True) -> Answer:
    """Do short work on the event loop, and long work in a thread.

    These threads never wait on the database, so one that has gone silent cannot hold them up.
    """
    if not is_long:
        return work()
    return await asyncio.get_running_loop().run_in_executor(request.state.compute_threads, work)
