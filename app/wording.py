"""Counts with their nouns, for every message and page."""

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
