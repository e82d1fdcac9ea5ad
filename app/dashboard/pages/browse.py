"""Finding a user or a movie, and the page of each."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BeforeValidator

from app.dashboard import widgets
from app.dashboard.context import PageDep, if_available
from app.dashboard.lists import RulesDep, attributes_named, make_list
from app.dashboard.page_route import PageRoute
from app.dashboard.rows import Rows
from app.errors import InvalidRequest
from app.services import catalogue, predictions, recommendations
from app.services.audience import AudienceOptions, audience
from app.services.list_schemas import ListOptions, RecommendOptions
from app.services.schemas import TextId

router = APIRouter(route_class=PageRoute)

Words = Annotated[str, Query(max_length=200)]
PastedId = Annotated[TextId, BeforeValidator(lambda text: text.strip("\t\r\n"))]
Offset = Annotated[int, Query(ge=0, lt=2**31)]
# The cursor of every page so far, each after a dot, since a cursor leads only forwards.
Trail = Annotated[str, Query(pattern=r"^(\.([0-9a-f]{2})*)*$")]

_USER_ROWS = 15
_MOVIE_ROWS = 8
_EXAMPLE_USERS = 12
_FOUND_MOVIES = 20
_PREDICTED_MOVIES = 5


@router.get("/ui/users")
def find_user(page: PageDep) -> Response:
    examples = if_available(widgets.example_users, page.store, page.snapshot, _EXAMPLE_USERS)
    return page.render("users", examples=examples)


@router.get("/ui/user")
def show_user(
    page: PageDep,
    id: PastedId,
    rules: RulesDep,
    q: Words = "",
    offset: Offset = 0,
    events_offset: Offset = 0,
) -> Response:
    snapshot = page.snapshot
    # An id may begin or end with a space, so spaces are dropped only if nobody has it as typed.
    user = id if snapshot.feedback.user_count(snapshot.user_key(id)) else id.strip() or id
    shown, predicted = None, []
    if snapshot.model:
        make = partial(recommendations.recommend, snapshot, user)
        shown = make_list(page, make, RecommendOptions, rules, explain=True, fallback=True)
    if widgets.predicts_ratings(snapshot) and q.strip():
        movies = catalogue.search_movies(snapshot, q, _PREDICTED_MOVIES)["items"]
        predicted = [predictions.predict(snapshot, user, each["movie"], True) for each in movies]
    return page.render(
        "user",
        user=user,
        held=widgets.Amount.of(snapshot.feedback.of_user(snapshot.user_key(user))),
        ratings=if_available(Rows.of_ratings, page, _USER_ROWS, offset, user=user),
        events=if_available(Rows.of_events, page, _USER_ROWS, events_offset, user=user),
        shown=shown,
        q=q,
        predictions=predicted,
    )


@router.get("/ui/movies")
def find_movie(page: PageDep, q: Words = "", filter: str = "", trail: Trail = "") -> Response:
    """Until something is asked for, this gives the best-liked movies, which people tend to know."""
    snapshot, expression = page.snapshot, filter.strip() or None
    found: dict[str, Any] = {"movies": [], "next": None, "mistake": None}
    if is_liked := bool(snapshot.model) and not (q.strip() or expression or trail):
        liked = recommendations.popular(snapshot, None, ListOptions(n=_FOUND_MOVIES))["items"]
        found["movies"] = [catalogue.get_movie(snapshot, item["movie"]) for item in liked]
        call = page.curl("GET /popular", n=_FOUND_MOVIES)
    else:
        cursor = trail.rpartition(".")[2] or None
        call = page.curl("GET /movies", q=q, filter=expression, limit=_FOUND_MOVIES, cursor=cursor)
        try:
            answer = catalogue.search_movies(snapshot, q, _FOUND_MOVIES, expression, cursor)
            found |= {"movies": answer["items"], "next": answer["next"]}
        except InvalidRequest as mistake:
            found["mistake"] = str(mistake)
    return page.render(
        "movies",
        **found,
        q=q,
        filter=filter,
        trail=trail or ".",
        is_liked=is_liked,
        call=call,
        fields=attributes_named(page, filter),
        attributes=catalogue.list_attributes(snapshot)["items"],
    )


@router.get("/ui/movie")
def show_movie(
    page: PageDep,
    id: TextId,
    rules: RulesDep,
    offset: Offset = 0,
    events_offset: Offset = 0,
    with_audience: bool = False,
) -> Response:
    """Finding the audience reads every rating and event, so it waits to be asked for."""
    snapshot = page.snapshot
    movie = catalogue.get_movie(snapshot, id)
    own = snapshot.feedback.of_movie(snapshot.movie_key(id))
    shown = fans = None
    wanted = AudienceOptions(n=_MOVIE_ROWS, fallback=True)
    if snapshot.model:
        make = partial(recommendations.similar, snapshot, None, movie_id=id)
        shown = make_list(page, make, ListOptions, rules, fallback=True)
    if snapshot.model and with_audience:
        fans = if_available(audience, page.store, snapshot, id, wanted)
    return page.render(
        "movie",
        movie=movie,
        spread=widgets.spread_of(snapshot, own) if movie["ratings"] else None,
        ratings=if_available(Rows.of_ratings, page, _MOVIE_ROWS, offset, movie=id),
        types=widgets.events_by_type(own),
        events=if_available(Rows.of_events, page, _MOVIE_ROWS, events_offset, movie=id),
        shown=shown,
        audience=fans,
        audience_options=wanted.model_dump(exclude_defaults=True),
    )
