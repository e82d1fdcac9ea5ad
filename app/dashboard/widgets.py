"""What the dashboard shows beyond the API's answers: histograms, examples and star values."""

from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from app.records import Floats, Ints
from app.reports import charts
from app.services.recommendations import Reason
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


class Popularity(NamedTuple):
    chart: Markup
    median: int
    most: int


def spread_of_all(snapshot: Snapshot) -> Spread:
    """A histogram of all ratings, and their mean. There must be at least one."""
    scale = snapshot.state.scale
    steps, width = np.linspace(scale.low, scale.high, _FINE_STEPS + 1, retstep=True)
    counts = snapshot.feedback.value_counts(np.append(steps, scale.high + width) - width / 2)
    return _spread(steps[counts > 0], counts[counts > 0])


def spread_of_movie(snapshot: Snapshot, movie_id: str) -> Spread:
    values = snapshot.feedback.of_movie(snapshot.movie_key(movie_id)).values
    # Adding the stars keeps the whole scale in sight when a movie has only one or two values.
    values, counts = np.unique(values, return_counts=True)
    stars = star_values(snapshot)
    return _spread(np.append(values, stars), np.append(counts, [0] * len(stars)))


def popularity(snapshot: Snapshot) -> Popularity:
    counts = snapshot.feedback.movie_counts()
    counts = counts[counts > 0]
    bands = np.searchsorted(list(_POPULARITY_BANDS.values()), counts, side="right") - 1
    movies = np.bincount(bands)
    labels = list(_POPULARITY_BANDS)[: len(movies)]
    chart = charts.bars("Ratings per movie", labels, movies, "Ratings that a movie has", "Movies")
    return Popularity(chart, round(float(np.median(counts))), int(counts.max()))


def best_rated_by(
    snapshot: Snapshot, user_id: str, limit: int, offset: int = 0
) -> list[dict[str, Any]]:
    """A user's ratings from the highest down, and among equals the newest first."""
    ratings = snapshot.feedback.of_user(snapshot.user_key(user_id))
    page = ratings[np.lexsort((ratings.times, ratings.values))[::-1][offset : offset + limit]]
    movies = map(snapshot.catalogue.__getitem__, page.movie_keys.tolist())
    return [
        {"movie": movie.id, "title": movie.title, "rating": rating}
        for movie, rating in zip(movies, page.values.tolist(), strict=True)
    ]


def example_users(store: Store, snapshot: Snapshot, limit: int) -> dict[str, int]:
    """Some of the newest users and their numbers of ratings, those with ten or more first."""
    last = snapshot.state.last_user_key
    with store.database.read() as transaction:
        newest = sorted(users.in_range(transaction, max(last - _USERS_LOOKED_AT, 0), last))[::-1]
    counts = [(user_id, snapshot.feedback.user_count(key)) for key, user_id in newest]
    counts.sort(key=lambda each: -min(each[1], _TELLING_HISTORY))
    return {user_id: count for user_id, count in counts[:limit] if count}


def likes(snapshot: Snapshot, reasons: list[Reason]) -> list[Reason]:
    """Those of `reasons` that the model counts as likes."""
    threshold = snapshot.feedback.like_threshold
    return [reason for reason in reasons if (reason["rating"] or threshold) >= threshold]


def star_values(snapshot: Snapshot) -> list[float]:
    """The rating that each of five stars stands for: 1 to 5, or 2 to 10, or −10 to 10."""
    low, high = _range_in_use(snapshot)
    stars = np.linspace(low if low < 0 else max(low, high / STARS), high, STARS)
    scale = snapshot.state.scale
    return sorted({min(max(round(star, 4), scale.low), scale.high) for star in stars.tolist()})


def likely_range(snapshot: Snapshot, rating: float, std: float) -> tuple[float, float]:
    """The interval around a prediction in which nine real ratings in ten lie."""
    low, high = _range_in_use(snapshot)
    return max(rating - _NINE_IN_TEN * std, low), min(rating + _NINE_IN_TEN * std, high)


def _range_in_use(snapshot: Snapshot) -> tuple[float, float]:
    known = snapshot.feedback.rating_range if snapshot.feedback.ratings else snapshot.state.scale
    return float(known.low), float(known.high)


def _spread(values: Floats, counts: Ints) -> Spread:
    edges = charts.rating_edges(values)
    chart = charts.rating_bars(
        "Ratings given", edges, np.histogram(values, edges, weights=counts)[0]
    )
    return Spread(chart, float(np.average(values, weights=counts)))
