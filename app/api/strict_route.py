"""The API's route class: FastAPI's own, after the checks and limits that FastAPI leaves out."""

from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, TypeAlias, get_origin
from urllib.parse import parse_qsl, unquote

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import from_json
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.datastructures import MutableHeaders
from starlette.types import Message

from app.errors import InvalidRequest, TooLarge

MAX_BODY_BYTES = 4 * 2**20
MAX_QUERY_FIELDS = 2_000

Handler: TypeAlias = Callable[[Request], Coroutine[Any, Any, Response]]


class _AnyText(PathConvertor):
    # With `.*`, a final newline would be dropped, and the request would reach another id.
    regex = r"[\s\S]*"


register_url_convertor("text", _AnyText())


class StrictRoute(APIRoute):
    max_body_bytes = MAX_BODY_BYTES
    refuses_unknown_parameters = True

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()
        fields: dict[str, FieldInfo] = {}
        for each in self.dependant.query_params:  # a plain parameter, or a model of several
            fields |= getattr(
                each.field_info.annotation, "model_fields", {each.alias: each.field_info}
            )
        read_query = query_reader(fields, self.refuses_unknown_parameters)

        async def check_and_handle(request: Request) -> Response:
            refuse_undecodable_path(request)
            if fields:
                read_query(request.scope["query_string"])
            return await handle(await self._with_checked_body(request))

        return check_and_handle

    async def _with_checked_body(self, request: Request) -> Request:
        """A body is read as the route's own type whatever it claims, so that `curl -d` works."""
        if not self.body_field:
            return request
        body = await whole_body(request, self.max_body_bytes)
        media_type = getattr(self.body_field.field_info, "media_type", "")
        if body and media_type == "application/json":
            try:
                from_json(body)  # unlike `json`, it limits nesting and refuses lone surrogates
            except ValueError as error:
                raise InvalidRequest(f"body: Invalid JSON: {error}") from None
        MutableHeaders(scope=request.scope)["content-type"] = media_type

        async def receive() -> Message:
            return {"type": "http.request", "body": body}

        return Request(request.scope, receive)


def refuse_undecodable_path(request: Request) -> None:
    for name in request.path_params:
        try:
            unquote(request.scope["raw_path"], errors="strict")
        except UnicodeError:
            raise InvalidRequest(f"{name}: not valid UTF-8") from None


def query_reader(
    fields: dict[str, FieldInfo], is_closed: bool = True
) -> Callable[[bytes], dict[str, Any]]:
    """A function from a query string to its values, which refuses unknown or repeated names."""
    lists = {name for name, field in fields.items() if get_origin(field.annotation) is list}

    def read(query: bytes) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name, value in _query_pairs(query):
            if is_closed and name not in fields:
                takes = ", ".join(fields)
                raise InvalidRequest(f"{name[:64]}: not a parameter here; this call takes {takes}")
            if name in lists:
                values.setdefault(name, []).append(value)
            elif name in values:
                raise InvalidRequest(f"{name}: give it only once")
            else:
                values[name] = value
        return values

    return read


def merged_options(query: BaseModel, in_body: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, for a call that takes them in the query or in the body."""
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
