"""Counts with their nouns, for every message and page."""


def count(number: int, noun: str = "") -> str:
    """1,234, or with a noun "1 rating" and "1,234 ratings"."""
    return f"{number:,} {noun}{'s' * (number != 1)}" if noun else f"{number:,}"
