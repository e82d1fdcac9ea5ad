"""A file of ratings: their scale, and the value that means "not rated"."""

from contextlib import AbstractContextManager
from functools import partial

import numpy as np
import pyarrow.compute as pc

from app.errors import InvalidFile
from app.files.cells import NO_VALUE, as_text, from_texts, matches, read_numbers, to_mask
from app.files.names import RATINGS
from app.files.options import ReadOptions
from app.files.rows import File
from app.files.staging import StagedFeedback, stage
from app.files.table import Chunk
from app.records import KIND_OF_TYPE, Floats, Ints
from app.rules import Scale


def stage_ratings(
    file: File, options: ReadOptions, scale: Scale | None
) -> AbstractContextManager[StagedFeedback]:
    """Ratings on `scale`, converted if the options give another. With none, any number passes."""
    if options.scale and not Scale.parse(options.scale):
        raise InvalidFile("`--scale` takes the lowest and the highest rating, as in 0-10.")
    return stage(file, RATINGS, options, partial(_read, options, scale))


def _read(
    options: ReadOptions, stored: Scale | None, chunk: Chunk, _: object
) -> tuple[Floats, Ints]:
    values = read_numbers(cells := chunk.columns["rating"])
    unrated = np.zeros(len(values), bool)
    blank = matches(cells, NO_VALUE) if np.isnan(values).any() else unrated
    if options.unrated not in ("", "none"):
        word = from_texts([options.unrated])
        unrated = blank | (values == read_numbers(word))
        unrated |= to_mask(pc.is_in(as_text(cells), word))
    if not options.unrated_as:
        chunk.kept = chunk.kept & ~unrated
    hint = 'if it means "not rated", use `--unrated'
    chunk.reject("rating", blank & ~unrated, lambda _: f"the rating is missing; {hint} blank`")
    chunk.reject("rating", ~np.isfinite(values) & ~unrated, f"is not a number; {hint} WORD`")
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
    advice = "if it counts plays, import the file as events, with `--columns count=rating`"
    advice = advice if options.wide == "no" else "to leave a column out, use `--columns skip=NAME`"
    return f"{cause}; {advice}" if value > scale.high and value.is_integer() else cause
