"""A model as the named arrays of its file, and the migrations from older formats.

Each part of a model lists in `STORED_AS` the name of each of its fields, in order. An array's
name is the path of those names, such as `factors.users.vectors`, so a field can be renamed
freely. Adding one, or changing what one means, needs a new `FORMAT_VERSION` and a migration.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields
from typing import Any, TypeAlias, get_origin, get_type_hints

import numpy as np

from app.engine.jit import for_kernels
from app.engine.model import Model
from app.errors import DamagedModel, Unavailable

Arrays: TypeAlias = dict[str, np.ndarray]

FORMAT_VERSION = 2


def to_arrays(model: Model) -> Arrays:
    """Text is stored as JSON in UTF-8."""
    return dict(_flatten(model, ""))


def from_arrays(arrays: Mapping[str, np.ndarray], version: int) -> Model:
    """The model that a file of this format holds."""
    if version > FORMAT_VERSION:
        raise Unavailable("The model was written by a newer Matinee.")
    try:
        current = dict(arrays)
        for older in range(version, FORMAT_VERSION):
            current = _MIGRATIONS[older](current)
        model: Model = _assemble(Model, "", current)
    except (LookupError, TypeError, ValueError) as error:
        raise DamagedModel(f"The model's arrays cannot be read: {error!r}.") from error
    return model


def is_finite(model: Model) -> bool:
    floats = (array for array in to_arrays(model).values() if array.dtype.kind == "f")
    return all(np.isfinite([array.min(initial=0), array.max(initial=0)]).all() for array in floats)


def _from_format_1(arrays: Arrays) -> Arrays:
    """Format 1 had no events, and did not store the rank that its EASE weights are added to."""
    kinds = np.zeros(len(arrays["matrix.values"]), np.uint8)
    return arrays | {"matrix.kinds": kinds, "watching.neighbours.base_rank": np.array(32)}


_MIGRATIONS: dict[int, Callable[[Arrays], Arrays]] = {1: _from_format_1}


def _flatten(part: Any, path: str) -> Iterator[tuple[str, np.ndarray]]:
    if hasattr(part, "STORED_AS"):
        for field, name in zip(fields(part), part.STORED_AS, strict=True):
            yield from _flatten(getattr(part, field.name), f"{path}.{name}".lstrip("."))
    elif isinstance(part, tuple):
        yield path, np.frombuffer(json.dumps(part).encode(), np.uint8)
    else:
        yield path, np.asarray(part)


def _assemble(kind: Any, path: str, arrays: Arrays) -> Any:
    if hasattr(kind, "STORED_AS"):
        types, named = get_type_hints(kind), zip(fields(kind), kind.STORED_AS, strict=True)
        paths = [(types[field.name], f"{path}.{name}".lstrip(".")) for field, name in named]
        return kind(*(_assemble(*inner, arrays) for inner in paths))
    array = arrays[path]
    if get_origin(kind) is tuple:
        return tuple(json.loads(array.tobytes()))
    return kind(array) if kind in (int, float) else for_kernels(array, array.dtype.type)
