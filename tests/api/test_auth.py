import logging
import re

import pytest
from fastapi import APIRouter, Depends
from fastapi.responses import PlainTextResponse
from fastapi.routing import iter_route_contexts
from pydantic import ValidationError

from app.api.application import create_app
from app.api.auth import APPLICATION
from app.api.fast_route import FastRoute
from app.api.strict_route import StrictRoute
from app.dashboard.application import add_dashboard
from app.errors import Forbidden
from app.settings import Settings
from harness.servers import Api

APPLICATION_CALLS = {
    *("GET /predict", "POST /predict", "GET /recommend", "POST /recommend"),
    *(f"{how} /{what}" for how in ("GET", "POST") for what in ("similar", "popular", "onboarding")),
    *("GET /movies", "GET /movies/{id}", "GET /attributes"),
    *("POST /ratings", "DELETE /ratings", "POST /events", "DELETE /events"),
    *("GET /users/{id}", "POST /users/{id}/merge", "DELETE /users/{id}"),
}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    keys = {"api_key": "new-admin, old-admin", "app_key": "new-site,old-site"}
    with Api(Settings(data_dir=tmp_path_factory.mktemp("locked"), access_log=True, **keys)) as api:
        yield api


def allowed_calls(api, authorization):
    return {
        f"{method.upper()} {path}"
        for path, methods in api.read("/openapi.json")["paths"].items()
        for method in methods
        if api.request(
            method, path.replace("{id}", "1"), headers={"Authorization": authorization}
        ).status_code
        not in (401, 403)
    }


@pytest.mark.parametrize("header", ["", "Bearer wrong", "Bearer new-admi", "Basic new-admin"])
def test_without_a_key_only_the_probes_answer(locked, header):
    assert allowed_calls(locked, header) == {"GET /health", "GET /ready"}


def test_with_no_key_every_route_refuses_but_the_probes_the_docs_and_the_way_in(tmp_path):
    settings = Settings(data_dir=tmp_path, api_key="admin")
    app, answered = add_dashboard(create_app(settings)), set()
    with Api(settings, lambda _: app) as api:
        del api.headers["Authorization"]
        for route in iter_route_contexts(app.routes):
            path = re.sub(r"{.*}", "1", route.path_format)
            methods = route.methods or {"GET"}
            for method in methods | ({"HEAD"} if "GET" in methods else set()):
                response = api.request(method, path, headers={"Origin": api.url})
                signs_in = response.headers.get("location", "").startswith("/ui/sign-in?")
                if response.status_code != 401 and not signs_in:
                    answered.add(route.path)
    assert answered == {
        *("/health", "/ready", "/ui/sign-in", "/ui/sign-out", "/ui/static/{name}"),
        *("/docs", "/docs/oauth2-redirect", "/openapi.json", "/static-offline-docs"),
    }


def test_the_key_is_checked_before_the_body_is_read(locked):
    for body in "{", " " * (4 * 2**20 + 1):
        response = locked.put("/movies/1", content=body, headers={"Authorization": ""})
        assert response.status_code == 401


async def answer():
    return "answered"


def refuse():
    raise Forbidden("The guard ran.")


def test_a_route_needs_the_admin_key_however_it_is_added_and_its_guards_run(tmp_path):
    settings = Settings(data_dir=tmp_path, api_key="admin", app_key="site")
    app, plain, strict = create_app(settings), APIRouter(), APIRouter(route_class=StrictRoute)
    plain.get("/included")(answer)
    strict.get("/guarded", dependencies=[APPLICATION, Depends(refuse)])(answer)
    app.include_router(plain, prefix="/new")
    app.include_router(strict)
    app.get("/direct")(answer)
    app.add_route("/starlette", lambda _: PlainTextResponse("answered"))
    app.mount("/mounted", PlainTextResponse("answered"))
    with Api(settings, lambda _: app) as api:
        for path in "/new/included", "/direct", "/starlette", "/mounted/file":
            keys = [{"Authorization": f"Bearer {key}"} for key in ("wrong", "site", "admin")]
            assert [api.get(path, headers=key).status_code for key in keys] == [401, 403, 200]
        assert api.get("/guarded").json()["detail"] == "The guard ran."


@pytest.mark.parametrize("place", ["route", "parameter", "inclusion"])
def test_a_guard_on_a_fast_route_stops_the_start(place):
    async def guarded(runtime=Depends(refuse)):  # noqa: B008
        return "answered"

    guards = {place: [Depends(refuse)]}
    app, router = create_app(Settings()), APIRouter(route_class=FastRoute)
    router.get("/new", dependencies=guards.get("route"))(
        guarded if "parameter" in guards else answer
    )
    app.include_router(router, dependencies=guards.get("inclusion"))
    with pytest.raises(TypeError, match="would not run Depends"):
        app.build_middleware_stack()


@pytest.mark.parametrize("key", ["new-site", "old-site"])
def test_the_application_key_gets_answers_and_one_users_history(locked, key):
    headers = {"Authorization": f"Bearer {key}"}
    assert allowed_calls(locked, f"Bearer {key}") == {
        "GET /health",
        "GET /ready",
        *APPLICATION_CALLS,
    }
    for path in "/ratings", "/events":
        assert locked.get(f"{path}?user=1", headers=headers).status_code == 200
        assert locked.get(f"{path}?movie=1", headers=headers).status_code == 403


def test_both_admin_keys_open_everything(locked):
    paths = locked.read("/openapi.json")["paths"]
    for header in "Bearer new-admin", "bearer old-admin":
        assert len(allowed_calls(locked, header)) == sum(map(len, paths.values()))


def test_the_log_has_request_ids_but_no_key_or_user(locked, caplog):
    with caplog.at_level(logging.INFO, "matinee"):
        response = locked.delete("/users/ada", headers={"X-Request-Id": "trace-1"})
        assert len(locked.get("/health").headers["x-request-id"]) == 16
    assert response.headers["x-request-id"] == caplog.records[0].fields["request_id"] == "trace-1"
    assert "DELETE /users/{id} 204" in caplog.text
    assert "ada" not in caplog.text
    assert "admin" not in caplog.text


@pytest.mark.parametrize(
    "keys",
    [{"app_key": "k1"}, {"api_key": "k1", "app_key": "k1"}, {"api_key": "k1,"}, {"api_key": " "}],
)
def test_keys_that_would_not_guard_are_refused_without_being_shown(keys):
    with pytest.raises(ValidationError) as caught:
        Settings(**keys)
    assert "k1" not in str(caught.value)
