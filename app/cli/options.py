"""Command-line flags made from the fields of a Pydantic model, so that each is described once."""

from collections.abc import Callable, Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import click
from pydantic import BaseModel, ValidationError

from app.errors import InvalidRequest

Command = TypeVar("Command", bound=Callable[..., Any])
Model = TypeVar("Model", bound=BaseModel)


def options_of(model: type[BaseModel], *only: str) -> Callable[[Command], Command]:
    """Give a command a flag for each field of `model`, or for those named. Unset ones are None."""

    def add(command: Command) -> Command:
        for name in reversed(only or list(model.model_fields)):
            field = model.model_fields[name]
            kind, flag = _flag_type(field.annotation), _flag(name)
            if kind is bool:
                flag += f"/--no-{flag[2:]}"
            repeats = get_origin(field.annotation) is list
            default = f"  [default: {field.default}]" if field.default and not repeats else ""
            text = f"{field.description}{' Repeat it for several.' * repeats}{default}"
            flags = (f"-{name}", flag) if len(name) == 1 else (flag,)
            option = click.option(
                *flags, name, type=kind, default=None, multiple=repeats, help=text
            )
            command = option(command)
        return command

    return add


def parse(model: type[Model], flags: Mapping[str, Any]) -> Model:
    """Build `model` from those of a command's flags that belong to it and were given."""
    given = {name: flags[name] for name in model.model_fields if flags.get(name) not in (None, ())}
    try:
        return model(**given)
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        if not first["loc"]:
            raise InvalidRequest(message) from None
        name = str(first["loc"][0])
        source = _flag(name) if name in given else f"MATINEE_{name.upper()}"
        raise InvalidRequest(f"{source}: {message}") from None


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _flag_type(annotation: Any) -> Any:
    if get_origin(annotation) in (Union, UnionType):
        annotation = next(kind for kind in get_args(annotation) if kind is not NoneType)
    if get_origin(annotation) is Literal:
        return click.Choice(get_args(annotation))
    return annotation if annotation in (bool, int, float, Path) else str
