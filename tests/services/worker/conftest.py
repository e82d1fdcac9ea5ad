import pytest

from harness.servers import two_camps


@pytest.fixture
def api(api):
    api.rate(*two_camps())
    return api
