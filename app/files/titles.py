"""Titles and years."""

import re

# "(1995)", or the run of a series: "(2007-)", "(1975-1979)".
_YEAR = re.compile(r"\((1[0-9]{3}|20[0-9]{2})(?: ?[-–] ?(?:[0-9]{4})?)?\)\s*$")
_YEAR_IN_CELL = r"^\s*(-?\d{1,4})(?:[.,]00?)?\s*$|(?<!\d)(1\d{3}|20\d\d)(?:[01]\d[0-3]\d)?(?!\d)"


def year_in_title(title: str | None) -> int | None:
    """The year in brackets at the end of a title, as in `Toy Story (1995)`."""
    return int(found[1]) if (found := _YEAR.search(title or "")) else None


def year_in_cell(cell: str) -> int | None:
    """From a number, or from a date with all four digits of its year."""
    return int(found[1] or found[2]) if (found := re.search(_YEAR_IN_CELL, cell)) else None


def own_id(movie_id: str, title: str, year: int | None) -> str:
    """A movie with no id goes by its title and year."""
    has_year = title and year and not _YEAR.search(title)
    return movie_id or title[:120] + (f" ({year})" if has_year else "")
