"""Try it: a visitor's stars and the list that they give. The stars are kept only in the URL."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.dashboard.context import PageDep
from app.dashboard.page_route import PageRoute
from app.dashboard.pages.browse import Words, matching_movies
from app.errors import InvalidRequest, NoModel
from app.services import catalogue, recommendations
from app.services.recommendations import ListOptions
from app.services.replica.snapshot import Snapshot
from app.services.schemas import VisitorRating

router = APIRouter(route_class=PageRoute)

MAX_RATED = 50
_CHOICES = 8


@router.get("/ui/try")
def try_it(
    page: PageDep, rated: Annotated[list[str], Query(default_factory=list)], q: Words = ""
) -> Response:
    snapshot = page.snapshot
    if not snapshot.model:
        return page.render("error", code=NoModel.code, detail="")
    given = _given(snapshot, rated)
    ratings: list[VisitorRating] = [{"movie": id, "rating": stars} for id, stars in given.items()]
    options = {"explain": True, "fallback": True}
    return page.render(
        "try",
        q=q,
        choices=matching_movies(snapshot, q, _CHOICES),
        given=given,
        rated=[catalogue.get_movie(snapshot, movie_id) for movie_id in given],
        is_full=len(given) == MAX_RATED,
        listing=recommendations.for_visitor(
            snapshot, recommendations.Visitor(ratings), ListOptions.model_validate(options)
        ),
        body={"ratings": ratings, **options},
    )


def _given(snapshot: Snapshot, entries: list[str]) -> dict[str, float]:
    """Each entry is RATING:MOVIE, or :MOVIE to undo. The last for a known movie counts."""
    given: dict[str, float] = {}
    for entry in entries:
        stars, _, movie_id = entry.partition(":")
        if not (movie := snapshot.catalogue.find(movie_id)):
            continue
        if not stars:
            given.pop(movie.id, None)
        elif movie.id in given or len(given) < MAX_RATED:
            try:
                given[movie.id] = float(stars)
            except ValueError:
                raise InvalidRequest("rated: give a rating and a movie, as in 4.5:318") from None
    return given
