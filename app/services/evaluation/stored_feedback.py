"""Reading all stored ratings and events at once, to evaluate on them."""

from app.records import Feedback, Movie
from app.services.store import Store
from app.settings import Settings
from app.storage import bulk_read, movies, users


def stored_feedback(settings: Settings) -> tuple[Feedback, dict[int, str], list[Movie]]:
    """The ratings and events, the user ids by key, and the movies."""
    with Store(settings) as store, store.database.read() as transaction:
        return (
            bulk_read.whole(transaction),
            users.ids_by_key(transaction),
            movies.changed_since(transaction, 0),
        )
