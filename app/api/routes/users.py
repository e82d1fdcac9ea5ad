"""A user as a whole."""

from typing import Annotated

from fastapi import APIRouter, Body, Path, Response
from pydantic import BaseModel, Field

from app.api.auth import APPLICATION
from app.api.dependencies import ReaderDep, RuntimeDep
from app.api.examples import NEW_USER, USER
from app.api.problems import documented
from app.api.strict_route import StrictRoute
from app.errors import Unavailable, UnknownUser
from app.services import users
from app.services.schemas import Id, TextId
from app.services.users import MergeReceipt, UserRecord

router = APIRouter(tags=["Users"], route_class=StrictRoute, dependencies=[APPLICATION])


class Merge(BaseModel, extra="forbid"):
    into: Id = Field(description="The account that the visitor has signed in to.")


@router.get("/users/{id:text}", responses=documented(UnknownUser, Unavailable))
def get_user(id: Annotated[TextId, Path(examples=[USER])], runtime: ReaderDep) -> UserRecord:
    """All that is stored about a user."""
    runtime.tally.flush_if_seen(id)
    return users.get_user(runtime.store, id)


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
    runtime.tally.flush_if_seen(id)
    return users.merge_user(runtime.replica, id, body.into)
