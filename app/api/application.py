"""The FastAPI application."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app.api.dependencies import COMPUTE_THREADS, DATABASE_READERS
from app.api.metrics import Metrics
from app.api.middleware import Gate
from app.api.openapi import complete_description
from app.api.problems import EXCEPTION_HANDLERS, documented
from app.api.routes import (
    audience,
    events,
    files,
    movies,
    predictions,
    ratings,
    recommendations,
    results,
    status,
    training,
    users,
)
from app.services.runtime import open_runtime
from app.settings import Settings

_DESCRIPTION = """Recommendations from events and ratings.

The examples answer on the demo, `matinee serve --demo`. Where a key is set, give it under
**Authorize**. Every error is problem JSON with a stable `code`."""


def create_app(settings: Settings) -> FastAPI:
    metrics = Metrics()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        with (
            open_runtime(settings, metrics.traffic) as runtime,
            ThreadPoolExecutor(COMPUTE_THREADS) as threads,
        ):
            yield {
                "runtime": runtime,
                "metrics": metrics,
                "compute_threads": threads,
                "database_readers": asyncio.Semaphore(DATABASE_READERS),
            }

    app = FastAPIOffline(
        title="Matinee",
        version=version("matinee"),
        description=_DESCRIPTION,
        responses=documented(),
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=EXCEPTION_HANDLERS,
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
    )
    data = ratings, events, users, movies, files
    for module in predictions, recommendations, audience, *data, results, training, status:
        app.include_router(module.router)
    app.add_middleware(Gate, routes=app.routes, settings=settings, metrics=metrics)
    complete_description(app, settings)
    return app
