"""A client that a generator makes from `/openapi.json`."""

import json
import shutil
import subprocess
from pathlib import Path

from harness.servers import two_camps

PROJECT = Path(__file__).parent / "typescript"
PROGRAMS = PROJECT / "node_modules" / ".bin"


def test_a_generated_typescript_client_compiles_and_calls_the_service(api, tmp_path, missing):
    if not (shutil.which("node") and PROGRAMS.is_dir()):
        missing("the generator is not installed: npm install --prefix tests/client/typescript")

    def run(*command):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    api.rate(*two_camps())
    api.retrain(trainer="sgd")
    shutil.copy(PROJECT / "calls.ts", tmp_path)
    (tmp_path / "openapi.json").write_bytes(api.get("/openapi.json").content)
    run(PROGRAMS / "openapi-ts", "--input=./openapi.json", "--output=generated", "--no-log-file")
    run(
        PROGRAMS / "tsc",
        "--strict",
        "--skipLibCheck",
        "--target",
        "es2022",
        "--module",
        "commonjs",
        "calls.ts",
    )
    script = f"require('./calls.js').main({api.url!r}).then(JSON.stringify).then(console.log)"
    assert json.loads(run("node", "--eval", script)) == {
        "stored": [1, 1, 1],
        "movies": api.listed(user=7, n=3, exclude=["m2", "m4"]),
        "predicted": 1,
        "events": 1,
        "code": "unknown_user",
        "settings": [{}, {"trainer": "sgd"}],
    }


def test_no_optional_body_is_nullable(api):
    """Some generators take such a body to be required, and fail when it is left out."""
    for methods in api.read("/openapi.json")["paths"].values():
        for operation in methods.values():
            for content in operation.get("requestBody", {}).get("content", {}).values():
                assert {"type": "null"} not in content["schema"].get("anyOf", [])
    assert api.post("/retrain", content="null").json()["code"] == "no_ratings"
