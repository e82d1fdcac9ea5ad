"""Try it: a visitor's stars or choices, which are kept only in the URL, and the list they give."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.dashboard.context import PageDep
from app.dashboard.page_route import PageRoute
from app.dashboard.pages.browse import Words, matching_movies
from app.errors import InvalidRequest, NoModel
from app.rules import EventType
from app.services import catalogue, recommendations
from app.services.list_schemas import RecommendOptions, Visitor
from app.services.replica.snapshot import Snapshot
from app.services.schemas import VisitorEvent, VisitorRating

router = APIRouter(route_class=PageRoute)

MAX_RATED = 50
_CHOICES = 8
# What a visitor can say of a movie where the model has learnt from no stars.
_ANSWERS: dict[EventType, str] = {"like": "I’d choose this", "dismiss": "Not for me"}


@router.get("/ui/try")
def try_it(
    page: PageDep, rated: Annotated[list[str], Query(default_factory=list)], q: Words = ""
) -> Response:
    snapshot = page.snapshot
    if not snapshot.model:
        return page.render("error", code=NoModel.code, detail="")
    given = _given(snapshot, rated)
    ratings: list[VisitorRating] = []
    events: list[VisitorEvent] = []
    for movie_id, answer in given.items():
        if isinstance(answer, str):
            events.append({"movie": movie_id, "type": answer})
        else:
            ratings.append({"movie": movie_id, "rating": answer})
    options = {"explain": True, "fallback": True}
    return page.render(
        "try",
        q=q,
        choices=matching_movies(snapshot, q, _CHOICES),
        answers=_ANSWERS,
        given=given,
        rated=[catalogue.get_movie(snapshot, movie_id) for movie_id in given],
        is_full=len(given) == MAX_RATED,
        listing=recommendations.recommend(
            snapshot, Visitor(ratings, events), RecommendOptions.model_validate(options)
        ),
        body={"ratings": ratings, "events": events, **options},
    )


def _given(snapshot: Snapshot, entries: list[str]) -> dict[str, float | EventType]:
    """Each entry is ANSWER:MOVIE, or :MOVIE to undo. The last for a known movie counts."""
    given: dict[str, float | EventType] = {}
    for entry in entries:
        answer, _, movie_id = entry.partition(":")
        if not (movie := snapshot.catalogue.find(movie_id)):
            continue
        if not answer:
            given.pop(movie.id, None)
        elif movie.id in given or len(given) < MAX_RATED:
            try:
                given[movie.id] = answer if answer in _ANSWERS else float(answer)
            except ValueError:
                advice = "give a rating, like or dismiss, and a movie, as in 4.5:318"
                raise InvalidRequest(f"rated: {advice}") from None
    return given
