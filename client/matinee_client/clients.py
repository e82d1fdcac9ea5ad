"""The two clients, which differ only in how they carry out a call's steps."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing, closing
from typing import Any, Self, TypeVar, cast

import httpx

from matinee_client.calls import Calls
from matinee_client.steps import Page, Send, Steps

T = TypeVar("T")

LOCAL = "http://127.0.0.1:8000"


class Matinee(Calls):
    """A client that threads can share.

    `id_types` are the dtypes of ids in data frames, such as `{"movie": int}`. Importing a frame
    sets them. Any further option, such as `timeout` or `verify`, is that of `httpx.Client`.
    """

    def __init__(
        self,
        url: str = LOCAL,
        key: str | None = None,
        *,
        retries: int = 3,
        id_types: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self._http = httpx.Client(**_http_options(url, key, options))
        super().__init__(self._http, retries, id_types or {})

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, steps: Steps[T]) -> T:
        outcome: object = None
        with closing(steps):
            while not isinstance(step := _advanced(steps, outcome), StopIteration):
                try:
                    outcome = self._take(step)
                except httpx.TransportError as error:
                    outcome = error
        return cast(T, step.value)

    def _take(self, step: Send | float) -> httpx.Response | None:
        if not isinstance(step, Send):
            time.sleep(step)
            return None
        with closing(self._http.send(step.request, stream=True)) as response:
            if step.save_to and response.is_success:
                with step.save_to.open("wb") as file:
                    file.writelines(response.iter_bytes())
            else:
                response.read()
        return response

    def _iterate(self, steps: Steps[Page[T]] | None) -> Iterator[T]:
        while steps:
            items, steps = self._run(steps)
            yield from items


class AsyncMatinee(Calls):
    """The same calls for asyncio, and the same options as `Matinee`."""

    def __init__(
        self,
        url: str = LOCAL,
        key: str | None = None,
        *,
        retries: int = 3,
        id_types: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self._http = httpx.AsyncClient(**_http_options(url, key, options))
        super().__init__(self._http, retries, id_types or {})

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _run(self, steps: Steps[T]) -> T:
        outcome: object = None
        with closing(steps):
            while not isinstance(step := _advanced(steps, outcome), StopIteration):
                try:
                    outcome = await self._take(step)
                except httpx.TransportError as error:
                    outcome = error
        return cast(T, step.value)

    async def _take(self, step: Send | float) -> httpx.Response | None:
        if not isinstance(step, Send):
            await asyncio.sleep(step)
            return None
        async with aclosing(await self._http.send(step.request, stream=True)) as response:
            if step.save_to and response.is_success:
                with step.save_to.open("wb") as file:
                    async for chunk in response.aiter_bytes():
                        file.write(chunk)
            else:
                await response.aread()
        return response

    async def _iterate(self, steps: Steps[Page[T]] | None) -> AsyncIterator[T]:
        while steps:
            items, steps = await self._run(steps)
            for item in items:
                yield item


def _http_options(url: str, key: str | None, options: dict[str, Any]) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return {
        "base_url": url,
        "timeout": 30,
        **options,
        "headers": {**options.get("headers", {}), **headers},
    }


def _advanced(steps: Steps[Any], outcome: object) -> Send | float | StopIteration:
    """Tell a call how its last step went. Returns its next, or its end."""
    try:
        return steps.throw(outcome) if isinstance(outcome, Exception) else steps.send(outcome)
    except StopIteration as end:
        return end
