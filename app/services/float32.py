"""The model's numbers are float32. Shown as such, a rating is 4.1 and not 4.099999904632568."""

from collections.abc import Callable
from typing import cast

import numpy as np
import orjson

from app.records import Floats

# For answers that orjson writes: with its NumPy option, a float32 gets the fewest digits that fit.
as_float32 = cast(Callable[[float], float], np.float32)


def as_float32_list(numbers: Floats) -> list[float]:
    """Python floats with just those digits, and None for NaN."""
    text = orjson.dumps(numbers.astype(np.float32), option=orjson.OPT_SERIALIZE_NUMPY)
    return cast(list[float], orjson.loads(text))
