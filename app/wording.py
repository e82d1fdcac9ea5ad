"""Counts with their nouns, and the names of options, for every message and page."""

import re
from collections.abc import Callable

# A message names an option as the command line has it: `--date-order day-first`.
_OPTION = re.compile(r"`--([a-z-]+)[ =]?([^`]*)`")

_UNITS = {"day": 86_400, "hour": 3_600, "minute": 60}


def count(number: int, noun: str = "") -> str:
    """1,234, or with a noun "1 rating" and "1,234 ratings"."""
    return f"{number:,} {noun}{'s' * (number != 1)}" if noun else f"{number:,}"


def duration(seconds: float) -> str:
    for unit, size in _UNITS.items():
        if seconds >= size:
            return count(round(seconds / size), unit)
    return count(round(seconds), "second") if seconds >= 1 else "under a second"


def feedback_noun(ratings: int, events: int) -> str:
    """What to call so many ratings and events together."""
    return "ratings and events" if ratings and events else "events" if events else "ratings"


def feedback_count(ratings: int, events: int) -> str:
    """Such as "3 ratings and 1 event". A kind of which there is none is left out."""
    if ratings and events:
        return f"{count(ratings, 'rating')} and {count(events, 'event')}"
    return count(events, "event") if events else count(ratings, "rating")


def respelled(message: str, spell: Callable[[str, str], str]) -> str:
    """The message for another place, with `spell(field, value)` for each option that it names."""
    return _OPTION.sub(lambda found: spell(found[1].replace("-", "_"), found[2]), message)


def options_in(message: str) -> list[str]:
    return [flag.replace("-", "_") for flag, _ in _OPTION.findall(message)]
