"""Every error as RFC 9457 problem JSON, with a stable `code`."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus
from itertools import islice
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from app import errors
from app.errors import MatineeError

MEDIA_TYPE = "application/problem+json"

# The status of each error, and what /docs says of it.
KINDS: dict[type[MatineeError], tuple[int, str]] = {
    errors.Unauthorized: (401, "a key is set, and the request does not have it"),
    errors.Forbidden: (403, "this needs the admin key, or came from another site's page"),
    errors.UnknownUser: (404, "the user has no ratings"),
    errors.UnknownMovie: (404, "the movie is not known, or has no ratings"),
    errors.NotFound: (404, "there is no such thing"),
    errors.TimedOut: (408, "the body stopped coming"),
    errors.NoRatings: (409, "there is nothing to train on"),
    errors.DamagedModel: (409, "the model's file is torn, missing or unreadable"),
    errors.Conflict: (409, "it clashes with what is stored; `detail` says how"),
    errors.TooLarge: (413, "the body is past its limit"),
    errors.InvalidRequest: (422, "`detail` names the field"),
    errors.InvalidFile: (422, "`detail` names the line, the value and the cause"),
    errors.Overloaded: (429, "too much is waiting; try again after `Retry-After`"),
    errors.NoModel: (503, "there are ratings but no model yet; try again after `Retry-After`"),
    errors.Unavailable: (503, "the database or the model store cannot be reached"),
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "2"},
}
_SHOWN_ERRORS = 5
_PLAINER = {
    "extra_forbidden": "Not a field of this request",
    "string_pattern_mismatch": "Holds a character that is not allowed here",
    "list_type": "Input should be a valid array",
    **dict.fromkeys(["dict_type", "model_attributes_type"], "Input should be an object"),
}
_FROM_THE_SERVER = {
    "description": "Not valid HTTP, or a URL past 64 KiB. This never reaches the application.",
    "content": {"text/plain": {"schema": {"type": "string"}}},
}


class Problem(BaseModel):
    type: str
    title: str
    status: int
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="A sentence for people.")


def status_of(error: MatineeError) -> int:
    return next((status for kind, (status, _) in KINDS.items() if isinstance(error, kind)), 400)


def error_response(error: MatineeError | HTTPException) -> Response:
    if isinstance(error, MatineeError):
        return problem_response(status_of(error), error.code, str(error))
    code = HTTPStatus(error.status_code).name.lower()
    response = problem_response(error.status_code, code, f"{error.detail}. See /docs.")
    response.headers.update(error.headers or {})
    return response


def problem_response(status: int, code: str, detail: str) -> Response:
    problem = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    detail = detail.encode(errors="backslashreplace").decode()
    body = orjson.dumps({**problem, "code": code, "detail": detail})
    return Response(body, status, _HEADERS.get(status), MEDIA_TYPE)


def invalid_request(found: Iterable[Mapping[str, Any]]) -> errors.InvalidRequest:
    """Pydantic's errors in words. Each location starts with the part of the request, as "body"."""
    sentences = []
    for error in islice(found, _SHOWN_ERRORS):
        part, *steps = (str(step)[:64] for step in error["loc"])
        # Pydantic names the branch of a union in the location; ours are tagged with a leading "?".
        place = ".".join(step for step in steps if not step.startswith("?"))
        message = _PLAINER.get(error["type"]) or error["msg"].removeprefix("Value error, ")
        sentences.append(f"{place or part}: {message}")
    return errors.InvalidRequest("; ".join(sentences))


def documented(*kinds: type[MatineeError]) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI `responses` of a route that can end in these errors, or in those of any route."""
    reasons: dict[int, list[str]] = {}
    for kind, (status, meaning) in KINDS.items():
        if kind in (*kinds, errors.Forbidden, errors.InvalidRequest):
            reasons.setdefault(status, []).append(f"`{kind.code}`: {meaning}.")
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    responses: dict[int | str, dict[str, Any]] = {"400": _FROM_THE_SERVER}
    for status, lines in reasons.items():
        responses[str(status)] = {"description": " ".join(lines), "content": content}
    return responses


async def _as_problem(_: Request, error: HTTPException | RequestValidationError) -> Response:
    return error_response(
        error if isinstance(error, HTTPException) else invalid_request(error.errors())
    )


# FastAPI would answer these two in its own shape. The middleware answers all other errors.
EXCEPTION_HANDLERS = dict.fromkeys([HTTPException, RequestValidationError], _as_problem)
