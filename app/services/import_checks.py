"""What an import settles and warns of: the scale, the ids of movies, and their attributes."""

import re
from collections import Counter
from collections.abc import Iterable

from app.files.options import ReadOptions
from app.files.reading import Reading, quoted
from app.records import Movie
from app.rules import AttributeKind, Scale, canonical_movie_id, commonest_kind, kind_of
from app.services.rating_checks import FEW, USUAL_TOP
from app.services.store import Store
from app.storage import movies
from app.storage.state import State
from app.wording import count

_WIDE_TOP = 10.0


def scale_after(store: Store, state: State, options: ReadOptions, highest: float) -> Scale:
    """A first import chooses the scale, unless a setting has. `highest` is its highest rating."""
    if state.ratings or state.max_is_set:
        return state.scale
    if given := Scale.parse(options.scale):
        return given if store.settings.min_rating is None else Scale(state.min_rating, given.high)
    narrows = state.min_rating < USUAL_TOP >= highest
    return Scale(state.min_rating, USUAL_TOP if narrows else _WIDE_TOP)


def warn_of_other_ids(
    store: Store, ids: Iterable[str], is_catalogue: bool, reading: Reading
) -> None:
    """A catalogue and ratings whose ids come from two sources would give lists with no titles."""
    with store.database.read() as transaction:
        titled, untitled = (movies.canonical_ids(transaction, flag) for flag in (True, False))
        has_feedback = transaction.state.feedback
    # Movies that have no title are those that only feedback has named.
    stored = untitled if is_catalogue else titled
    if not stored or (is_catalogue and (not has_feedback or len(titled) >= len(untitled))):
        return
    given = set(map(canonical_movie_id, ids))
    shared = len(given & (titled | stored))
    if shared < FEW * min(len(given), len(stored)):
        others = "stored ratings or events" if is_catalogue else "a title in the catalogue"
        reading.note(
            f"Warning: {shared:,} of the file's {count(len(given), 'movie')} have {others}. "
            f"Its ids are like {quoted(min(given))}, the stored like {quoted(min(stored))}."
        )


def warn_of_totals(listed: list[Movie], reading: Reading) -> None:
    if listed and not listed[-1].title and re.fullmatch(r"(?i)(grand )?totals?:?", listed[-1].id):
        reading.note(f"Warning: the last row, {quoted(listed[-1].id)}, is read as a movie.")


def attribute_kinds(listed: list[Movie], reading: Reading) -> dict[str, AttributeKind]:
    """The commonest kind of each attribute. Text among numbers is mentioned."""
    kinds: dict[str, AttributeKind] = {}
    for name in listed[0].attributes if listed else ():
        values = [value for movie in listed if (value := movie.attributes[name]) is not None]
        if not (counts := Counter(map(kind_of, values))):
            continue
        kinds[name] = commonest_kind(counts)
        if kinds[name] == "number" and (strays := len(values) - counts["number"]):
            example = next(value for value in values if kind_of(value) != "number")
            reading.note(
                f"Warning: {quoted(name)} has no number in {count(strays, 'row')}."
                f" Values such as {quoted(example)} are kept as they are."
            )
    return kinds
