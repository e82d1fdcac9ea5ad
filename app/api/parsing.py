"""From a request's bytes to an endpoint's checked arguments.

FastAPI can do this too, but it works through the parameters one by one in Python, which takes
longer than a recommendation does. Here each part of the request is one call to Pydantic's core.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeAlias, get_origin
from urllib.parse import parse_qsl, unquote

from fastapi import Request
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails
from starlette.convertors import PathConvertor, register_url_convertor

from app.errors import InvalidRequest, TooLarge

MAX_BODY_BYTES = 4 * 2**20
MAX_QUERY_FIELDS = 2_000
_SHOWN_ERRORS = 5
_PLAINER = {
    "extra_forbidden": "Not a field of this request",
    "string_pattern_mismatch": "Holds a character that is not allowed here",
}

Parser: TypeAlias = Callable[[Request], Awaitable[Any]]


class _AnyText(PathConvertor):
    # With `.*`, a final newline would be dropped, and the request would reach another id.
    regex = r"[\s\S]*"


register_url_convertor("text", _AnyText())


def query_parser(model: type[BaseModel]) -> Parser:
    names, is_closed = model.model_fields, model.model_config.get("extra") == "forbid"
    lists = {name for name, field in names.items() if get_origin(field.annotation) is list}
    validate = model.__pydantic_validator__.validate_python

    async def parse(request: Request) -> Any:
        values: dict[str, Any] = {}
        for name, value in _query_pairs(request.scope["query_string"]):
            if is_closed and name not in names:
                takes = ", ".join(names)
                raise InvalidRequest(f"{name[:64]}: not a parameter here; this call takes {takes}")
            if name in lists:
                values.setdefault(name, []).append(value)
            elif name in values:
                raise InvalidRequest(f"{name}: give it only once")
            else:
                values[name] = value
        return _checked(validate, values, "query")

    return parse


def path_parser(name: str, annotation: Any) -> Parser:
    validate = TypeAdapter(annotation).validate_python

    async def parse(request: Request) -> Any:
        try:
            unquote(request.scope["raw_path"], errors="strict")
        except UnicodeError:
            raise InvalidRequest(f"{name}: not valid UTF-8") from None
        return _checked(validate, request.path_params[name], name)

    return parse


def body_parser(annotation: Any, optional: bool) -> Parser:
    """The body is JSON whatever its Content-Type says, so that a bare `curl -d` works."""
    validate = TypeAdapter(annotation).validate_json

    async def parse(request: Request) -> Any:
        body = await whole_body(request)
        return None if optional and not body else _checked(validate, body, "body")

    return parse


def merged_options(query: BaseModel, in_body: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, for a call that takes them in either place."""
    in_query = {name: getattr(query, name) for name in query.model_fields_set}
    for name, value in in_query.items():
        if in_body.get(name, value) != value:
            raise InvalidRequest(f"{name}: give it in the query or in the body, not both")
    return in_query | in_body


async def whole_body(request: Request, limit: int = MAX_BODY_BYTES) -> bytes:
    return b"".join([chunk async for chunk in limited_body(request, limit)])


async def limited_body(request: Request, limit: int) -> AsyncIterator[bytes]:
    size = 0
    stated = int(request.headers.get("content-length", 0))
    if stated <= limit:
        async for chunk in request.stream():
            if (size := size + len(chunk)) > limit:
                break
            yield chunk
    if max(stated, size) > limit:
        raise TooLarge(f"The body is larger than the limit of {limit:,} bytes.")


def _query_pairs(query: bytes) -> list[tuple[str, str]]:
    try:
        return parse_qsl(query.decode(), True, errors="strict", max_num_fields=MAX_QUERY_FIELDS)
    except UnicodeError:
        raise InvalidRequest("query: not valid UTF-8") from None
    except ValueError:
        raise InvalidRequest(f"query: more than {MAX_QUERY_FIELDS:,} parameters") from None


def _checked(validate: Callable[[Any], Any], value: Any, part: str) -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        found = error.errors(include_url=False, include_input=False)[:_SHOWN_ERRORS]
        raise InvalidRequest("; ".join(_sentence(each, part) for each in found)) from None


def _sentence(error: ErrorDetails, part: str) -> str:
    # Pydantic names the branch of a union in the location; ours are tagged with a leading "?".
    place = ".".join(str(step)[:64] for step in error["loc"] if not str(step).startswith("?"))
    message = _PLAINER.get(error["type"]) or error["msg"].removeprefix("Value error, ")
    return f"{place or part}: {message}"
