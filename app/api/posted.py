"""The body of `POST /ratings` and `POST /events`: one item or an array, read into a `Batch`."""

from operator import attrgetter
from typing import Annotated, Any, get_type_hints

import msgspec
from pydantic import AfterValidator, Discriminator, Field, GetCoreSchemaHandler, Tag, TypeAdapter
from pydantic_core import CoreSchema

from app.services.batch import Batch
from app.services.schemas import MAX_BATCH, TextId

_IDS = "user", "movie"


class Posted:
    """Annotates a `Batch` with the TypedDict of its items."""

    def __init__(self, item: Any) -> None:
        many = Annotated[list[item], Field(max_length=MAX_BATCH, fail_fast=True), Tag("?many")]
        self._body = Annotated[
            Annotated[item, Tag("?one")] | many,
            Discriminator(lambda body: "?many" if isinstance(body, list) else "?one"),
            AfterValidator(lambda body: Batch.of(body if isinstance(body, list) else [body])),
        ]
        rules = _rules_of(item) | dict.fromkeys(_IDS, TextId)
        self._checks = {name: _column_check(rule) for name, rule in rules.items()}
        fields = [(name, int | str) if name in _IDS else (name, Any, None) for name in rules]
        shape: Any = msgspec.defstruct("Item", fields, forbid_unknown_fields=True, gc=False)
        array = Annotated[list[shape], msgspec.Meta(max_length=MAX_BATCH)]
        self._decode = msgspec.json.Decoder(array).decode

    def __get_pydantic_core_schema__(self, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return handler.generate_schema(self._body)

    def read_array(self, body: bytes) -> Batch | None:
        """An array, checked by the same rules a column at a time, which is over twice as fast.

        Gives None for a single item, and for a faulty array, which Pydantic then puts into words.
        """
        try:
            items = self._decode(body)
            columns = {name: list(map(attrgetter(name), items)) for name in self._checks}
            columns |= {name: [f"{id_}" for id_ in columns[name]] for name in _IDS}
            return Batch({name: check(columns[name]) for name, check in self._checks.items()})
        except (msgspec.DecodeError, ValueError, RecursionError):
            return None


def _rules_of(item: Any) -> dict[str, Any]:
    hints = get_type_hints(item, include_extras=True)
    return {
        n: hint.__args__[0] if n in item.__optional_keys__ else hint for n, hint in hints.items()
    }


def _column_check(rule: Any) -> Any:
    return TypeAdapter(Annotated[list[rule], Field(fail_fast=True)]).validate_python
