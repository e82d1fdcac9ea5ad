"""A shortcut past FastAPI's routing and parsing, for the few routes that are called most.

FastAPI works through the parameters one by one in Python, which takes longer than a recommendation
does. Here the query and the body are each one call to Pydantic's core.
"""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, get_args

import orjson
from fastapi import Request, Response
from fastapi.routing import RouteContext
from pydantic import TypeAdapter, ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.auth import Allow
from app.api.dependencies import runtime_of
from app.api.posted import Posted
from app.api.problems import invalid_request
from app.api.strict_route import StrictRoute, query_reader, refuse_undecodable_path, whole_body


class FastRoute(StrictRoute):
    """A route that the middleware serves through `shortcut`.

    Its endpoint is `async`, and takes only `id` (from the path), `query` (a model), `body`,
    `runtime` and `request`. It can declare a role, but no other dependency.
    """


def shortcut(route: RouteContext) -> ASGIApp:
    """Raises TypeError, and so stops the start, for a route that it could not serve as declared."""
    for call in (dependency.call for dependency in route.dependant.dependencies):
        if not (call is runtime_of or isinstance(call, Allow)):
            raise TypeError(f"{route.path} is a FastRoute, which would not run Depends({call}).")
    endpoint: Any = route.endpoint
    parameters = inspect.signature(endpoint).parameters
    parsers = [(name, _parser(parameter)) for name, parameter in parameters.items()]
    parsers.sort(key=lambda pair: pair[0] == "body")  # a bad query is refused before it is read
    status = route.status_code or 200

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        answer = await endpoint(**{name: await parse(request) for name, parse in parsers})
        response = answer if isinstance(answer, Response) else json_response(answer, status)
        await response(scope, receive, send)

    return serve


def json_response(answer: Any, status: int = 200) -> Response:
    """Writes NumPy's float32 with its own few digits, where FastAPI would write seventeen."""
    body = orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, None, "application/json")


def _parser(parameter: inspect.Parameter) -> Callable[[Request], Awaitable[Any]]:
    match parameter.name:
        case "runtime":
            return runtime_of
        case "request":

            async def parse(request: Request) -> Any:
                return request
        case "id":
            check_id = TypeAdapter(parameter.annotation).validate_python

            async def parse(request: Request) -> Any:
                refuse_undecodable_path(request)
                return _checked(check_id, request.path_params["id"], "path", "id")
        case "query":
            model = get_args(parameter.annotation)[0]
            read = query_reader(model.model_fields)
            validate = model.__pydantic_validator__.validate_python

            async def parse(request: Request) -> Any:
                return _checked(validate, read(request.scope["query_string"]), "query")
        case "body":
            validate = TypeAdapter(parameter.annotation).validate_json
            posted = next(
                (m for m in get_args(parameter.annotation) if isinstance(m, Posted)), None
            )

            async def parse(request: Request) -> Any:
                body = await whole_body(request)
                return (posted and posted.read_array(body)) or _checked(validate, body, "body")
        case name:
            raise TypeError(f"A FastRoute cannot take the parameter `{name}`.")
    return parse


def _checked(validate: Callable[[Any], Any], value: Any, *place: str) -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        found = error.errors(include_url=False, include_input=False)
        raise invalid_request({**each, "loc": (*place, *each["loc"])} for each in found) from None
