"""Ranked lists of movies."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Self, TypeVar

from fastapi import APIRouter, Body, Query, Request
from fastapi.openapi.models import Example
from pydantic import BaseModel, Field, model_validator

from app.api.auth import APPLICATION
from app.api.dependencies import RuntimeDep, compute
from app.api.examples import BABE, THE_SHINING, TOY_STORY, USER
from app.api.fast_route import FastRoute
from app.api.metrics import counted
from app.api.problems import documented
from app.api.strict_route import merged_options
from app.errors import NoModel, NoRatings, UnknownMovie, UnknownUser
from app.services import recommendations
from app.services.list_schemas import (
    MAX_GROUP,
    Group,
    ListOptions,
    MovieList,
    Recipient,
    Recommendations,
    RecommendOptions,
    Visitor,
)
from app.services.predictions import or_now
from app.services.recommendations import Shortlist
from app.services.replica.snapshot import Snapshot
from app.services.results.showing import Showing
from app.services.schemas import MAX_BATCH, Id, TextId, VisitorEvent, VisitorRating

Answer = TypeVar("Answer", bound=MovieList)
Options = TypeVar("Options", bound=ListOptions)

router = APIRouter(
    tags=["Predictions and lists"], route_class=FastRoute, dependencies=[APPLICATION]
)

_Days = Annotated[
    Annotated[float, Field(gt=0, le=100_000)] | None,
    Field(description="Count only the likes of this many last days."),
]
_LARGE_CATALOGUE = 20_000


class RecommendQuery(RecommendOptions):
    user: TextId = Field(examples=[USER])


class ListQuery(ListOptions):
    user: TextId | None = Field(None, description="Leave out what this user's own list would.")


class SimilarQuery(ListQuery):
    movie: TextId = Field(examples=[TOY_STORY])


class PopularQuery(ListQuery):
    days: _Days = None


class Given(BaseModel, strict=True):
    """What the POST form of a list takes beside its options."""

    user: Id | None = Field(None, description="A stored user.")
    users: Annotated[list[Id], Field(min_length=1, max_length=MAX_GROUP)] | None = Field(
        None, description="Several stored users, who are to share the list."
    )
    ratings: Annotated[list[VisitorRating], Field(max_length=MAX_BATCH, fail_fast=True)] | None = (
        Field(None, description="A visitor's ratings, which are not stored.")
    )
    events: Annotated[list[VisitorEvent], Field(max_length=MAX_BATCH, fail_fast=True)] | None = (
        Field(None, description="A visitor's events, likewise.")
    )
    candidates: Annotated[list[Id], Field(max_length=MAX_BATCH, fail_fast=True)] | None = Field(
        None, description="Rank only these movies."
    )

    @property
    def who(self) -> Recipient:
        if self.ratings is None and self.events is None:
            return Group(self.users) if self.users else self.user
        return Visitor(self.ratings or [], self.events or [])

    @model_validator(mode="after")
    def _names_one_recipient(self) -> Self:
        named = bool(self.user) + bool(self.users) + isinstance(self.who, Visitor)
        if named > 1 or (not named and isinstance(self, RecommendOptions)):
            raise ValueError("Give one of `user`, `users`, or a visitor's `ratings` and `events`")
        return self


class RecommendBody(Given, RecommendOptions, strict=True):
    pass


class OnboardingBody(Given, ListOptions, strict=True):
    pass


class SimilarBody(Given, ListOptions, strict=True):
    movie: Id


class PopularBody(Given, ListOptions, strict=True):
    days: _Days = None


_RATINGS = [
    {"movie": TOY_STORY, "rating": 5},
    {"movie": BABE, "rating": 5},
    {"movie": THE_SHINING, "rating": 1},
]
_EXAMPLES = {
    "visitor": Example(summary="A visitor", value={"ratings": _RATINGS, "explain": True}),
    "shortlist": Example(
        summary="A shortlist", value={"user": USER, "candidates": [TOY_STORY, BABE, "356"]}
    ),
}
_PERSONAL_ERRORS = documented(UnknownUser, NoRatings, NoModel)


@router.get("/recommend", responses=_PERSONAL_ERRORS)
async def recommend(
    query: Annotated[RecommendQuery, Query()], runtime: RuntimeDep, request: Request
) -> Recommendations:
    """List the movies that a user is most likely to choose and like."""
    make = partial(_counted_list, request)
    return await _serve(request, runtime, make, query.user, query)


@router.post("/recommend", responses=_PERSONAL_ERRORS)
async def recommend_given(
    body: Annotated[RecommendBody, Body(openapi_examples=_EXAMPLES)],
    query: Annotated[RecommendOptions, Query()],
    runtime: RuntimeDep,
    request: Request,
) -> Recommendations:
    """List movies for a visitor who is not stored, or for a group, or rank a shortlist.

    As in the POST form of every list, the options can be in the query or in the body.
    """
    make = partial(_counted_list, request)
    return await _serve(request, runtime, make, body.who, _both(query, body), body.candidates)


@router.get("/similar", responses=documented(UnknownMovie, NoModel))
async def similar(
    query: Annotated[SimilarQuery, Query()], runtime: RuntimeDep, request: Request
) -> MovieList:
    """List the movies that are most like one movie."""
    make = partial(recommendations.similar, movie_id=query.movie)
    return await _serve(request, runtime, make, query.user, query)


@router.post("/similar", responses=documented(UnknownMovie, NoModel))
async def similar_given(
    body: Annotated[SimilarBody, Body(examples=[{"movie": TOY_STORY, "ratings": _RATINGS}])],
    query: Annotated[ListOptions, Query()],
    runtime: RuntimeDep,
    request: Request,
) -> MovieList:
    """List the movies that are most like one movie, less what a visitor or a group has had."""
    make = partial(recommendations.similar, movie_id=body.movie)
    return await _serve(request, runtime, make, body.who, _both(query, body), body.candidates)


@router.get("/popular", responses=documented(NoModel))
async def popular(
    query: Annotated[PopularQuery, Query()], runtime: RuntimeDep, request: Request
) -> MovieList:
    """List the best-liked movies, of all time or of late."""
    make = partial(recommendations.popular, days=query.days)
    return await _serve(request, runtime, make, query.user, query)


@router.post("/popular", responses=documented(NoModel))
async def popular_given(
    body: Annotated[PopularBody, Body(examples=[{"ratings": _RATINGS}])],
    query: Annotated[ListOptions, Query()],
    runtime: RuntimeDep,
    request: Request,
) -> MovieList:
    """List the best-liked movies, less what a visitor or a group has had."""
    make = partial(recommendations.popular, days=body.days)
    return await _serve(request, runtime, make, body.who, _both(query, body), body.candidates)


@router.get("/onboarding", responses=documented(NoModel))
async def onboarding(
    query: Annotated[ListQuery, Query()], runtime: RuntimeDep, request: Request
) -> MovieList:
    """List well-known movies whose ratings would tell the most about a new user."""
    return await _serve(request, runtime, recommendations.onboarding, query.user, query)


@router.post("/onboarding", responses=documented(NoModel))
async def onboarding_given(
    body: Annotated[OnboardingBody, Body(examples=[{"ratings": _RATINGS}])],
    query: Annotated[ListOptions, Query()],
    runtime: RuntimeDep,
    request: Request,
) -> MovieList:
    """List the movies to ask a visitor about next, given their answers so far."""
    options = _both(query, body)
    return await _serve(
        request, runtime, recommendations.onboarding, body.who, options, body.candidates
    )


def _counted_list(
    request: Request,
    snapshot: Snapshot,
    who: Recipient,
    options: RecommendOptions,
    shortlist: Shortlist,
) -> Recommendations:
    """A baseline is impersonal on purpose, so it must not be counted as a cold start."""
    make = partial(recommendations.recommend, snapshot, who, options, shortlist)
    return make() if options.baseline else counted(request, make)


def _both(query: ListOptions, body: Options) -> Options:
    in_body = {name: getattr(body, name) for name in body.model_fields_set}
    return body.model_copy(update=merged_options(query, in_body))


async def _serve(
    request: Request,
    runtime: RuntimeDep,
    make: Callable[[Snapshot, Recipient, Options, Shortlist], Answer],
    who: Recipient,
    options: Options,
    shortlist: Shortlist = None,
) -> Answer:
    """Every list is made here: in a thread, if it would take over a few milliseconds."""
    snapshot = runtime.replica.snapshot
    placement = options.placement or request.scope["path"].rpartition("/")[2]
    showing = Showing(runtime.tally, snapshot, placement, who, options)
    work = partial(showing.answer, partial(make, snapshot, who, options, shortlist))
    return await compute(request, work, _is_long(snapshot, who, options))


def _is_long(snapshot: Snapshot, who: Recipient, options: ListOptions) -> bool:
    if isinstance(who, Group) or options.offset + options.n > 200:
        return True
    if options.filter or options.boost:
        is_slow, at = snapshot.catalogue.is_matching_slow, or_now(options.at)
        if is_slow(options.filter, at) or is_slow(options.boost, at):
            return True
    if len(snapshot.catalogue) > _LARGE_CATALOGUE and _reads_every_movie(snapshot, options):
        return True
    history = 0
    if isinstance(who, Visitor):
        history = len(who.ratings) + len(who.events)
    elif who:
        history = snapshot.feedback.user_count(snapshot.user_key(who))
    if isinstance(options, RecommendOptions):
        return options.sort == "rating" or history * (options.n if options.explain else 1) > 10_000
    return history > 10_000


def _reads_every_movie(snapshot: Snapshot, options: ListOptions) -> bool:
    if isinstance(options, SimilarQuery | SimilarBody):
        return not snapshot.feedback.movie_count(snapshot.movie_key(options.movie))
    return isinstance(options, PopularQuery | PopularBody) and options.days is not None
