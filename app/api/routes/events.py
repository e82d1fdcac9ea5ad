"""Storing, reading and deleting events."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Request, Response
from pydantic import BaseModel, Field

from app.api.auth import APPLICATION
from app.api.dependencies import RuntimeDep, read_feedback
from app.api.examples import BABE, NEW_USER
from app.api.fast_route import FastRoute
from app.api.posted import Posted
from app.api.problems import documented
from app.api.strict_route import StrictRoute
from app.errors import Overloaded, Unavailable
from app.rules import EventType
from app.services import events, sorted_pages
from app.services.batch import Batch
from app.services.events import EventPage, EventReceipt
from app.services.replica.reader import Reading
from app.services.schemas import MAX_LIST, Cursor, EventCursor, NewEvent, TextId

router = APIRouter(tags=["Events"], route_class=StrictRoute, dependencies=[APPLICATION])
fast_router = APIRouter(route_class=FastRoute)
router.include_router(fast_router)

NewEvents = Annotated[
    Batch,
    Posted(NewEvent),
    Body(examples=[{"user": NEW_USER, "movie": BABE, "type": "play"}]),
]


class EventsQuery(BaseModel, extra="forbid"):
    user: TextId | None = Field(None, examples=[NEW_USER])
    movie: TextId | None = None
    type: EventType | None = None
    sort: Literal["newest"] | None = Field(None, description="Needs a user or a movie.")
    limit: int = Field(100, ge=1, le=MAX_LIST)
    cursor: EventCursor | Cursor | None = Field(None, description="A page's `next`.")


class UsersEvents(BaseModel, extra="forbid"):
    user: TextId = Field(examples=[NEW_USER])
    movie: TextId | None = Field(None, examples=[BABE])
    type: EventType | None = None


@fast_router.post("/events", responses=documented(Overloaded, Unavailable), status_code=201)
async def add_events(body: NewEvents, runtime: RuntimeDep) -> EventReceipt:
    """Store one event, or an array of them.

    All are stored or none. The answer comes once they are durable and count in the lists.
    An event that has a timestamp is safe to send again.
    """
    receipt = await runtime.writer.submit(body)
    return {"stored": receipt["stored"], "repeated": receipt["superseded"]}


@fast_router.get("/events", responses=documented(Unavailable))
async def list_events(query: Annotated[EventsQuery, Query()], request: Request) -> EventPage:
    """List stored events.

    The application key must name a user.
    """
    filters, paging = (query.user, query.movie, query.type), (query.limit, query.cursor)

    def read(reading: Reading) -> EventPage:
        find = sorted_pages.newest_events if query.sort else events.list_events
        return find(reading, *filters, *paging)

    return await read_feedback(request, query.user, read)


@router.delete(
    "/events", responses=documented(Unavailable), status_code=204, response_class=Response
)
def delete_events(query: Annotated[UsersEvents, Query()], runtime: RuntimeDep) -> None:
    """Delete a user's events: all of them, or those of one movie or type."""
    events.delete_events(runtime.replica, query.user, query.movie, query.type)
