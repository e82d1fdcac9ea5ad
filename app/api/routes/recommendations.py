"""Ranked lists of movies."""

from functools import partial
from typing import Annotated, Self

from fastapi import Body, Query, Request
from fastapi.openapi.models import Example
from pydantic import Field, model_validator

from app.api.examples import BABE, THE_SHINING, TOY_STORY, USER
from app.api.metrics import counted
from app.api.parsing import merged_options
from app.api.routing import Router, RuntimeDep, in_thread
from app.errors import NoModel, UnknownMovie, UnknownUser
from app.services import recommendations
from app.services.access import Role
from app.services.recommendations import Filters, ListOptions, MovieList, Recommendations
from app.services.schemas import MAX_BATCH, Fallback, Id, TextId, VisitorRating

router = Router("Predictions and lists")


class RecommendQuery(ListOptions):
    user: TextId = Field(examples=[USER])


class RecommendBody(ListOptions, strict=True):
    user: Id | None = Field(None, description="A stored user. Give this or `ratings`.")
    ratings: Annotated[list[VisitorRating], Field(max_length=MAX_BATCH, fail_fast=True)] | None = (
        Field(None, description="A visitor's ratings, which are not stored.")
    )
    candidates: Annotated[list[Id], Field(max_length=MAX_BATCH, fail_fast=True)] | None = Field(
        None, description="Rank only these movies."
    )

    @model_validator(mode="after")
    def _is_for_somebody(self) -> Self:
        if (self.user is None) == (self.ratings is None):
            raise ValueError("Give either `user` or `ratings` in the body")
        return self


class SimilarQuery(Filters):
    movie: TextId = Field(examples=[TOY_STORY])
    fallback: Fallback = False


class PopularQuery(Filters):
    days: float | None = Field(
        None, gt=0, le=100_000, description="Count only the ratings of this many last days."
    )


@router.endpoint("GET /recommend", Role.APPLICATION, UnknownUser, NoModel)
async def recommend(
    query: Annotated[RecommendQuery, Query()], runtime: RuntimeDep, request: Request
) -> Recommendations:
    """List the movies that a user is most likely to watch and like."""
    snapshot = runtime.replica.snapshot
    make = partial(counted, request, recommendations.for_user, snapshot, query.user, query)
    ratings = snapshot.feedback.user_count(snapshot.user_key(query.user)) if query.explain else 0
    return await in_thread(request, make) if _is_long(query, ratings) else make()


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


@router.endpoint("POST /recommend", Role.APPLICATION, UnknownUser, NoModel)
async def recommend_given(
    body: Annotated[RecommendBody, Body(openapi_examples=_EXAMPLES)],
    query: Annotated[ListOptions, Query()],
    runtime: RuntimeDep,
    request: Request,
) -> Recommendations:
    """List movies for a visitor who is not stored, or rank a shortlist.

    The options of `GET /recommend` can be in the query or in the body.
    """
    snapshot = runtime.replica.snapshot
    in_body = {name: getattr(body, name) for name in body.model_fields_set}
    options = body.model_copy(update=merged_options(query, in_body))
    if body.user is not None:
        make = partial(counted, request, recommendations.for_user, snapshot, body.user)
        ratings = snapshot.feedback.user_count(snapshot.user_key(body.user))
    else:
        make = partial(counted, request, recommendations.for_visitor, snapshot, body.ratings)
        ratings = len(body.ratings or ())
    make = partial(make, options, body.candidates)
    return await in_thread(request, make) if _is_long(options, ratings) else make()


@router.endpoint("GET /similar", Role.APPLICATION, UnknownMovie, NoModel)
async def similar(
    query: Annotated[SimilarQuery, Query()], runtime: RuntimeDep, request: Request
) -> MovieList:
    """List the movies that are most like one movie."""
    make = partial(
        recommendations.similar, runtime.replica.snapshot, query.movie, query, query.fallback
    )
    return await in_thread(request, make)


@router.endpoint("GET /popular", Role.APPLICATION, NoModel)
async def popular(
    query: Annotated[PopularQuery, Query()], runtime: RuntimeDep, request: Request
) -> MovieList:
    """List the best-liked movies, of all time or of late."""
    make = partial(recommendations.popular, runtime.replica.snapshot, query, query.days)
    return await in_thread(request, make)


def _is_long(options: ListOptions, ratings: int) -> bool:
    """Whether a list would hold up the event loop for more than a few milliseconds."""
    return (
        options.offset + options.n > 200 or ratings * (options.n if options.explain else 5) > 10_000
    )
