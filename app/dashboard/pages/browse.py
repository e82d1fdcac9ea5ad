"""Finding a user or a movie, and the page of each."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.dashboard import widgets
from app.dashboard.context import PageDep
from app.dashboard.page_route import PageRoute
from app.services import catalogue, predictions, ratings, recommendations
from app.services.catalogue import MovieEntry
from app.services.recommendations import Filters, ListOptions
from app.services.replica.snapshot import Snapshot
from app.services.schemas import Cursor, TextId

router = APIRouter(route_class=PageRoute)

Words = Annotated[str, Query(max_length=200)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]

_RATINGS_PER_PAGE = 15
_RATERS = 8
_EXAMPLE_USERS = 12
_FOUND_MOVIES = 20
_PREDICTED_MOVIES = 5


def matching_movies(snapshot: Snapshot, words: str, limit: int) -> list[MovieEntry]:
    """Search the titles. With no words, give the best-liked movies, which people tend to know."""
    if words.strip() or not snapshot.model:
        return catalogue.search_movies(snapshot, words, limit)["items"]
    liked = recommendations.popular(snapshot, Filters(n=limit))["items"]
    return [catalogue.get_movie(snapshot, item["movie"]) for item in liked]


@router.get("/ui/users")
def find_user(page: PageDep) -> Response:
    examples = widgets.example_users(page.store, page.snapshot, _EXAMPLE_USERS)
    return page.render("users", examples=examples)


@router.get("/ui/user")
def show_user(page: PageDep, id: TextId, q: Words = "", offset: Offset = 0) -> Response:
    snapshot, user = page.snapshot, id
    count = snapshot.feedback.user_count(snapshot.user_key(user))
    listing, predicted = None, []
    if snapshot.model:
        listing = recommendations.for_user(snapshot, user, ListOptions(explain=True, fallback=True))
    if snapshot.model and q.strip():
        movies = matching_movies(snapshot, q, _PREDICTED_MOVIES)
        predicted = [predictions.predict(snapshot, user, each["movie"], True) for each in movies]
    return page.render(
        "user",
        user=user,
        count=count,
        ratings=widgets.best_rated_by(snapshot, user, _RATINGS_PER_PAGE, offset),
        offset=offset,
        per_page=_RATINGS_PER_PAGE,
        listing=listing,
        q=q,
        predictions=predicted,
    )


@router.get("/ui/movies")
def find_movie(page: PageDep, q: Words = "") -> Response:
    movies = matching_movies(page.snapshot, q, _FOUND_MOVIES)
    return page.render("movies", q=q, movies=movies, limit=_FOUND_MOVIES)


@router.get("/ui/movie")
def show_movie(page: PageDep, id: TextId, cursor: Cursor | None = None) -> Response:
    snapshot, replica = page.snapshot, page.runtime.replica
    movie = catalogue.get_movie(snapshot, id)
    return page.render(
        "movie",
        movie=movie,
        spread=widgets.spread_of_movie(snapshot, id) if movie["ratings"] else None,
        ratings=ratings.list_ratings(page.store, replica, None, id, _RATERS, cursor),
        limit=_RATERS,
        cursor=cursor,
        listing=recommendations.similar(snapshot, id, Filters(), True) if snapshot.model else None,
    )
