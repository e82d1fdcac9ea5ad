"""The body of `POST /predict`. msgspec reads it, in a fifth of the time that Pydantic takes."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from pydantic import Field, TypeAdapter, ValidationError

from app.api.examples import MOVIE, USER
from app.errors import InvalidRequest
from app.services.schemas import ID_ADVICE, MAX_BATCH, MAX_TIME, Id, TextId


class Pair(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    user: int | str
    movie: int | str


class Pairs(msgspec.Struct, forbid_unknown_fields=True):
    pairs: Annotated[list[Pair], msgspec.Meta(max_length=MAX_BATCH)]
    fallback: bool | msgspec.UnsetType = msgspec.UNSET
    at: Annotated[int, msgspec.Meta(ge=0, le=MAX_TIME)] | msgspec.UnsetType | None = msgspec.UNSET


_SHAPE = 'Send {"pairs": [{"user": ID, "movie": ID}, ...]}, with integers or text as ids.'
_IDS = TypeAdapter(Annotated[list[TextId], Field(fail_fast=True)])


def read(body: bytes) -> Pairs:
    """Check the shape of the body. Its ids are checked later, by `id_columns`."""
    try:
        return msgspec.json.decode(body, type=Pairs)
    except msgspec.DecodeError as error:
        message, _, place = str(error).partition(" - at `$")
        steps = re.findall(r"\w+", place) or ["body"]
        raise InvalidRequest(f"{'.'.join(steps)}: {message[:200]}. {_SHAPE}") from None


def id_columns(pairs: list[Pair], size: int) -> Iterator[tuple[list[str], list[str]]]:
    """The user ids and the movie ids of `size` pairs at a time."""
    for start in range(0, len(pairs), size):
        part = pairs[start : start + size]
        user_ids, movie_ids = [f"{one.user}" for one in part], [f"{one.movie}" for one in part]
        yield _checked(user_ids, start, "user"), _checked(movie_ids, start, "movie")


def request_body() -> dict[str, Any]:
    """The OpenAPI description of the body, which FastAPI cannot derive from msgspec."""
    _, schemas = msgspec.json.schema_components([Pairs])
    whole, pair = schemas["Pairs"], schemas["Pair"]
    pair["properties"] = dict.fromkeys(pair["properties"], TypeAdapter(Id).json_schema())
    whole["properties"]["pairs"]["items"] = pair
    whole["examples"] = [{"pairs": [{"user": user, "movie": MOVIE} for user in (USER, "nobody")]}]
    return {"required": True, "content": {"application/json": {"schema": whole}}}


def _checked(ids: list[str], start: int, field: str) -> list[str]:
    try:
        return _IDS.validate_python(ids)
    except ValidationError as error:
        place = start + int(error.errors()[0]["loc"][0])
        raise InvalidRequest(f"pairs.{place}.{field}: {ID_ADVICE}") from None
