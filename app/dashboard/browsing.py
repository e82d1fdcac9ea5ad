"""Finding a user or a movie, and the page of each."""

from typing import Annotated

from fastapi import Response
from pydantic import BaseModel, Field

from app.dashboard.routing import Pages
from app.dashboard.visit import Visit
from app.services import catalogue, insights, predicting, rating, recommending
from app.services.catalogue import MovieEntry
from app.services.recommending import Filters, ListOptions
from app.services.shapes import Cursor, TextId
from app.services.view import View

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


def matching_movies(view: View, words: str, limit: int) -> list[MovieEntry]:
    """With no words, the best-liked movies, which a reader is most likely to know."""
    if words.strip() or not view.model:
        return catalogue.search_movies(view, words, limit)["items"]
    liked = recommending.popular(view, Filters(n=limit))["items"]
    return [catalogue.get_movie(view, item["movie"]) for item in liked]


@pages.add("GET /ui/users")
def find_user(visit: Visit) -> Response:
    examples = insights.example_users(visit.store, visit.view, _EXAMPLE_USERS)
    return visit.page("users", examples=examples)


@pages.add("GET /ui/user")
def show_user(visit: Visit, query: UserQuery) -> Response:
    view, user = visit.view, query.id
    count = view.history.user_count(view.user_key(user))
    listing, predictions = None, []
    if view.model:
        listing = recommending.for_user(view, user, ListOptions(explain=True, fallback=True))
    if view.model and query.q.strip():
        movies = matching_movies(view, query.q, _PREDICTED_MOVIES)
        predictions = [predicting.predict(view, user, each["movie"], True) for each in movies]
    return visit.page(
        "user",
        user=user,
        count=count,
        ratings=insights.best_rated_by(view, user, _RATINGS_PER_PAGE, query.offset),
        offset=query.offset,
        per_page=_RATINGS_PER_PAGE,
        listing=listing,
        q=query.q,
        predictions=predictions,
    )


@pages.add("GET /ui/movies")
def find_movie(visit: Visit, query: Search) -> Response:
    movies = matching_movies(visit.view, query.q, _FOUND_MOVIES)
    return visit.page("movies", q=query.q, movies=movies, limit=_FOUND_MOVIES)


@pages.add("GET /ui/movie")
def show_movie(visit: Visit, query: MovieQuery) -> Response:
    view, live = visit.view, visit.service.live
    movie = catalogue.get_movie(view, query.id)
    return visit.page(
        "movie",
        movie=movie,
        spread=insights.spread_of_movie(view, query.id) if movie["ratings"] else None,
        ratings=rating.list_ratings(visit.store, live, None, query.id, _RATERS, query.cursor),
        limit=_RATERS,
        cursor=query.cursor,
        listing=recommending.similar(view, query.id, Filters(), True) if view.model else None,
    )
