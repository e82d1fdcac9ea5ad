"""The format of a model's file.

Adding a field to a stored part, or changing what one means, needs a new `FORMAT_VERSION` and a
migration. A new signal needs neither.
"""

from collections.abc import Mapping

import numpy as np

from app.engine.model import Model
from app.engine.model_arrays import Arrays, assemble, flatten
from app.engine.model_migrations import MIGRATIONS
from app.errors import DamagedModel, Unavailable

FORMAT_VERSION = 2


def to_arrays(model: Model) -> Arrays:
    return dict(flatten(model, ""))


def from_arrays(arrays: Mapping[str, np.ndarray], version: int) -> Model:
    """The model that a file of this format holds."""
    if version > FORMAT_VERSION:
        raise Unavailable("The model was written by a newer Matinee.")
    try:
        current = dict(arrays)
        for older in range(version, FORMAT_VERSION):
            current = MIGRATIONS[older](current)
        model: Model = assemble(Model, "", current)
    except (LookupError, TypeError, ValueError) as error:
        raise DamagedModel(f"The model's arrays cannot be read: {error!r}.") from error
    return model


def is_finite(model: Model) -> bool:
    floats = (array for array in to_arrays(model).values() if array.dtype.kind == "f")
    return all(np.isfinite([array.min(initial=0), array.max(initial=0)]).all() for array in floats)
