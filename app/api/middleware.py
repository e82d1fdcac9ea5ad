"""What every request passes through: its id, its origin, its key, its timing and its log line."""

import logging
import random
import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from fastapi.routing import RouteContext, iter_route_contexts
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.auth import Keys, Role, needed_role, require
from app.api.fast_route import FastRoute, shortcut
from app.api.metrics import Metrics
from app.api.origins import refuse_other_sites
from app.api.problems import error_response, problem_response
from app.errors import MatineeError
from app.logs import log
from app.settings import Settings

_PLAIN_ID = re.compile(rb"[\w.:=+/-]{1,128}")
_CLIENT_LEFT = 499


class _Target(NamedTuple):
    route: RouteContext
    pattern: str | None  # for logs and labels, where the path itself would show users' ids
    role: Role
    app: ASGIApp


class Gate:
    """A request goes no further, and its body is not read, unless its key opens its route."""

    def __init__(
        self, app: ASGIApp, routes: Sequence[BaseRoute], settings: Settings, metrics: Metrics
    ) -> None:
        self._app = app
        self._targets = [
            _Target(
                route,
                route.path_format,
                needed_role(route),
                shortcut(route) if isinstance(route.original_route, FastRoute) else app,
            )
            for route in iter_route_contexts(routes)
        ]
        self._by_fixed_path = {
            (method, f"{settings.root_path}{target.pattern}"): target
            for target in self._targets
            if target.app is not app and "{" not in str(target.pattern)
            for method in target.route.methods or ()
        }
        self._keys = Keys(settings)
        self._metrics = metrics
        self._log_all = settings.access_log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 0
        headers = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if not (request_id and _PLAIN_ID.fullmatch(request_id)):
            request_id = b"%016x" % random.getrandbits(64)

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            await send(message)

        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        role = self._keys.role_of(key.strip() if scheme.lower() == b"bearer" else b"")
        scope["state"]["role"] = role
        pattern = failure = needed = None
        try:
            if not self._keys.required:
                refuse_other_sites(headers)
            target = self._by_fixed_path.get((scope["method"], scope["path"])) or self._find(scope)
            pattern, needed = target.pattern, target.role
            require(role, target.role)
            await target.app(scope, receive, send_with_id)
        except ClientDisconnect:
            status = _CLIENT_LEFT
        except Exception as error:
            if status:  # the answer has begun, and can only be cut short
                failure = error
            elif isinstance(error, MatineeError | HTTPException):
                await error_response(error)(scope, receive, send_with_id)
            else:
                failure = error
                detail = f"Something broke. The log has it under request {request_id.decode()}."
                await problem_response(500, "internal_error", detail)(scope, receive, send_with_id)

        call = f"{scope['method']} {pattern}" if pattern else "other"
        seconds = time.perf_counter() - started
        self._metrics.observe(call, status, seconds)
        if needed is Role.APPLICATION:
            self._metrics.traffic.count(call, status)
        if self._log_all or failure or (status >= 500 and pattern != "/ready"):
            _log(call, status, seconds, request_id.decode(), failure)
        return None

    def _find(self, scope: Scope) -> _Target:
        """The route that FastAPI will choose. A request that has none is refused here."""
        allowed: set[str] = set()
        for target in self._targets:
            match, found = target.route.matches(scope)
            if match == Match.FULL:
                scope["path_params"] = found["path_params"]
                return target
            if match == Match.PARTIAL:
                allowed |= target.route.methods or set()
        if scope["method"] == "HEAD" and "GET" in allowed:
            return self._find({**scope, "method": "GET"})
        if allowed:
            raise HTTPException(405, headers={"Allow": ", ".join(sorted(allowed))})
        raise HTTPException(404)


def _log(call: str, status: int, seconds: float, request_id: str, error: Exception | None) -> None:
    milliseconds = round(seconds * 1000, 2)
    fields = {"request_id": request_id, "route": call, "status": status, "ms": milliseconds}
    level = logging.ERROR if error else logging.WARNING if status >= 500 else logging.INFO
    line = f"{call} {status} in {milliseconds} ms, request {request_id}"
    log.log(level, line, exc_info=error, extra={"fields": fields})
