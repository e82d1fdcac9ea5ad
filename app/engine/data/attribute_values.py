"""What values each attribute has."""

import heapq
from collections import Counter, defaultdict
from typing import Any, NamedTuple

from app.engine.data.filters.columns import as_date, as_number, as_texts
from app.engine.data.movie_table import OWN_FIELDS, MovieTable
from app.rules import AttributeKind, AttributeValue, commonest_kind, kind_of

COMMON_VALUES = 20
_LONGEST_VALUE = 200  # longer text is prose, which nobody filters by


class Summary(NamedTuple):
    kind: AttributeKind
    kinds: dict[AttributeKind, int]
    common: list[tuple[AttributeValue, int]]  # with how many movies have each; a list's items
    lowest: AttributeValue | None  # of numbers and dates
    highest: AttributeValue | None


class Summaries:
    """Each is kept until a value of its attribute changes."""

    def __init__(self) -> None:
        self._held: dict[tuple[str, int], Summary] = {}  # by name and stamp

    def of(self, table: MovieTable) -> dict[str, Summary]:
        """In order of name."""
        in_use = {name for name, field in table.fields.items() if any(field.kinds.values())}
        names, held = sorted(in_use - OWN_FIELDS.keys()), self._held
        versions = [(name, table.fields[name].stamp) for name in names]
        values = defaultdict[str, list[Any]](list)
        if stale := {name for name, stamp in versions if (name, stamp) not in held}:
            for movie in table:
                for name in movie.attributes.keys() & stale:
                    values[name].append(movie.attributes[name])
        self._held = held = {
            (name, stamp): held.get((name, stamp))
            or _summary(values[name], table.fields[name].kinds)
            for name, stamp in versions
        }
        return {name: summary for (name, _), summary in held.items()}


def _summary(values: list[Any], ever: dict[AttributeKind, int]) -> Summary:
    kinds = {kind: movies for kind, movies in ever.items() if movies}
    kind = commonest_kind(kinds)
    if kind in ("text", "list"):
        texts = (text for value in values for text in set(as_texts(value)))
        counts = Counter[Any](text for text in texts if len(text) <= _LONGEST_VALUE)
    else:
        counts = Counter(values if len(kinds) == 1 else (v for v in values if kind_of(v) == kind))
    common = heapq.nsmallest(COMMON_VALUES, counts.items(), key=lambda each: (-each[1], each[0]))
    if kind not in ("number", "date"):
        return Summary(kind, kinds, common, None, None)
    read: Any = as_number if kind == "number" else as_date
    return Summary(kind, kinds, common, min(counts, key=read), max(counts, key=read))
