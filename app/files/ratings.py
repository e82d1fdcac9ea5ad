"""A file of ratings."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import numpy as np

from app.files.columns import RATINGS
from app.files.numbers import read_numbers
from app.files.options import ReadOptions
from app.files.reading import Reading
from app.files.staging import StagedFeedback, Values, stage
from app.files.table import Chunk, Fault
from app.rules import Scale


def stage_ratings(
    path: Path,
    options: ReadOptions,
    scale: Scale | None,
    on_progress: Callable[[float], None] | None = None,
) -> AbstractContextManager[StagedFeedback]:
    """With no scale, any finite rating passes."""
    return stage(path, RATINGS, options, partial(_read_ratings, scale), on_progress)


def _read_ratings(scale: Scale | None, chunk: Chunk, _: Reading) -> Values:
    values = read_numbers(chunk.columns["rating"])
    faults = [Fault("rating", ~np.isfinite(values), "is not a number")]
    if scale is not None:
        off_scale = (values < scale.low) | (values > scale.high)
        faults.append(Fault("rating", off_scale, lambda row: _refusal(scale, values[row])))
    return Values(values, np.zeros(len(values), np.int8), faults)


def _refusal(scale: Scale, value: float) -> str:
    could_count = bool(value > scale.high) and value.is_integer()
    return scale.refusal(value) + "; if it is a count, import the file as events" * could_count
