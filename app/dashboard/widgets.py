"""What the dashboard shows beyond the API's answers: histograms, examples and star values."""

import re
from typing import NamedTuple, Self

import numpy as np
from markupsafe import Markup, escape

from app.records import TYPE_OF_KIND, Feedback, Floats, Ints, Kind
from app.reports import charts
from app.rules import AttributeValue
from app.services.replica.snapshot import Snapshot
from app.services.store import Store
from app.storage import users

STARS = 5
_FINE_STEPS = 3_600  # so that the whole and half stars of every usual scale fall on a step
_POPULARITY_BANDS = {"1": 1, "2–4": 2, "5–19": 5, "20–99": 20, "100–999": 100, "1,000+": 1_000}
_USERS_LOOKED_AT = 200
_TELLING_HISTORY = 10
_NINE_IN_TEN = 1.645


class Spread(NamedTuple):
    chart: Markup
    mean: float


class Amount(NamedTuple):
    ratings: int
    events: int

    @classmethod
    def of(cls, feedback: Feedback) -> Self:
        return cls(len(feedback.ratings()), len(feedback.events()))


class Popularity(NamedTuple):
    title: str
    chart: Markup
    median: int
    most: int


def spread_of_all(snapshot: Snapshot) -> Spread:
    """A histogram of all ratings, and their mean. There must be at least one."""
    scale = snapshot.state.scale
    steps, width = np.linspace(scale.low, scale.high, _FINE_STEPS + 1, retstep=True)
    counts = snapshot.feedback.value_counts(np.append(steps, scale.high + width) - width / 2)
    return _spread(steps[counts > 0], counts[counts > 0])


def spread_of(snapshot: Snapshot, feedback: Feedback) -> Spread:
    """Likewise, for the ratings among one movie's feedback."""
    # Adding the stars keeps the whole scale in sight when a movie has only one or two values.
    values, counts = np.unique(feedback.ratings().values, return_counts=True)
    stars = star_values(snapshot)
    return _spread(np.append(values, stars), np.append(counts, [0] * len(stars)))


def events_by_type(feedback: Feedback) -> Markup:
    counts = np.bincount(feedback.kinds, minlength=len(Kind))[list(TYPE_OF_KIND)]
    return charts.bars("Events by type", list(TYPE_OF_KIND.values()), counts, "Type", "Events")


def popularity(snapshot: Snapshot) -> Popularity:
    """How the ratings and events, taken together, are spread over the movies."""
    feedback = snapshot.feedback
    held = {"ratings": feedback.ratings, "events": feedback.events}
    name = " and ".join(kind for kind, count in held.items() if count).capitalize()
    counts = feedback.movie_counts()
    counts = counts[counts > 0]
    bands = np.searchsorted(list(_POPULARITY_BANDS.values()), counts, side="right") - 1
    movies = np.bincount(bands)
    title, labels = f"{name} per movie", list(_POPULARITY_BANDS)[: len(movies)]
    chart = charts.bars(title, labels, movies, f"{name} that a movie has", "Movies")
    return Popularity(title, chart, round(float(np.median(counts))), int(counts.max()))


def example_users(store: Store, snapshot: Snapshot, limit: int) -> dict[str, Amount]:
    """Some of the newest users, those with ten or more ratings and events first."""
    feedback, last = snapshot.feedback, snapshot.state.last_user_key
    with store.database.read() as transaction:
        newest = sorted(users.in_range(transaction, max(last - _USERS_LOOKED_AT, 0), last))[::-1]
    newest.sort(key=lambda user: -min(feedback.user_count(user[0]), _TELLING_HISTORY))
    amounts = {user_id: Amount.of(feedback.of_user(key)) for key, user_id in newest[:limit]}
    return {user_id: amount for user_id, amount in amounts.items() if any(amount)}


def predicts_ratings(snapshot: Snapshot) -> bool:
    """A model that learnt from events alone does not, even if ratings have come since."""
    return bool(snapshot.recommender and snapshot.recommender.model.rating)


def star_values(snapshot: Snapshot) -> list[float]:
    """The rating that each of five stars stands for: 1 to 5, or 2 to 10, or −10 to 10."""
    low, high = snapshot.feedback.rating_range
    stars = np.linspace(low if low < 0 else max(low, high / STARS), high, STARS)
    scale = snapshot.state.scale
    return sorted({min(max(round(star, 4), scale.low), scale.high) for star in stars.tolist()})


def offers_stars(snapshot: Snapshot) -> bool:
    """Where every rating is the same, stars would offer no choice."""
    return predicts_ratings(snapshot) and len(star_values(snapshot)) > 1


def likely_range(snapshot: Snapshot, rating: float, std: float) -> tuple[float, float]:
    """The interval around a prediction in which nine real ratings in ten lie."""
    low, high = snapshot.feedback.rating_range
    return max(rating - _NINE_IN_TEN * std, low), min(rating + _NINE_IN_TEN * std, high)


def example_filter(snapshot: Snapshot) -> str:
    """An expression that this catalogue can answer, for an empty field to show."""
    numbers = [
        name for name, kind in snapshot.catalogue.attribute_kinds.items() if kind == "number"
    ]
    if not numbers:
        return 'year >= 2015 and not "Horror" in genres'
    name = min(numbers)
    return f"{name} < 100" if name.isidentifier() else f"`{name}` < 100"


def attribute_text(value: AttributeValue | None) -> str:
    match value:
        case list() | tuple():
            return ", ".join(value)
        case None | bool():
            return str(value).lower()
        case float():
            return str(value).removesuffix(".0")
    return str(value)


def code_spans(text: str) -> Markup:
    """A message, with what it has in backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _spread(values: Floats, counts: Ints) -> Spread:
    edges = charts.rating_edges(values)
    chart = charts.rating_bars(
        "Ratings given", edges, np.histogram(values, edges, weights=counts)[0]
    )
    return Spread(chart, float(np.average(values, weights=counts)))
