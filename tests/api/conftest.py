import pytest

from app.settings import Settings
from harness.servers import Api, two_camps


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A service with a model, for tests that change nothing in it."""
    with Api(Settings(data_dir=tmp_path_factory.mktemp("trained"))) as api:
        lines = [f"m{key},Film {key} (2001),{['Even', 'Odd'][key % 2]}\n" for key in range(32)]
        api.post("/import/movies", content="movie,title,genres\n" + "".join(lines))
        api.rate(*two_camps())
        assert api.retrain()["status"] == "succeeded"
        yield api
