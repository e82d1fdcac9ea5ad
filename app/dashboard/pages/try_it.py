"""Try it: a visitor's stars or choices, and the list that they give.

Nothing is stored. What is clicked stays in the page's address. An export is too long for that, so
the browser keeps what was read from it, and posts that with each request for the page.
"""

from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Annotated, TypeAlias

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from app.api.strict_route import MAX_BODY_BYTES, whole_body
from app.dashboard import widgets
from app.dashboard.context import PageDep
from app.dashboard.lists import RulesDep, make_list
from app.dashboard.page_route import PageRoute
from app.dashboard.pages.browse import Offset, Words
from app.errors import InvalidFile, InvalidRequest, MatineeError, NoModel
from app.files.scratch import scratch_folder
from app.rules import EventType, Scale
from app.services import catalogue, recommendations
from app.services.catalogue import MovieEntry
from app.services.list_schemas import MAX_OFFSET, ListOptions, RecommendOptions, Visitor
from app.services.replica.snapshot import Snapshot
from app.services.schemas import MAX_BATCH, Stars, TextId, VisitorEvent, VisitorRating

# What a visitor has said of each movie: a rating, or the type of an event.
Answers: TypeAlias = dict[str, float | EventType]

MAX_RATED = 50
MAX_EXPORT_BYTES = 20 * 2**20
_MAX_EXPORTED = MAX_BATCH - MAX_RATED
_CHOICES = 8
_UNMATCHED_SHOWN = 5
# What a visitor can say of a movie where the model has learnt from no stars.
_ANSWERS: dict[EventType, str] = {"like": "I’d choose this", "dismiss": "Not for me"}


class _RoomyRoute(PageRoute):
    max_body_bytes = MAX_BODY_BYTES


router = APIRouter(route_class=_RoomyRoute)


class Export(BaseModel):
    """What was read from a person's export."""

    answers: dict[TextId, Stars | EventType] = Field(max_length=_MAX_EXPORTED)
    left_out: int
    unmatched: list[str] = Field(max_length=_UNMATCHED_SHOWN)


@router.api_route("/ui/try", methods=["GET", "POST"])
def try_it(
    page: PageDep,
    rules: RulesDep,
    rated: Annotated[list[str], Query(default_factory=list)],
    q: Words = "",
    offset: Offset = 0,
    export: Export | None = None,
) -> Response:
    snapshot = page.snapshot
    if not snapshot.model:
        return page.render("error", code=NoModel.code, detail="")
    earlier, given = export.answers if export else {}, _given(snapshot, rated)
    visitor = _visitor(earlier | given)
    make = partial(recommendations.recommend, snapshot, visitor)
    return page.render(
        "try",
        q=q,
        offset=offset,
        per_page=_CHOICES,
        choices=_choices(snapshot, q, offset, _visitor(earlier)),
        answers=_ANSWERS,
        given=earlier | given,
        clicked=given,
        rated=[catalogue.get_movie(snapshot, movie_id) for movie_id in given],
        is_full=len(given) == MAX_RATED,
        export=export,
        visitor=visitor._asdict(),
        shown=make_list(page, make, RecommendOptions, rules, explain=True, fallback=True),
    )


@router.post("/ui/try/export")
async def read_export(page: PageDep) -> Response:
    """The ratings in the file that is posted, or why there are none."""
    try:
        with page.runtime.transfer():
            content = await whole_body(page.request, MAX_EXPORT_BYTES)
            export = await run_in_threadpool(_read, page.snapshot, content)
    except MatineeError as error:
        return JSONResponse({"refusal": str(error)})
    return JSONResponse(export.model_dump())


def _read(snapshot: Snapshot, content: bytes) -> Export:
    from app.services.own_ratings import read_own_ratings  # Arrow is slow to import

    has_stars, stars = widgets.offers_stars(snapshot), widgets.star_values(snapshot)
    lowest = min(stars[0], max(snapshot.feedback.rating_range.low, snapshot.state.scale.low))
    scale = Scale(lowest, stars[-1]) if has_stars else Scale(0, 10)
    with scratch_folder() as folder:
        (path := folder / "export").write_bytes(content)
        try:
            own = read_own_ratings(path, snapshot.catalogue, scale)
        except InvalidFile as error:  # whose advice is on options that this page does not have
            cause = str(error).partition(". ")[0].rstrip(".")
            raise InvalidFile(f"{cause}. Choose the ratings.csv of your export.") from None
    if not own.ratings:
        raise InvalidFile("None of the movies that are rated in this file is in the catalogue.")
    answers: Answers = {
        movie_id: rating if has_stars else _as_event(rating)
        for movie_id, rating in islice(own.ratings.items(), _MAX_EXPORTED)
    }
    left_out = len(own.unmatched) + len(own.ratings) - len(answers)
    return Export(answers=answers, left_out=left_out, unmatched=own.unmatched[:_UNMATCHED_SHOWN])


def _as_event(out_of_ten: float) -> EventType:
    return "like" if out_of_ten >= 7 else "dismiss" if out_of_ten <= 4 else "play"


def _choices(snapshot: Snapshot, words: str, offset: int, known: Visitor) -> list[MovieEntry]:
    """What the search finds, or else the movies that tell most, which stay put when rated."""
    if words.strip():
        return catalogue.search_movies(snapshot, words, _CHOICES)["items"]
    options = ListOptions(n=_CHOICES, offset=min(offset, MAX_OFFSET))
    questions = recommendations.onboarding(snapshot, known, options)["items"]
    return [catalogue.get_movie(snapshot, item["movie"]) for item in questions]


def _visitor(answers: Answers) -> Visitor:
    ratings: list[VisitorRating] = []
    events: list[VisitorEvent] = []
    for movie_id, answer in answers.items():
        if isinstance(answer, str):
            events.append({"movie": movie_id, "type": answer})
        else:
            ratings.append({"movie": movie_id, "rating": answer})
    return Visitor(ratings, events)


def _given(snapshot: Snapshot, entries: list[str]) -> Answers:
    """Each entry is ANSWER:MOVIE, or :MOVIE to undo. The last for a known movie counts."""
    given: Answers = {}
    for entry in entries:
        answer, _, movie_id = entry.partition(":")
        if not (movie := snapshot.catalogue.find(movie_id)):
            continue
        if not answer:
            given.pop(movie.id, None)
        elif movie.id in given or len(given) < MAX_RATED:
            given[movie.id] = (
                answer if answer in _ANSWERS else _rating(answer, snapshot.state.scale)
            )
    return given


def _rating(text: str, scale: Scale) -> float:
    with suppress(ValueError):
        if (rating := float(text)) in scale:
            return rating
    raise InvalidRequest(f"rated: give a rating from {scale}, like or dismiss, and then :MOVIE")
