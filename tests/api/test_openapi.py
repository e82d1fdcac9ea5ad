import subprocess

import pytest
from pydantic import SecretStr

from harness.servers import MATINEE, two_camps


@pytest.fixture
def settings(settings):
    return settings.model_copy(update={"api_key": SecretStr("key")})


def test_schemathesis_finds_no_departure_from_the_openapi_description(api, tmp_path, long):
    api.rate(*two_camps())
    api.retrain()
    # Two checks do not apply. Not all that fits the schema is accepted, since a rating can be off
    # the stored scale; and a job can still be read after DELETE, which only cancels it.
    command = [
        *(MATINEE.with_name("schemathesis"), "run", f"{api.url}/openapi.json"),
        *("--checks=all", "--exclude-checks=positive_data_acceptance,use_after_free"),
        *("--header=Authorization: Bearer key", "--seed=1", "--no-color"),
        f"--max-examples={100 if long else 5}",
        f"--phases={'examples,coverage,fuzzing,stateful' if long else 'examples,fuzzing'}",
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
