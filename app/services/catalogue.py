"""Reading, searching and editing the catalogue."""

from typing_extensions import TypedDict

from app.errors import UnknownMovie
from app.files.titles import year_in_title
from app.records import Attributes, Movie
from app.services.replica.follower import Replica
from app.services.replica.snapshot import Snapshot
from app.services.schemas import MovieChange
from app.storage import movies


class MovieEntry(TypedDict):
    """`ratings` and `events` are how many of each the movie has."""

    movie: str
    title: str | None
    genres: tuple[str, ...]
    year: int | None
    hidden: bool
    attributes: Attributes
    ratings: int
    events: int


class MovieEntries(TypedDict):
    items: list[MovieEntry]


def put_movie(replica: Replica, movie_id: str, change: MovieChange) -> MovieEntry:
    title, fields = change.get("title"), set(change)
    year = change.get("year", year_in_title(title) if title else None)
    genres, hidden = tuple(change.get("genres", ())), change.get("hidden", False)
    given = Movie(0, movie_id, title, genres, year, hidden, change.get("attributes", {}))
    with replica.write() as transaction:
        (movie,) = movies.put(transaction, [given], fields)
    return _entry(replica.snapshot, movie)


def get_movie(snapshot: Snapshot, movie_id: str) -> MovieEntry:
    if movie := snapshot.catalogue.find(movie_id):
        return _entry(snapshot, movie)
    raise UnknownMovie(f"Movie {movie_id} is not in the catalogue and has no ratings or events.")


def search_movies(snapshot: Snapshot, text: str, limit: int) -> MovieEntries:
    found = snapshot.catalogue.search(text, limit, snapshot.feedback.movie_counts())
    return {"items": [_entry(snapshot, movie) for movie in found]}


def _entry(snapshot: Snapshot, movie: Movie) -> MovieEntry:
    ratings = snapshot.feedback.movie_rating_count(movie.key)
    return {
        "movie": movie.id,
        "title": movie.title,
        "genres": movie.genres,
        "year": movie.year,
        "hidden": movie.hidden,
        "attributes": movie.attributes,
        "ratings": ratings,
        "events": snapshot.feedback.movie_count(movie.key) - ratings,
    }
