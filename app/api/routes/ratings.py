"""Storing, reading and deleting ratings."""

from typing import Annotated

from fastapi import APIRouter, Body, Query, Request, Response
from pydantic import BaseModel, Field

from app.api.auth import APPLICATION
from app.api.dependencies import RuntimeDep, read_feedback
from app.api.examples import NEW_USER, TOY_STORY, USER
from app.api.fast_route import FastRoute
from app.api.posted import Posted
from app.api.problems import documented
from app.api.strict_route import StrictRoute
from app.errors import Overloaded, Unavailable
from app.services import ratings, sorted_pages
from app.services.batch import Batch
from app.services.ratings import RatingPage, Receipt
from app.services.replica.reader import Reading
from app.services.schemas import MAX_LIST, Cursor, NewRating, TextId

router = APIRouter(tags=["Ratings"], route_class=StrictRoute, dependencies=[APPLICATION])
fast_router = APIRouter(route_class=FastRoute)
router.include_router(fast_router)

NewRatings = Annotated[
    Batch,
    Posted(NewRating),
    Body(examples=[{"user": NEW_USER, "movie": TOY_STORY, "rating": 5}]),
]


class RatingsQuery(BaseModel, extra="forbid"):
    user: TextId | None = Field(None, examples=[USER])
    movie: TextId | None = None
    sort: sorted_pages.RatingOrder | None = Field(None, description="Needs a user or a movie.")
    limit: int = Field(100, ge=1, le=MAX_LIST)
    cursor: Cursor | None = Field(None, description="A page's `next`.")


class OneRating(BaseModel, extra="forbid"):
    user: TextId = Field(examples=[NEW_USER])
    movie: TextId = Field(examples=[TOY_STORY])


@fast_router.post("/ratings", responses=documented(Overloaded, Unavailable), status_code=201)
async def add_ratings(body: NewRatings, runtime: RuntimeDep) -> Receipt:
    """Store one rating, or an array of them.

    All are stored or none. The answer comes once they are durable and count in the lists.
    """
    return await runtime.writer.submit(body)


@fast_router.get("/ratings", responses=documented(Unavailable))
async def list_ratings(query: Annotated[RatingsQuery, Query()], request: Request) -> RatingPage:
    """List stored ratings.

    The application key must name a user.
    """
    filters, paging = (query.user, query.movie), (query.limit, query.cursor)

    def read(reading: Reading) -> RatingPage:
        if query.sort:
            return sorted_pages.sorted_ratings(reading, *filters, query.sort, *paging)
        return ratings.list_ratings(reading, *filters, *paging)

    return await read_feedback(request, query.user, read)


@router.delete(
    "/ratings", responses=documented(Unavailable), status_code=204, response_class=Response
)
def delete_rating(query: Annotated[OneRating, Query()], runtime: RuntimeDep) -> None:
    """Delete one rating, if it is there."""
    ratings.delete_rating(runtime.replica, query.user, query.movie)
