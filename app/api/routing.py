"""How a route is declared and run: check the key, parse, call, and answer in JSON.

An endpoint takes any of `query` (a Pydantic model), `body`, the parameters of its path, `runtime`
and `request`. FastAPI makes the OpenAPI description from the same signature. An `async` endpoint
runs on the event loop and must not wait on the database; one that does is a plain function.
"""

import asyncio
import inspect
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Annotated, Any, TypeVar, get_args

import orjson
from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from app.api import parsing
from app.api.problems import documented, error_response
from app.errors import Forbidden, InvalidRequest, MatineeError, TooLarge, Unauthorized
from app.services.access import Role
from app.services.runtime import Runtime

Answer = TypeVar("Answer")
Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.scope["state"]["runtime"]
    return runtime


async def _request(request: Request) -> Request:
    return request


RuntimeDep = Annotated[Runtime, Depends(_runtime)]


class Route(APIRoute):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._needed = Role[options["openapi_extra"]["x-role"].upper()]
        parameters = inspect.signature(self.endpoint).parameters
        self._parsers = [(name, _parser(parameter)) for name, parameter in parameters.items()]
        self._on_loop = inspect.iscoroutinefunction(self.endpoint)
        self.app = self._serve

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = respond(await self._call(Request(scope, receive)), self.status_code or 200)
        except MatineeError as error:
            response = error_response(error)
        await response(scope, receive, send)

    async def _call(self, request: Request) -> Any:
        require(request, self._needed)
        arguments = {name: await parse(request) for name, parse in self._parsers}
        if self._on_loop:
            return await self.endpoint(**arguments)
        if request.method == "GET":
            return await in_thread(request, partial(self.endpoint, **arguments), "database_threads")
        return await run_in_threadpool(self.endpoint, **arguments)


class Router(APIRouter):
    def __init__(self, tag: str) -> None:
        super().__init__(tags=[tag], route_class=Route)

    def endpoint(
        self, call: str, role: Role, *errors: type[MatineeError], **options: Any
    ) -> Callable[[Endpoint], Endpoint]:
        """Declare `call`, such as "GET /predict". The docstring's first line is its summary."""
        method, path = call.split()

        def declare(function: Endpoint) -> Endpoint:
            summary, _, description = (inspect.getdoc(function) or "").partition("\n\n")
            possible = [*errors, Forbidden, InvalidRequest]
            extra = {"x-role": role.name.lower(), **options.pop("openapi_extra", {})}
            if role > Role.ANYONE:
                possible.append(Unauthorized)
            if method in ("POST", "PUT"):
                possible.append(TooLarge)
            self.add_api_route(
                path,
                function,
                methods=[method],
                operation_id=function.__name__,
                summary=summary.removesuffix("."),
                description=description or summary,
                responses=documented(*possible) | options.pop("responses", {}),
                openapi_extra=extra,
                **options,
            )
            return function

        return declare


async def in_thread(
    request: Request, read: Callable[[], Answer], pool: str = "memory_threads"
) -> Answer:
    """A pool has few threads, since more would spend their time handing the GIL to one another.

    Work in memory has a pool of its own, so that a silent database cannot hold it up.
    """
    threads: Executor = request.scope["state"][pool]
    return await asyncio.get_running_loop().run_in_executor(threads, read)


def require(request: Request, needed: Role) -> None:
    role = request.scope["state"]["role"]
    if role >= needed:
        return
    if role is Role.ANYONE:
        raise Unauthorized("Send a valid key in the header `Authorization: Bearer KEY`.")
    raise Forbidden("This needs the admin key, MATINEE_API_KEY.")


def respond(answer: Any, status: int, headers: dict[str, str] | None = None) -> Response:
    if isinstance(answer, Response):
        return answer
    if answer is None:
        return Response(status_code=status)
    body = orjson.dumps(answer, _as_json, orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, headers, "application/json")


def _as_json(model: BaseModel) -> Any:
    return model.model_dump(mode="json")


def _parser(parameter: inspect.Parameter) -> parsing.Parser:
    match parameter.name:
        case "runtime":
            return _runtime
        case "request":
            return _request
        case "query":
            return parsing.query_parser(get_args(parameter.annotation)[0])
        case "body":
            return parsing.body_parser(parameter.annotation, optional=parameter.default is None)
        case name:
            return parsing.path_parser(name, parameter.annotation)
