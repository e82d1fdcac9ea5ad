"""The catalogue."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, Path, Query, Request
from pydantic import BaseModel, Field

from app.api.auth import APPLICATION
from app.api.dependencies import RuntimeDep, compute
from app.api.examples import MOVIE, NEW_MOVIE
from app.api.problems import documented
from app.api.strict_route import StrictRoute
from app.errors import Conflict, Unavailable, UnknownMovie
from app.services import catalogue
from app.services.catalogue import MovieEntries, MovieEntry
from app.services.schemas import MAX_LIST, MovieChange, TextId

router = APIRouter(tags=["Catalogue"], route_class=StrictRoute)


class SearchQuery(BaseModel, extra="forbid"):
    q: str = Field("", max_length=200, description="Words of a title, or an id.", examples=["toy"])
    limit: int = Field(20, ge=1, le=MAX_LIST)


@router.get("/movies", dependencies=[APPLICATION])
async def search_movies(
    query: Annotated[SearchQuery, Query()], runtime: RuntimeDep, request: Request
) -> MovieEntries:
    """Search the catalogue."""
    search = partial(catalogue.search_movies, runtime.replica.snapshot, query.q, query.limit)
    return await compute(request, search)


@router.get("/movies/{id:text}", dependencies=[APPLICATION], responses=documented(UnknownMovie))
async def get_movie(
    id: Annotated[TextId, Path(examples=[MOVIE])], runtime: RuntimeDep
) -> MovieEntry:
    """Show one movie."""
    return catalogue.get_movie(runtime.replica.snapshot, id)


_EXAMPLE = {"title": "Dune (2021)", "genres": ["Adventure", "Sci-Fi"]}


@router.put("/movies/{id:text}", responses=documented(Conflict, Unavailable))
def put_movie(
    id: Annotated[TextId, Path(examples=[NEW_MOVIE])],
    body: Annotated[MovieChange, Body(examples=[_EXAMPLE])],
    runtime: RuntimeDep,
) -> MovieEntry:
    """Add, change or hide a movie.

    Fields that are left out keep their values. A hidden movie leaves every list at once.
    """
    return catalogue.put_movie(runtime.replica, id, body)
