"""Probes, statistics and metrics."""

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from typing_extensions import TypedDict

from app.api.metrics import metrics_of
from app.api.routing import Router, RuntimeDep
from app.errors import NoModel, Unavailable
from app.services import stats
from app.services.access import Role

router = Router("Status")


class Probe(TypedDict):
    status: str


@router.endpoint("GET /health", Role.ANYONE)
async def health() -> Probe:
    """Check that the process is alive."""
    return {"status": "alive"}


@router.endpoint("GET /ready", Role.ANYONE, NoModel)
async def ready(runtime: RuntimeDep) -> Probe:
    """Check that a model is being served."""
    if runtime.replica.snapshot.model is None:
        raise NoModel("No model is being served yet.")
    return {"status": "ready"}


@router.endpoint("GET /stats", Role.ADMIN, Unavailable)
def get_stats(runtime: RuntimeDep) -> stats.Stats:
    """Count users, movies and ratings, and show the state of retraining."""
    return stats.stats(runtime.store, runtime.replica.snapshot)


@router.endpoint("GET /metrics", Role.ADMIN, response_class=PlainTextResponse)
def get_metrics(runtime: RuntimeDep, request: Request) -> Response:
    """Give metrics in the Prometheus format."""
    return Response(metrics_of(request).exposition(runtime), media_type=CONTENT_TYPE_LATEST)
