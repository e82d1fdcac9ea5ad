"""The parts of a model as named arrays, and back.

Each part lists in `STORED_AS` the name of each of its fields, in order. An array's name is the
path of those names, such as `factors.users.vectors`, so a field can be renamed freely. Signals go
by their `NAME`, and a model holds only those that it was trained with.
"""

import json
from collections.abc import Iterator
from dataclasses import fields
from types import UnionType
from typing import Any, TypeAlias, get_args, get_origin, get_type_hints

import numpy as np

from app.engine.jit import for_kernels
from app.engine.ranking.signals.base import Signal
from app.engine.ranking.signals.registry import SIGNALS

Arrays: TypeAlias = dict[str, np.ndarray]


def flatten(part: Any, path: str) -> Iterator[tuple[str, np.ndarray]]:
    """Text is stored as JSON in UTF-8."""
    if hasattr(part, "STORED_AS"):
        for field, name in zip(fields(part), part.STORED_AS, strict=True):
            yield from flatten(getattr(part, field.name), _joined(path, name))
    elif isinstance(part, tuple) and part and isinstance(part[0], Signal):
        yield from flatten(tuple(signal.NAME for signal in part), path)
        for signal in part:
            yield from flatten(signal, _joined(path, signal.NAME))
    elif isinstance(part, tuple):
        yield path, np.frombuffer(json.dumps(part).encode(), np.uint8)
    elif part is not None:
        yield path, np.asarray(part)


def assemble(kind: Any, path: str, arrays: Arrays) -> Any:
    if isinstance(kind, UnionType):  # a part that a model may lack
        kind = get_args(kind)[0]
        if not any(name.startswith(_joined(path, kind.STORED_AS[0])) for name in arrays):
            return None
    if hasattr(kind, "STORED_AS"):
        types, named = get_type_hints(kind), zip(fields(kind), kind.STORED_AS, strict=True)
        return kind(*(assemble(types[f.name], _joined(path, name), arrays) for f, name in named))
    array = arrays[path]
    if get_origin(kind) is not tuple:
        return kind(array) if kind in (int, float) else for_kernels(array, array.dtype.type)
    names = tuple(json.loads(array.tobytes()))
    if get_args(kind)[0] is not Signal:
        return names
    known = {signal.NAME: signal for signal in SIGNALS}
    return tuple(assemble(known[name], _joined(path, name), arrays) for name in names)


def _joined(path: str, name: str) -> str:
    return f"{path}.{name}".strip(".")
