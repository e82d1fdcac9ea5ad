"""Finding a user or a movie, and the page of each."""

from typing import Annotated

from fastapi import Response
from pydantic import BaseModel, Field

from app.dashboard import widgets
from app.dashboard.routing import Pages
from app.dashboard.visit import Visit
from app.services import catalogue, predictions, ratings, recommendations
from app.services.catalogue import MovieEntry
from app.services.recommendations import Filters, ListOptions
from app.services.replica.snapshot import Snapshot
from app.services.schemas import Cursor, TextId

pages = Pages()

Words = Annotated[str, Field(max_length=200)]

_RATINGS_PER_PAGE = 15
_RATERS = 8
_EXAMPLE_USERS = 12
_FOUND_MOVIES = 20
_PREDICTED_MOVIES = 5


class Search(BaseModel):
    q: Words = ""


class UserQuery(Search):
    id: TextId
    offset: int = Field(0, ge=0, lt=2**31)


class MovieQuery(BaseModel):
    id: TextId
    cursor: Cursor | None = None


def matching_movies(snapshot: Snapshot, words: str, limit: int) -> list[MovieEntry]:
    """With no words, the best-liked movies, which a reader is most likely to know."""
    if words.strip() or not snapshot.model:
        return catalogue.search_movies(snapshot, words, limit)["items"]
    liked = recommendations.popular(snapshot, Filters(n=limit))["items"]
    return [catalogue.get_movie(snapshot, item["movie"]) for item in liked]


@pages.add("GET /ui/users")
def find_user(visit: Visit) -> Response:
    examples = widgets.example_users(visit.store, visit.snapshot, _EXAMPLE_USERS)
    return visit.page("users", examples=examples)


@pages.add("GET /ui/user")
def show_user(visit: Visit, query: UserQuery) -> Response:
    snapshot, user = visit.snapshot, query.id
    count = snapshot.feedback.user_count(snapshot.user_key(user))
    listing, predicted = None, []
    if snapshot.model:
        listing = recommendations.for_user(snapshot, user, ListOptions(explain=True, fallback=True))
    if snapshot.model and query.q.strip():
        movies = matching_movies(snapshot, query.q, _PREDICTED_MOVIES)
        predicted = [predictions.predict(snapshot, user, each["movie"], True) for each in movies]
    return visit.page(
        "user",
        user=user,
        count=count,
        ratings=widgets.best_rated_by(snapshot, user, _RATINGS_PER_PAGE, query.offset),
        offset=query.offset,
        per_page=_RATINGS_PER_PAGE,
        listing=listing,
        q=query.q,
        predictions=predicted,
    )


@pages.add("GET /ui/movies")
def find_movie(visit: Visit, query: Search) -> Response:
    movies = matching_movies(visit.snapshot, query.q, _FOUND_MOVIES)
    return visit.page("movies", q=query.q, movies=movies, limit=_FOUND_MOVIES)


@pages.add("GET /ui/movie")
def show_movie(visit: Visit, query: MovieQuery) -> Response:
    snapshot, replica = visit.snapshot, visit.runtime.replica
    movie = catalogue.get_movie(snapshot, query.id)
    return visit.page(
        "movie",
        movie=movie,
        spread=widgets.spread_of_movie(snapshot, query.id) if movie["ratings"] else None,
        ratings=ratings.list_ratings(visit.store, replica, None, query.id, _RATERS, query.cursor),
        limit=_RATERS,
        cursor=query.cursor,
        listing=recommendations.similar(snapshot, query.id, Filters(), True)
        if snapshot.model
        else None,
    )
