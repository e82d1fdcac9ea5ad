"""A user as a whole."""

from typing import Annotated

from fastapi import APIRouter, Body, Path, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from app.api.auth import APPLICATION
from app.api.dependencies import RuntimeDep, read_feedback
from app.api.examples import NEW_USER, USER
from app.api.fast_route import FastRoute
from app.api.problems import documented
from app.api.strict_route import StrictRoute
from app.errors import Unavailable, UnknownUser
from app.services import users
from app.services.schemas import Id, TextId
from app.services.users import MergeReceipt, UserRecord

router = APIRouter(tags=["Users"], route_class=StrictRoute, dependencies=[APPLICATION])
fast_router = APIRouter(route_class=FastRoute)
router.include_router(fast_router)


class Merge(BaseModel, extra="forbid"):
    into: Id = Field(description="The account that the visitor has signed in to.")


@fast_router.get("/users/{id:text}", responses=documented(UnknownUser, Unavailable))
async def get_user(
    id: Annotated[TextId, Path(examples=[USER])], runtime: RuntimeDep, request: Request
) -> UserRecord:
    """All that is stored about a user."""
    if runtime.tally.has_seen(id):
        await run_in_threadpool(runtime.tally.flush)
    return await read_feedback(request, id, lambda reading: users.get_user(reading.transaction, id))


@router.delete(
    "/users/{id:text}", responses=documented(Unavailable), status_code=204, response_class=Response
)
def delete_user(id: Annotated[TextId, Path(examples=[NEW_USER])], runtime: RuntimeDep) -> None:
    """Delete a user and all that is stored about them, if they are there."""
    users.delete_user(runtime.replica, id)


@router.post("/users/{id:text}/merge", responses=documented(Unavailable))
def merge_user(
    id: Annotated[TextId, Path(examples=["visitor-5f2c"])],
    body: Annotated[Merge, Body(examples=[{"into": NEW_USER}])],
    runtime: RuntimeDep,
) -> MergeReceipt:
    """Move a visitor's ratings and events to an account, and delete the visitor.

    Where both rated a movie, the newer rating stands. This is safe to send again.
    """
    if runtime.tally.has_seen(id):
        runtime.tally.flush()
    return users.merge_user(runtime.replica, id, body.into)
