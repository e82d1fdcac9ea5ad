import asyncio
import inspect
from contextlib import ExitStack

import pytest
from pydantic import SecretStr

from matinee_client import AsyncMatinee, Matinee


@pytest.fixture
def settings(settings):
    return settings.model_copy(update={"api_key": SecretStr("admin"), "app_key": SecretStr("app")})


class Awaited:
    """An `AsyncMatinee` behind the face of a `Matinee`, so that one test serves both."""

    def __init__(self, client, runner):
        self._client, self._runner = client, runner

    def __getattr__(self, name):
        return lambda *arguments, **options: self._finish(
            getattr(self._client, name)(*arguments, **options)
        )

    def _finish(self, started):
        async def collect():
            return [item async for item in started]

        if inspect.isasyncgen(started):
            return self._runner.run(collect())
        return self._runner.run(started) if inspect.iscoroutine(started) else started


@pytest.fixture(params=["sync", "async"])
def connect(request, api):
    """Makes clients of the service `api`."""
    with ExitStack() as cleanup:

        def connect(key="admin", url=api.url, **options):
            options |= {"trust_env": False, "verify": False}
            if request.param == "sync":
                return cleanup.enter_context(Matinee(url, key, **options))
            runner = cleanup.enter_context(asyncio.Runner())
            client = Awaited(AsyncMatinee(url, key, **options), runner)
            cleanup.callback(client.aclose)
            return client

        yield connect
