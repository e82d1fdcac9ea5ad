"""A file of events: the words that people use for their types, and their counts."""

from contextlib import AbstractContextManager
from functools import partial

import numpy as np

from app.errors import InvalidFile
from app.files.cells import NO_VALUE, as_text, matches, read_numbers
from app.files.names import EVENTS, plain
from app.files.options import EventOptions
from app.files.reading import Reading, quoted
from app.files.rows import File
from app.files.staging import StagedFeedback, stage
from app.files.table import Chunk
from app.records import KIND_OF_TYPE, TYPE_OF_KIND, Floats, Ints, Kind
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
_LEFT_OUT, _UNKNOWN = -1, -2
_TYPES = ", ".join(KIND_OF_TYPE)


def stage_events(file: File, options: EventOptions) -> AbstractContextManager[StagedFeedback]:
    kind, given = EVENTS, dict[str, int]()
    for entry in filter(str.strip, options.types.split(",")):
        word, equals, name = (part.strip() for part in entry.rpartition("="))
        if not equals:
            raise InvalidFile(f"`--types` cannot take {quoted(entry)}. Write WORD=TYPE.")
        given[word.casefold()] = _named(name, "`--types`") if name else _LEFT_OUT
    if options.type:
        given[""] = _named(options.type, "`--type`")
        # With no header, the type is then not expected among the first columns.
        names = dict(sorted(EVENTS.names.items(), key=lambda entry: entry[0] == "type"))
        kind = EVENTS._replace(names=names, required=("user", "movie"))
    elif options.wide != "no":
        raise InvalidFile("A wide table of events needs `--type`.")
    return stage(file, kind, options, partial(_read, given))


def _named(name: str, flag: str) -> Kind:
    if plain(name) not in _USUAL:
        raise InvalidFile(f"{flag} cannot take {quoted(name)}. The types are {_TYPES}.")
    return _USUAL[plain(name)]


def _read(given: dict[str, int], chunk: Chunk, reading: Reading) -> tuple[Floats, Ints]:
    counts, kinds = np.ones(len(chunk.lines)), np.full(len(chunk.lines), given.get("", 0))
    if "type" in chunk.columns:
        if "" in given:
            reading.note("The file has a type column, so `--type` is only for its blank cells.")
        cells = as_text(chunk.columns["type"]).dictionary_encode()
        distinct = [_kind(word, given, reading) for word in cells.dictionary.to_pylist()]
        kinds = np.array(distinct, int)[np.from_dlpack(cells.indices).astype(int)]
        chunk.kept = chunk.kept & (kinds != _LEFT_OUT)
        advice = "map it with `--types WORD=TYPE`, or leave its rows out with `--types WORD=`"
        chunk.reject("type", kinds == _UNKNOWN, f"is not one of {_TYPES}; {advice}")
    if (column := chunk.columns.get("count")) is not None:
        counts[:] = read_numbers(column)
        if np.isnan(counts).any():
            counts = np.where(matches(column, NO_VALUE), 1, counts)
        fits = (counts >= 1) & (counts <= MAX_COUNT) & (counts == np.floor(counts))
        advice = "to leave the counts out, use `--columns count=`"
        chunk.reject("count", ~fits, f"is not a whole number from 1 to {MAX_COUNT:,}; {advice}")
    return counts, kinds


def _kind(cell: str, given: dict[str, int], reading: Reading) -> int:
    if (word := cell.strip().casefold()) in given:
        return given[word]
    if (word := plain(cell)) in _USUAL and word not in KIND_OF_TYPE:
        reading.note(f'The type "{word}" is read as {TYPE_OF_KIND[_USUAL[word]]}.')
    return _USUAL.get(word, _UNKNOWN)
