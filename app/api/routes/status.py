"""Probes, statistics and metrics."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from app.api.auth import ANYONE
from app.api.dependencies import ReaderDep, RuntimeDep
from app.api.problems import documented
from app.api.strict_route import StrictRoute
from app.errors import NoModel, Unavailable
from app.services import stats

router = APIRouter(tags=["Status"], route_class=StrictRoute)


class Probe(TypedDict):
    status: str


class ReadyQuery(BaseModel, extra="forbid"):
    allow_untrained: bool = Field(False, description="Be ready too while the store has no model.")


@router.get("/health", dependencies=[ANYONE])
async def health() -> Probe:
    """Check that the process is alive."""
    return {"status": "alive"}


@router.get("/ready", dependencies=[ANYONE], responses=documented(NoModel))
async def ready(query: Annotated[ReadyQuery, Query()], runtime: RuntimeDep) -> Probe:
    """Check that a model is being served."""
    snapshot = runtime.replica.snapshot
    is_excused = query.allow_untrained and snapshot.state.active_model is None
    if snapshot.model is None and not is_excused:
        raise NoModel("No model is being served yet.")
    return {"status": "ready"}


@router.get("/stats", responses=documented(Unavailable))
def get_stats(runtime: ReaderDep) -> stats.Stats:
    """Count users, movies and ratings, and say what is wrong, if anything."""
    return stats.stats(runtime)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(runtime: ReaderDep, request: Request) -> Response:
    """Give metrics in the Prometheus format."""
    return Response(request.state.metrics.exposition(runtime), media_type=CONTENT_TYPE_LATEST)
