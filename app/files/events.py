"""A file of events: the words that people use for their types, and their counts."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from app.errors import InvalidFile
from app.files.arrays import as_text, matches, to_numpy
from app.files.columns import EVENTS, plain
from app.files.numbers import NO_VALUE, read_numbers
from app.files.options import EventOptions
from app.files.reading import Reading, quoted
from app.files.staging import LEFT_OUT, StagedFeedback, Values, stage
from app.files.table import Chunk, Fault
from app.records import KIND_OF_TYPE, TYPE_OF_KIND, Floats, Kind
from app.rules import MAX_COUNT

_WORDS = {
    Kind.VIEW: "view viewed click clicked open opened visit pageview pv detailview itemview "
    "viewitem productview productviewed productclicked",
    Kind.SAVE: "save saved cart addtocart addedtocart productadded basket addtobasket wishlist "
    "addtowishlist watchlist bookmark bookmarked",
    Kind.PLAY: "play played watch watched listen listened read stream streamed",
    Kind.PURCHASE: "purchase purchased buy bought transaction order ordered rent rented rental",
    Kind.LIKE: "like liked thumbsup upvote love loved fav favorite favourite",
    Kind.DISMISS: "dismiss dismissed dislike disliked thumbsdown downvote notinterested",
}
_USUAL = {word: kind for kind, words in _WORDS.items() for word in words.split()}
_UNKNOWN = -2
_TYPES = ", ".join(KIND_OF_TYPE)


def stage_events(
    path: Path, options: EventOptions, on_progress: Callable[[float], None] | None = None
) -> AbstractContextManager[StagedFeedback]:
    table, given = EVENTS, _given_words(options.types)
    if options.type:
        given[""] = _named(options.type, "--type")
        # With no header, the type is then not expected among the first columns.
        names = dict(sorted(EVENTS.names.items(), key=lambda entry: entry[0] == "type"))
        table = replace(EVENTS, names=names, required=("user", "movie"))
    return stage(path, table, options, partial(_read_events, given), on_progress)


def _given_words(option: str) -> dict[str, int]:
    given = {}
    for entry in filter(str.strip, option.split(",")):
        word, equals, name = (part.strip() for part in entry.rpartition("="))
        if not equals:
            raise InvalidFile(f"--types cannot take {quoted(entry)}. Write WORD=TYPE.")
        given[word.casefold()] = _named(name, "--types") if name else LEFT_OUT
    return given


def _named(name: str, flag: str) -> Kind:
    if plain(name) not in _USUAL:
        raise InvalidFile(f"{flag} cannot take {quoted(name)}. The types are {_TYPES}.")
    return _USUAL[plain(name)]


def _read_events(given: dict[str, int], chunk: Chunk, reading: Reading) -> Values:
    counts, faults = _read_counts(chunk)
    if "type" not in chunk.columns:
        return Values(counts, np.full(len(counts), given[""], np.int8), faults)
    if "" in given:
        reading.note("The file has a type column, so --type is only for rows where it is blank.")
    cells = pc.dictionary_encode(as_text(chunk.columns["type"]))
    kinds = np.array([_kind(word, given, reading) for word in cells.dictionary.to_pylist()], "i1")
    kinds = kinds[to_numpy(cells.indices)]
    advice = f"is not one of {_TYPES}; --types WORD=TYPE maps it, and WORD= leaves its rows out"
    return Values(counts, kinds, [Fault("type", kinds == _UNKNOWN, advice), *faults])


def _kind(cell: str, given: dict[str, int], reading: Reading) -> int:
    if (word := cell.strip().casefold()) in given:
        return given[word]
    if (word := plain(cell)) in _USUAL and word not in KIND_OF_TYPE:
        reading.note(f'The type "{word}" is read as {TYPE_OF_KIND[_USUAL[word]]}.')
    return _USUAL.get(word, _UNKNOWN)


def _read_counts(chunk: Chunk) -> tuple[Floats, list[Fault]]:
    if "count" not in chunk.columns:
        return np.ones(len(chunk.lines)), []
    counts = read_numbers(chunk.columns["count"])
    if np.isnan(counts).any():
        counts = np.where(matches(as_text(chunk.columns["count"]), NO_VALUE), 1, counts)
    fits = (counts >= 1) & (counts <= MAX_COUNT) & (counts == np.floor(counts))
    cause = f"is not a whole number from 1 to {MAX_COUNT:,}; --columns count= leaves the counts out"
    return counts, [Fault("count", ~fits, cause)]
