"""What every request passes through: its id, its origin, its key, its timing and its log line."""

import logging
import random
import re
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import TypeAlias
from urllib.parse import urlsplit

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.metrics import Metrics
from app.api.problems import error_response, problem_response
from app.api.routing import Route
from app.errors import Forbidden
from app.logs import log
from app.services.access import Keys, is_loopback
from app.settings import Settings

Headers: TypeAlias = dict[bytes, bytes]

_PLAIN_ID = re.compile(rb"[\w.:=+/-]{1,128}")
_CLIENT_LEFT = 499


class Gate:
    def __init__(
        self, app: ASGIApp, routes: Sequence[Route], settings: Settings, metrics: Metrics
    ) -> None:
        self._app = app
        # A fixed path goes straight to its route, which spares a fifth of a prediction's time.
        self._fixed = {
            (method, settings.root_path + route.path): route
            for route in routes
            for method in route.methods or ()
            if not route.param_convertors
        }
        self._keys = Keys(settings)
        self._metrics = metrics
        self._log_all = settings.access_log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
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
        failure = None
        try:
            await self._answer(scope, headers, receive, send_with_id)
        except ClientDisconnect:
            status = _CLIENT_LEFT
        except Exception as error:
            failure = error
            if not status:
                detail = f"Something broke. The log has it under request {request_id.decode()}."
                await problem_response(500, "internal_error", detail)(scope, receive, send_with_id)

        # The route's pattern and not its path, which would put users' ids in logs and labels.
        route = getattr(scope.get("route"), "path_format", None)
        call = f"{scope['method']} {route}" if route else "other"
        seconds = time.perf_counter() - started
        self._metrics.observe(call, status, seconds)
        if self._log_all or failure or (status >= 500 and route != "/ready"):
            _log(call, status, seconds, request_id.decode(), failure)
        return None

    async def _answer(self, scope: Scope, headers: Headers, receive: Receive, send: Send) -> None:
        if not self._keys.required and (refusal := _foreign(headers)):
            return await error_response(refusal)(scope, receive, send)
        if route := self._fixed.get((scope["method"], scope["path"])):
            scope["route"] = route
            return await route.app(scope, receive, send)
        return await self._app(scope, receive, send)


def _foreign(headers: Headers) -> Forbidden | None:
    """With no key, a page in the user's browser must not be able to use their loopback access.

    Host stops a hostile name that resolves to loopback; the other two stop a plain cross-site call.
    """
    host = headers.get(b"host", b"localhost").decode("latin-1")
    if not _names_loopback(host):
        return Forbidden("With no key set, only localhost is answered. Set MATINEE_API_KEY.")
    origin = headers.get(b"origin")
    from_elsewhere = origin is not None and origin.decode("latin-1").partition("://")[2] != host
    is_embedded = headers.get(b"sec-fetch-dest") != b"document"
    if from_elsewhere or (is_embedded and headers.get(b"sec-fetch-site", b"").endswith(b"-site")):
        return Forbidden("A page on another origin may not call this service.")
    return None


@lru_cache(64)
def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _log(call: str, status: int, seconds: float, request_id: str, error: Exception | None) -> None:
    milliseconds = round(seconds * 1000, 2)
    fields = {"request_id": request_id, "route": call, "status": status, "ms": milliseconds}
    level = logging.ERROR if error else logging.WARNING if status >= 500 else logging.INFO
    line = f"{call} {status} in {milliseconds} ms, request {request_id}"
    log.log(level, line, exc_info=error, extra={"fields": fields})
