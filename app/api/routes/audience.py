"""The users to tell about a movie. It names users, so it needs the admin key."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from app.api.dependencies import ReaderDep
from app.api.examples import THE_SHINING
from app.api.problems import documented
from app.api.strict_route import StrictRoute
from app.errors import NoModel, Unavailable, UnknownMovie
from app.services import audience
from app.services.audience import Audience, AudienceOptions
from app.services.schemas import TextId

router = APIRouter(tags=["Predictions and lists"], route_class=StrictRoute)


class AudienceQuery(AudienceOptions):
    movie: TextId = Field(examples=[THE_SHINING])


@router.get("/audience", name="audience", responses=documented(UnknownMovie, NoModel, Unavailable))
def get_audience(query: Annotated[AudienceQuery, Query()], runtime: ReaderDep) -> Audience:
    """List the users who most want a movie, compared with what they want in general."""
    return audience.audience(runtime.store, runtime.replica.snapshot, query.movie, query)
