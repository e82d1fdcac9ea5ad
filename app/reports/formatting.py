"""Numbers and times as people read them. These are the templates' filters."""

from datetime import UTC, datetime

from app.wording import count, duration


def percent(share: float) -> str:
    """With two significant digits, so that a sparse store is not shown as 0%."""
    return f"{100 * share:.0f}%" if share >= 0.0995 else f"{float(f'{100 * share:.2g}'):g}%"


def fixed(number: float | None, decimals: int = 1) -> str:
    return "–" if number is None else f"{number:z,.{decimals}f}"


def stars(rating: float) -> str:
    """A rating as it was given: 4 and 4.5."""
    return f"{rating:.6g}"


def moment(epoch_seconds: float) -> str:
    return f"{datetime.fromtimestamp(epoch_seconds, UTC):%Y-%m-%d %H:%M} UTC"


def day(epoch_seconds: float) -> str:
    return f"{datetime.fromtimestamp(epoch_seconds, UTC):%Y-%m-%d}"


FILTERS = {each.__name__: each for each in (count, percent, fixed, stars, duration, moment, day)}
