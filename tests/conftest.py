import os
from pathlib import Path

import pytest

from app.services.store import Store
from app.settings import Settings
from harness.postgres import Postgres, find_binaries
from harness.servers import Api, Server

# Storage and concurrency differ between the databases. Other tests can ask with `both_databases`.
ON_BOTH_DATABASES = [
    Path(__file__).parent / name for name in ("storage", "operation", "services/replica")
]


def pytest_addoption(parser):
    help_text = "fail, rather than skip, where PostgreSQL, Chromium or an S3 server is missing"
    parser.addoption("--require-programs", action="store_true", help=help_text)
    parser.addoption(
        "--long", action="store_true", help="run drills in full, and all on both databases"
    )


def pytest_configure():
    for name in [name for name in os.environ if name.startswith("MATINEE_")]:
        del os.environ[name]  # so that no test reaches a real store


def pytest_collection_modifyitems(config, items):
    for item in items if config.getoption("--long") else ():
        item.add_marker(pytest.mark.timeout(1_800))  # a full drill takes minutes


def pytest_generate_tests(metafunc):
    test = metafunc.definition
    on_both = (
        metafunc.config.getoption("--long")
        or test.get_closest_marker("both_databases")
        or any(test.path.is_relative_to(folder) for folder in ON_BOTH_DATABASES)
    )
    chooses_its_own = any("settings" in mark.args[0] for mark in test.iter_markers("parametrize"))
    if on_both and "settings" in metafunc.fixturenames and not chooses_its_own:
        metafunc.parametrize("settings", ["sqlite", "postgresql"], indirect=True)


@pytest.fixture(scope="session")
def missing(pytestconfig):
    """Call this with the reason where a program that a test needs is not installed."""
    return pytest.fail if pytestconfig.getoption("--require-programs") else pytest.skip


@pytest.fixture(scope="session")
def long(pytestconfig):
    return pytestconfig.getoption("--long")


@pytest.fixture(scope="session")
def postgres(missing):
    if find_binaries() is None:
        missing("PostgreSQL's initdb is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture
def settings(request, tmp_path):
    """An empty store, on SQLite unless the test is run on both databases."""
    on_postgres = getattr(request, "param", "sqlite") == "postgresql"
    url = request.getfixturevalue("postgres").new_database() if on_postgres else None
    return Settings(data_dir=tmp_path / "data", database_url=url)


@pytest.fixture
def store(settings):
    with Store(settings) as store:
        yield store


@pytest.fixture
def api(settings):
    with Api(settings) as api:
        yield api


@pytest.fixture
def launch(tmp_path):
    """Starts `matinee` processes, and kills any that outlive the test."""
    started = []

    def launch(*arguments, **options):
        started.append(Server(*arguments, folder=tmp_path, **options))
        return started[-1]

    yield launch
    for server in started:
        server.kill_all()
