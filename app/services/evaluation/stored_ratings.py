"""Reading all stored ratings at once, to evaluate on them."""

from app.records import Movie, Ratings
from app.services.store import Store
from app.settings import Settings
from app.storage import bulk_read, movies, users


def stored_ratings(settings: Settings) -> tuple[Ratings, dict[int, str], list[Movie]]:
    """The ratings, the user ids by key, and the movies."""
    with Store(settings) as store, store.database.read() as transaction:
        return (
            Ratings(*bulk_read.whole(transaction).ratings().columns()[:4]),
            users.ids_by_key(transaction),
            movies.changed_since(transaction, 0),
        )
