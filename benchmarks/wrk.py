"""Load from `wrk`, and the bare FastAPI application that it is compared with."""

import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx
from fastapi import FastAPI

from benchmarks.bench import KEY
from harness.postgres import free_port
from harness.servers import eventually

_SCRIPT = """
local calls, at = {}, 0
function init(arguments)
  for line in io.lines(arguments[1]) do
    local method, path, body = line:match("(%S+) (%S+) ?(.*)")
    calls[#calls + 1] = wrk.format(method, path, nil, body ~= "" and body or nil)
  end
end
function request()
  at = at % #calls + 1
  return calls[at]
end
function done(summary, latency)
  local errors = summary.errors
  print(string.format("[%f, %f, %d]", summary.requests / summary.duration * 1e6,
    latency:percentile(99) / 1000, errors.status + errors.read + errors.write + errors.connect))
end
"""


class Load(NamedTuple):
    rate: float
    p99: float  # milliseconds


def load(url, calls, seconds=4):
    """Send `calls`, each "METHOD PATH BODY", round and round over 32 connections."""
    with tempfile.TemporaryDirectory() as folder:
        script, listed = Path(folder, "script.lua"), Path(folder, "calls")
        script.write_text(_SCRIPT)
        listed.write_text("\n".join(calls))
        options = ["-t1", "-c32", f"-d{seconds}s", "--timeout=30s", "-s", script]
        command = ["wrk", *options, "-H", f"Authorization: Bearer {KEY}", url, "--", listed]
        rate, p99, errors = json.loads(subprocess.check_output(command).splitlines()[-1])
    assert not errors, f"{errors} requests failed, such as {calls[0][:60]}"
    return Load(rate, p99)


def bare_app():
    app = FastAPI()

    @app.get("/")
    async def empty():
        return None

    return app


@contextmanager
def bare_server():
    port = free_port()
    options = ["--factory", "--port", str(port), "--no-access-log", "--log-level=warning"]
    command = [sys.executable, "-m", "uvicorn", "benchmarks.wrk:bare_app", *options]
    with subprocess.Popen(command) as process:
        try:
            eventually(lambda: httpx.get(f"http://127.0.0.1:{port}/"))
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
