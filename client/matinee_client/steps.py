"""One definition for the sync and the async form of a call.

A call is a generator that does no I/O. It yields a `Send` and gets the response back, or yields
a number of seconds to pause for. Each of the two clients carries those steps out in its own way.
"""

from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator
from functools import wraps
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    NamedTuple,
    ParamSpec,
    TypeAlias,
    TypeVar,
    overload,
)

import httpx

if TYPE_CHECKING:
    from matinee_client.clients import AsyncMatinee, Matinee

P = ParamSpec("P")
T = TypeVar("T")


class Send(NamedTuple):
    request: httpx.Request
    save_to: Path | None = None  # for the body of a successful answer, which is then not kept


class Page(NamedTuple, Generic[T]):
    items: list[T]
    following: "Steps[Page[T]] | None"


Steps: TypeAlias = Generator[Send | float, Any, T]


class call(Generic[P, T]):
    """Makes a method that returns the result on `Matinee`, and is awaited on `AsyncMatinee`."""

    def __init__(self, define: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        self.steps, self.__doc__ = define, define.__doc__

    @overload
    def __get__(self, client: "Matinee", owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(
        self, client: "AsyncMatinee", owner: type
    ) -> Callable[P, Coroutine[Any, Any, T]]: ...
    @overload
    def __get__(self, client: None, owner: type) -> "call[P, T]": ...
    def __get__(self, client: Any, owner: type) -> Any:
        return _bound(self.steps, client, client._run) if client else self


class paged(Generic[P, T]):
    """Makes a method whose result is iterated over, and fetches each page when it is reached."""

    def __init__(self, define: Callable[Concatenate[Any, P], Steps[Page[T]]]) -> None:
        self.steps, self.__doc__ = define, define.__doc__

    @overload
    def __get__(self, client: "Matinee", owner: type) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(self, client: "AsyncMatinee", owner: type) -> Callable[P, AsyncIterator[T]]: ...
    @overload
    def __get__(self, client: None, owner: type) -> "paged[P, T]": ...
    def __get__(self, client: Any, owner: type) -> Any:
        return _bound(self.steps, client, client._iterate) if client else self


def _bound(define: Callable[..., Any], client: Any, run: Callable[[Any], Any]) -> Any:
    steps = define.__get__(client)
    return wraps(steps)(lambda *arguments, **options: run(steps(*arguments, **options)))
