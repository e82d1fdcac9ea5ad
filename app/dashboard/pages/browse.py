"""Finding a user or a movie, and the page of each."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BeforeValidator

from app.dashboard import widgets
from app.dashboard.context import PageDep, if_available
from app.dashboard.page_route import PageRoute
from app.dashboard.rows import Rows
from app.services import catalogue, predictions, recommendations
from app.services.catalogue import MovieEntry
from app.services.list_schemas import ListOptions, RecommendOptions
from app.services.replica.snapshot import Snapshot
from app.services.schemas import TextId

router = APIRouter(route_class=PageRoute)

Words = Annotated[str, Query(max_length=200)]
PastedId = Annotated[TextId, BeforeValidator(lambda text: text.strip("\t\r\n"))]
Offset = Annotated[int, Query(ge=0, lt=2**31)]

_USER_ROWS = 15
_MOVIE_ROWS = 8
_EXAMPLE_USERS = 12
_FOUND_MOVIES = 20
_PREDICTED_MOVIES = 5


def matching_movies(snapshot: Snapshot, words: str, limit: int) -> list[MovieEntry]:
    """Search the titles. With no words, give the best-liked movies, which people tend to know."""
    if words.strip() or not snapshot.model:
        return catalogue.search_movies(snapshot, words, limit)["items"]
    liked = recommendations.popular(snapshot, None, ListOptions(n=limit))["items"]
    return [catalogue.get_movie(snapshot, item["movie"]) for item in liked]


@router.get("/ui/users")
def find_user(page: PageDep) -> Response:
    examples = widgets.example_users(page.store, page.snapshot, _EXAMPLE_USERS)
    return page.render("users", examples=examples)


@router.get("/ui/user")
def show_user(
    page: PageDep, id: PastedId, q: Words = "", offset: Offset = 0, events_offset: Offset = 0
) -> Response:
    snapshot = page.snapshot
    # An id may begin or end with a space, so spaces are dropped only if nobody has it as typed.
    user = id if snapshot.feedback.user_count(snapshot.user_key(id)) else id.strip() or id
    own = snapshot.feedback.of_user(snapshot.user_key(user))
    listing, predicted = None, []
    if snapshot.model:
        listing = recommendations.recommend(
            snapshot, user, RecommendOptions(explain=True, fallback=True)
        )
    if widgets.predicts_ratings(snapshot) and q.strip():
        movies = matching_movies(snapshot, q, _PREDICTED_MOVIES)
        predicted = [predictions.predict(snapshot, user, each["movie"], True) for each in movies]
    return page.render(
        "user",
        user=user,
        held=widgets.Amount.of(own),
        ratings=if_available(Rows.of_ratings, page, _USER_ROWS, offset, user=user),
        events=if_available(Rows.of_events, page, _USER_ROWS, events_offset, user=user),
        listing=listing,
        q=q,
        predictions=predicted,
    )


@router.get("/ui/movies")
def find_movie(page: PageDep, q: Words = "") -> Response:
    movies = matching_movies(page.snapshot, q, _FOUND_MOVIES)
    return page.render("movies", q=q, movies=movies, limit=_FOUND_MOVIES)


@router.get("/ui/movie")
def show_movie(
    page: PageDep, id: TextId, offset: Offset = 0, events_offset: Offset = 0
) -> Response:
    snapshot = page.snapshot
    movie = catalogue.get_movie(snapshot, id)
    own = snapshot.feedback.of_movie(snapshot.movie_key(id))
    return page.render(
        "movie",
        movie=movie,
        spread=widgets.spread_of(snapshot, own) if movie["ratings"] else None,
        ratings=if_available(Rows.of_ratings, page, _MOVIE_ROWS, offset, movie=id),
        types=widgets.events_by_type(own),
        events=if_available(Rows.of_events, page, _MOVIE_ROWS, events_offset, movie=id),
        listing=recommendations.similar(snapshot, None, ListOptions(fallback=True), movie_id=id)
        if snapshot.model
        else None,
    )
