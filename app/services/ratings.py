"""Deleting and listing ratings."""

from collections.abc import Iterable

from typing_extensions import TypedDict

from app.services.replica.follower import Replica
from app.services.replica.reader import Reading
from app.storage import movies, ratings, users
from app.storage.database import Transaction


class Receipt(TypedDict):
    """`superseded` counts the ratings that lost to a newer one for the same user and movie."""

    stored: int
    superseded: int


class Rating(TypedDict):
    user: str
    movie: str
    rating: float
    timestamp: int


class RatingPage(TypedDict):
    """Pass `next` as `cursor` for the following page. It is null on the last."""

    items: list[Rating]
    next: str | None


def delete_rating(replica: Replica, user_id: str, movie_id: str) -> None:
    with replica.write() as transaction:
        user_key, movie = users.find(transaction, user_id), movies.find(transaction, movie_id)
        if user_key is not None and movie:
            ratings.remove(transaction, user_key, movie.key)


def list_ratings(
    reading: Reading,
    user_id: str | None = None,
    movie_id: str | None = None,
    limit: int = 100,
    cursor: str | None = None,
) -> RatingPage:
    after = int(cursor) if cursor else -1
    if movie_id is not None and user_id is None:
        # The table is ordered by user, so memory says whose ratings to fetch.
        snapshot = reading.snapshot
        raters = snapshot.feedback.of_movie(snapshot.movie_key(movie_id)).ratings().pairs()
        pairs = raters[raters > after][: limit + 1].tolist()
        found = ratings.among(reading.transaction, pairs[:limit])
    else:
        found = _page(reading.transaction, user_id, movie_id, after, limit + 1)
        pairs = [rating[0] for rating in found]
    return {
        "items": described(found[:limit], user_id),
        "next": str(pairs[limit - 1]) if len(pairs) > limit else None,
    }


def described(found: Iterable[ratings.StoredRating], user_id: str | None = None) -> list[Rating]:
    """Give `user_id` if they are all one user's."""
    return [
        {"user": user_id or user, "movie": movie, "rating": rating, "timestamp": timestamp}
        for _, user, movie, rating, timestamp in found
    ]


def _page(
    transaction: Transaction, user_id: str | None, movie_id: str | None, after: int, limit: int
) -> list[ratings.StoredRating]:
    if user_id is None:
        return ratings.page(transaction, after, limit)
    if (user_key := users.find(transaction, user_id)) is None:
        return []
    if movie_id is None:
        return ratings.page(transaction, after, limit, user_key)
    movie = movies.find(transaction, movie_id)
    return ratings.page(transaction, after, limit, user_key, movie.key) if movie else []
