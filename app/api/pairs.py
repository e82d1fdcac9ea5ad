"""The body of `POST /predict`. msgspec reads it, in a fifth of the time that Pydantic takes."""

import re
from typing import Annotated, Any, NamedTuple

import msgspec
from pydantic import Field, TypeAdapter, ValidationError

from app.api.examples import MOVIE, USER
from app.errors import InvalidRequest
from app.services.shapes import ID_ADVICE, MAX_BATCH, Id, TextId


class Pair(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    user: int | str
    movie: int | str


class Pairs(msgspec.Struct, forbid_unknown_fields=True):
    pairs: Annotated[list[Pair], msgspec.Meta(max_length=MAX_BATCH)]
    fallback: bool = False


class Batch(NamedTuple):
    user_ids: list[str]
    movie_ids: list[str]
    fallback: bool


_IDS = TypeAdapter(Annotated[list[TextId], Field(fail_fast=True)])


def read_pairs(body: bytes) -> Batch:
    try:
        given = msgspec.json.decode(body, type=Pairs)
    except msgspec.DecodeError as error:
        message, _, place = str(error).partition(" - at `$")
        steps = re.findall(r"\w+", place) or ["body"]
        raise InvalidRequest(f"{'.'.join(steps)}: {message[:200]}") from None
    except UnicodeError:
        raise InvalidRequest("body: not valid UTF-8") from None
    user_ids = _checked([f"{pair.user}" for pair in given.pairs], "user")
    movie_ids = _checked([f"{pair.movie}" for pair in given.pairs], "movie")
    return Batch(user_ids, movie_ids, given.fallback)


def request_body() -> dict[str, Any]:
    """The same, as OpenAPI describes it."""
    _, schemas = msgspec.json.schema_components([Pairs])
    whole, pair = schemas["Pairs"], schemas["Pair"]
    pair["properties"] = dict.fromkeys(pair["properties"], TypeAdapter(Id).json_schema())
    whole["properties"]["pairs"]["items"] = pair
    whole["examples"] = [{"pairs": [{"user": user, "movie": MOVIE} for user in (USER, "nobody")]}]
    return {"required": True, "content": {"application/json": {"schema": whole}}}


def _checked(ids: list[str], field: str) -> list[str]:
    try:
        return _IDS.validate_python(ids)
    except ValidationError as error:
        raise InvalidRequest(f"pairs.{error.errors()[0]['loc'][0]}.{field}: {ID_ADVICE}") from None
