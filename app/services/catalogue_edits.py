"""Adding, changing and deleting movies."""

from collections.abc import Sequence

from app.errors import MatineeError
from app.files.titles import year_in_title
from app.records import Movie
from app.services.catalogue import MovieEntry, entry
from app.services.replica.follower import Replica
from app.services.schemas import MovieChange
from app.storage import events, movies, ratings
from app.storage.movies import Edit


def edit_of(movie_id: str, change: MovieChange) -> Edit:
    title = change.get("title")
    year = change.get("year", year_in_title(title) if title else None)
    genres, hidden = tuple(change.get("genres", ())), change.get("hidden", False)
    movie = Movie(0, movie_id, title, genres, year, hidden, change.get("attributes", {}))
    return Edit(movie, set(change))


def store_edits(
    replica: Replica, requests: Sequence[list[Edit]]
) -> list[MovieEntry | MatineeError]:
    """Commit several requests, of one edit each. One that is refused does not harm the others."""
    with replica.write() as transaction:
        outcomes = movies.edit(transaction, [edit for (edit,) in requests])
    snapshot = replica.snapshot
    return [entry(snapshot, one) if isinstance(one, Movie) else one for one in outcomes]


def delete_movie(replica: Replica, movie_id: str) -> None:
    """With its ratings and events, in one commit."""
    with replica.write() as transaction:
        if movie := movies.find(transaction, movie_id):
            # The tables are ordered by user, so memory says whose feedback to delete.
            own = replica.snapshot.caught_up(transaction).feedback.of_movie(movie.key)
            transaction.allow_slow()
            ratings.remove_these(transaction, own.ratings())
            events.remove_series(transaction, own.events())
            movies.remove(transaction, movie)
