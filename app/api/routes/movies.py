"""The catalogue."""

import asyncio
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, Path, Query, Request, Response
from pydantic import BaseModel, Field

from app.api.auth import APPLICATION
from app.api.dependencies import RuntimeDep, compute
from app.api.examples import MOVIE, NEW_MOVIE
from app.api.fast_route import FastRoute
from app.api.problems import documented
from app.api.strict_route import StrictRoute
from app.errors import Conflict, Overloaded, Unavailable, UnknownMovie
from app.services import catalogue, catalogue_edits
from app.services.catalogue import AttributeEntries, MovieEntries, MovieEntry
from app.services.predictions import or_now
from app.services.schemas import MAX_LIST, At, MovieChange, TextId

router = APIRouter(tags=["Catalogue"], route_class=StrictRoute)
fast_router = APIRouter(route_class=FastRoute)
router.include_router(fast_router)

_LONG_PAGE = 100


class SearchQuery(BaseModel, extra="forbid"):
    q: str = Field("", max_length=200, description="Words of a title, or an id.", examples=["toy"])
    filter: str | None = Field(
        None, description="Only movies for which this holds.", examples=["year >= 1995"]
    )
    at: At = None
    limit: int = Field(20, ge=1, le=MAX_LIST)
    cursor: str | None = Field(
        None, pattern="^([0-9a-f]{2})+$", max_length=1024, description="A page's `next`."
    )


@fast_router.get("/movies", dependencies=[APPLICATION])
async def search_movies(
    query: Annotated[SearchQuery, Query()], runtime: RuntimeDep, request: Request
) -> MovieEntries:
    """Search the catalogue, or with no `q` page through it in order of id."""
    snapshot, asked = runtime.replica.snapshot, (query.filter, query.cursor, query.at)
    search = partial(catalogue.search_movies, snapshot, query.q, query.limit, *asked)
    if query.q and snapshot.catalogue.is_search_slow:
        return await asyncio.to_thread(search)  # so that lists do not lose their threads to it
    is_slow = snapshot.catalogue.is_matching_slow(query.filter, or_now(query.at))
    return await compute(request, search, is_long=is_slow or query.limit > _LONG_PAGE)


@router.get("/movies/{id:text}", dependencies=[APPLICATION], responses=documented(UnknownMovie))
async def get_movie(
    id: Annotated[TextId, Path(examples=[MOVIE])], runtime: RuntimeDep
) -> MovieEntry:
    """Show one movie."""
    return catalogue.get_movie(runtime.replica.snapshot, id)


_EXAMPLE = {
    "title": "Dune (2021)",
    "genres": ["Adventure", "Sci-Fi"],
    "attributes": {"price": 3.99, "age_rating": "PG-13", "regions": ["DE", "US"]},
}


@fast_router.put("/movies/{id:text}", responses=documented(Conflict, Overloaded, Unavailable))
async def put_movie(
    id: Annotated[TextId, Path(examples=[NEW_MOVIE])],
    body: Annotated[MovieChange, Body(examples=[_EXAMPLE])],
    runtime: RuntimeDep,
) -> MovieEntry:
    """Add, change or hide a movie.

    Fields that are left out keep their values. A hidden movie leaves every list at once.
    """
    return await runtime.movie_writer.submit([catalogue_edits.edit_of(id, body)])


@router.delete(
    "/movies/{id:text}", responses=documented(Unavailable), status_code=204, response_class=Response
)
def delete_movie(id: Annotated[TextId, Path(examples=[NEW_MOVIE])], runtime: RuntimeDep) -> None:
    """Delete a movie, if it is there.

    Its ratings and events go with it. To keep those, hide it instead.
    """
    catalogue_edits.delete_movie(runtime.replica, id)


@router.get("/attributes", dependencies=[APPLICATION])
async def list_attributes(runtime: RuntimeDep, request: Request) -> AttributeEntries:
    """List the attributes, with their kinds and their commonest values."""
    return await compute(request, partial(catalogue.list_attributes, runtime.replica.snapshot))
