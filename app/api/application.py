"""The FastAPI application."""

from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app.api.metrics import Metrics
from app.api.middleware import Gate
from app.api.problems import Problem, answer_routing_errors_as_problems
from app.api.routes import files, movies, predictions, ratings, recommendations, status, training
from app.services.runtime import open_runtime
from app.settings import Settings

_DESCRIPTION = """Recommendations from star ratings.

The examples answer on the demo, `matinee serve --demo`. Where a key is set, give it under
**Authorize**. Every error is problem JSON with a stable `code`."""


def create_app(settings: Settings) -> FastAPI:
    metrics = Metrics()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        with (
            open_runtime(settings) as runtime,
            ThreadPoolExecutor(2) as for_memory,
            ThreadPoolExecutor(4) as for_database,
        ):
            threads = {"memory_threads": for_memory, "database_threads": for_database}
            yield {"runtime": runtime, "metrics": metrics, **threads}

    parts = (predictions, recommendations, ratings, movies, files, training, status)
    routes: list[Any] = [route for part in parts for route in part.router.routes]
    app = FastAPIOffline(
        title="Matinee",
        version=version("matinee"),
        description=_DESCRIPTION,
        routes=routes,
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
    )
    app.add_middleware(Gate, routes=routes, settings=settings, metrics=metrics)
    answer_routing_errors_as_problems(app)
    _describe_keys_and_problems(app, settings)
    return app


def _describe_keys_and_problems(app: FastAPI, settings: Settings) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        description = generate()
        components = description["components"]
        components["schemas"]["Problem"] = Problem.model_json_schema()
        if settings.api_key:
            components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
            for methods in description["paths"].values():
                for operation in methods.values():
                    operation["security"] = [] if operation["x-role"] == "anyone" else [{"key": []}]
        for path in description["paths"].values():
            for parameter in (one for call in path.values() for one in call.get("parameters", [])):
                # Swagger UI fills a field from the parameter's example, and not from its schema's.
                if examples := parameter["schema"].get("examples"):
                    parameter["example"] = examples[0]
        return description

    app.openapi = openapi  # type: ignore[method-assign]
