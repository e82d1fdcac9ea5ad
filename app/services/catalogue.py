"""Titles, genres and hiding."""

from typing_extensions import TypedDict

from app.errors import UnknownMovie
from app.files.titles import year_in_title
from app.records import Movie
from app.services.live import Live
from app.services.shapes import MovieChange
from app.services.store import Store
from app.services.view import View
from app.storage import movies


class MovieEntry(TypedDict):
    """`ratings` is how many the movie has."""

    movie: str
    title: str | None
    genres: tuple[str, ...]
    year: int | None
    hidden: bool
    ratings: int


class MovieEntries(TypedDict):
    items: list[MovieEntry]


def put_movie(store: Store, live: Live, movie_id: str, change: MovieChange) -> MovieEntry:
    title, fields = change.get("title"), set(change)
    year = change.get("year", year_in_title(title) if title else None)
    if year is not None:
        fields.add("year")
    genres, hidden = tuple(change.get("genres", ())), change.get("hidden", False)
    with store.database.write() as transaction:
        (movie,) = movies.put(
            transaction, [Movie(0, movie_id, title, genres, year, hidden)], fields
        )
    live.refresh()
    return _entry(live.view, movie)


def get_movie(view: View, movie_id: str) -> MovieEntry:
    if movie := view.catalogue.find(movie_id):
        return _entry(view, movie)
    raise UnknownMovie(f"Movie {movie_id} is not in the catalogue and has no ratings.")


def search_movies(view: View, text: str, limit: int) -> MovieEntries:
    found = view.catalogue.search(text, limit, view.history.movie_counts())
    return {"items": [_entry(view, movie) for movie in found]}


def _entry(view: View, movie: Movie) -> MovieEntry:
    return {
        "movie": movie.id,
        "title": movie.title,
        "genres": movie.genres,
        "year": movie.year,
        "hidden": movie.hidden,
        "ratings": view.history.movie_count(movie.key),
    }
