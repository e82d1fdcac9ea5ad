"""What the OpenAPI description says beyond what FastAPI reads from the routes' signatures."""

from typing import Any

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts

from app.api.auth import Role, needed_role
from app.api.problems import Problem, documented
from app.errors import TooLarge, Unauthorized
from app.settings import Settings


def complete_description(app: FastAPI, settings: Settings) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        description = generate()
        description["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        if settings.api_key:
            bearer = {"type": "http", "scheme": "bearer"}
            description["components"]["securitySchemes"] = {"key": bearer}
        for route in iter_route_contexts(app.routes):
            for method in route.methods or ():
                if operation := description["paths"].get(route.path_format, {}).get(method.lower()):
                    _complete(operation, method, route.description, needed_role(route), settings)
                    _prefill(operation, description["components"]["schemas"])
        return description

    app.openapi = openapi  # type: ignore[method-assign]


def _complete(
    operation: dict[str, Any], method: str, docstring: str, role: Role, settings: Settings
) -> None:
    summary, _, details = docstring.partition("\n\n")
    operation |= {"summary": summary.removesuffix("."), "description": details or summary}
    operation["x-role"] = role.name.lower()
    if settings.api_key:
        operation["security"] = [{"key": []}] if role > Role.ANYONE else []
    implied = [Unauthorized] * (role > Role.ANYONE) + [TooLarge] * (method in ("POST", "PUT"))
    responses = documented(*implied) | operation["responses"]
    operation["responses"] = dict(sorted(responses.items()))


def _prefill(operation: dict[str, Any], schemas: dict[str, Any]) -> None:
    """Swagger UI fills each field with its parameter's example or default, and sends them all.

    So an option that the body takes too starts empty in the query, where it could only clash.
    """
    content = operation.get("requestBody", {}).get("content", {})
    body = content.get("application/json", {}).get("schema", {})
    in_body = schemas.get(body.get("$ref", "").rpartition("/")[2], body).get("properties", {})
    for parameter in operation.get("parameters", []):
        if parameter["in"] == "query" and parameter["name"] in in_body:
            parameter["schema"].pop("default", None)
            parameter["schema"].pop("examples", None)
        elif examples := parameter["schema"].get("examples"):
            parameter["example"] = examples[0]
