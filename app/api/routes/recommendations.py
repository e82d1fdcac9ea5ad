"""Ranked lists of movies."""

from functools import partial
from typing import Annotated, Self

from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.openapi.models import Example
from pydantic import Field, model_validator

from app.api.auth import APPLICATION
from app.api.dependencies import RuntimeDep, compute
from app.api.examples import BABE, THE_SHINING, TOY_STORY, USER
from app.api.fast_route import FastRoute, json_response
from app.api.metrics import counted
from app.api.problems import documented
from app.api.strict_route import StrictRoute, merged_options
from app.errors import NoModel, NoRatings, UnknownMovie, UnknownUser
from app.services import recommendations
from app.services.recommendations import Filters, ListOptions, MovieList, Recommendations, Visitor
from app.services.replica.snapshot import Snapshot
from app.services.schemas import MAX_BATCH, Fallback, Id, TextId, VisitorEvent, VisitorRating

router = APIRouter(
    tags=["Predictions and lists"], route_class=StrictRoute, dependencies=[APPLICATION]
)
fast_router = APIRouter(route_class=FastRoute)
router.include_router(fast_router)


class RecommendQuery(ListOptions):
    user: TextId = Field(examples=[USER])


class RecommendBody(ListOptions, strict=True):
    user: Id | None = Field(None, description="A stored user. Give this, or a visitor's feedback.")
    ratings: Annotated[list[VisitorRating], Field(max_length=MAX_BATCH, fail_fast=True)] | None = (
        Field(None, description="A visitor's ratings, which are not stored.")
    )
    events: Annotated[list[VisitorEvent], Field(max_length=MAX_BATCH, fail_fast=True)] | None = (
        Field(None, description="A visitor's events, likewise.")
    )
    candidates: Annotated[list[Id], Field(max_length=MAX_BATCH, fail_fast=True)] | None = Field(
        None, description="Rank only these movies."
    )

    @model_validator(mode="after")
    def _is_for_somebody(self) -> Self:
        if (self.user is None) == (self.ratings is None and self.events is None):
            raise ValueError("Give either `user` or a visitor's `ratings` or `events` in the body")
        return self


class SimilarQuery(Filters):
    movie: TextId = Field(examples=[TOY_STORY])
    fallback: Fallback = False


class PopularQuery(Filters):
    days: float | None = Field(
        None, gt=0, le=100_000, description="Count only the likes of this many last days."
    )


@fast_router.get("/recommend", responses=documented(UnknownUser, NoRatings, NoModel))
async def recommend(
    query: Annotated[RecommendQuery, Query()], runtime: RuntimeDep, request: Request
) -> Recommendations:
    """List the movies that a user is most likely to choose and like."""
    return await _personal_list(request, runtime.replica.snapshot, query.user, query)


_VISITOR = {
    "ratings": [
        {"movie": TOY_STORY, "rating": 5},
        {"movie": BABE, "rating": 5},
        {"movie": THE_SHINING, "rating": 1},
    ],
    "explain": True,
}
_SHORTLIST = {"user": USER, "candidates": [TOY_STORY, BABE, "356"]}
_EXAMPLES = {
    "visitor": Example(summary="A visitor", value=_VISITOR),
    "shortlist": Example(summary="A shortlist", value=_SHORTLIST),
}


@fast_router.post("/recommend", responses=documented(UnknownUser, NoRatings, NoModel))
async def recommend_given(
    body: Annotated[RecommendBody, Body(openapi_examples=_EXAMPLES)],
    query: Annotated[ListOptions, Query()],
    runtime: RuntimeDep,
    request: Request,
) -> Recommendations:
    """List movies for a visitor who is not stored, or rank a shortlist.

    The options of `GET /recommend` can be in the query or in the body.
    """
    in_body = {name: getattr(body, name) for name in body.model_fields_set}
    options = body.model_copy(update=merged_options(query, in_body))
    who = body.user or Visitor(body.ratings or [], body.events or [])
    return await _personal_list(request, runtime.replica.snapshot, who, options, body.candidates)


@router.get("/similar", response_model=MovieList, responses=documented(UnknownMovie, NoModel))
async def similar(
    query: Annotated[SimilarQuery, Query()], runtime: RuntimeDep, request: Request
) -> Response:
    """List the movies that are most like one movie."""
    make = partial(
        recommendations.similar, runtime.replica.snapshot, query.movie, query, query.fallback
    )
    return json_response(await compute(request, make))


@router.get("/popular", response_model=MovieList, responses=documented(NoModel))
async def popular(
    query: Annotated[PopularQuery, Query()], runtime: RuntimeDep, request: Request
) -> Response:
    """List the best-liked movies, of all time or of late."""
    make = partial(recommendations.popular, runtime.replica.snapshot, query, query.days)
    return json_response(await compute(request, make))


async def _personal_list(
    request: Request,
    snapshot: Snapshot,
    who: str | Visitor,
    options: ListOptions,
    candidates: list[str] | None = None,
) -> Recommendations:
    """The list of a user or a visitor: in a thread, if it would take over a few milliseconds."""
    if isinstance(who, str):
        make = partial(recommendations.for_user, snapshot, who, options, candidates)
        history = snapshot.feedback.user_count(snapshot.user_key(who))
    else:
        make = partial(recommendations.for_visitor, snapshot, who, options, candidates)
        history = len(who.ratings) + len(who.events)
    work = history * (options.n if options.explain else 1)
    is_long = options.offset + options.n > 200 or work > 10_000 or options.sort == "rating"
    return await compute(request, partial(counted, request, make), is_long)
