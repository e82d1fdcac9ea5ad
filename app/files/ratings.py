"""A file of ratings: their scale, and the value that means "not rated"."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from app.errors import InvalidFile
from app.files.cells import NO_VALUE, matches, read_numbers
from app.files.names import RATINGS
from app.files.options import ReadOptions
from app.files.rows import Source, open_rows
from app.files.staging import StagedFeedback, stage
from app.files.table import Chunk
from app.records import KIND_OF_TYPE, Floats, Ints
from app.rules import Scale


@contextmanager
def stage_ratings(
    source: Source | Path, options: ReadOptions, scale: Scale | None
) -> Iterator[StagedFeedback]:
    """Ratings on `scale`, converted if the options give another. With none, any number passes."""
    if options.scale and not Scale.parse(options.scale):
        raise InvalidFile("`--scale` takes the lowest and the highest rating, as in 0-10.")
    if not re.fullmatch(r"blank|none|-?[0-9]+(\.[0-9]+)?|", options.unrated):
        raise InvalidFile("`--unrated` takes a number, or the word blank or none.")
    read = partial(_read, options, scale)
    with open_rows(source, RATINGS, options) as rows, stage(rows, read) as staged:
        yield staged


def _read(
    options: ReadOptions, stored: Scale | None, chunk: Chunk, _: object
) -> tuple[Floats, Ints]:
    values = read_numbers(cells := chunk.columns["rating"])
    blank = matches(cells, NO_VALUE) if np.isnan(values).any() else np.zeros(len(values), bool)
    unrated = blank & (options.unrated not in ("", "none"))
    if options.unrated[-1:].isdigit():
        unrated |= values == float(options.unrated)
    if not options.unrated_as:
        chunk.kept = chunk.kept & ~unrated
    missing = 'the rating is missing; if that means "not rated", use `--unrated blank`'
    chunk.reject("rating", blank & ~unrated, lambda row: missing)
    chunk.reject("rating", ~np.isfinite(values) & ~unrated, "is not a number")
    if own := Scale.parse(options.scale) or stored:
        off_scale = ((values < own.low) | (values > own.high)) & ~unrated
        chunk.reject("rating", off_scale, lambda row: _refusal(own, values[row], options))
        values = own.converted(values, stored or own)
    kind = KIND_OF_TYPE[options.unrated_as] if options.unrated_as else 0
    return np.where(unrated, 1, values), unrated * kind


def _refusal(scale: Scale, value: float, options: ReadOptions) -> str:
    cause = f"{scale.refusal(value)}, or give the file's own scale with `--scale`"
    cause = f"{value:g} is off the rating scale, {scale}" if options.scale else cause
    if value in (0, -1):
        return f'{cause}; if it means "not rated", use `--unrated={value:g}`'
    if value > scale.high and value.is_integer():
        as_plays = "`--type play` and `--columns count=rating`"
        return f"{cause}; if it counts plays, import the file as events, with {as_plays}"
    return cause
