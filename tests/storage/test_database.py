from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine, text

from app.errors import Conflict, InvalidRequest, Unavailable
from app.services.store import Store
from app.storage import users
from app.storage.database import Database
from app.storage.migrate import VERSION_TABLE, alembic_config
from app.storage.schema import REVISION
from harness.postgres import free_port


def test_migrations_build_exactly_the_schema(store):
    with store.database.dialect.engine(store.database.url, writes=True).begin() as connection:
        config = alembic_config(connection)
        command.check(config)
        assert ScriptDirectory.from_config(config).get_current_head() == REVISION


def test_a_database_from_a_newer_release_is_refused(store, settings):
    with store.database.write() as transaction:
        transaction.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(Conflict, match="newer Matinee"):
        Store(settings)


def test_another_applications_tables_are_left_alone(tmp_path):
    with create_engine(f"sqlite:///{tmp_path}/shop.db").begin() as connection:
        connection.execute(text("CREATE TABLE users (name TEXT)"))
    with pytest.raises(Conflict, match="named users"):
        Database(tmp_path / "shop.db")


def test_concurrent_writes_take_turns(store):
    def count(_):
        with store.database.write() as transaction:
            transaction.state.ratings += 1

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(count, range(60)))
    assert store.database.state().ratings == 60


def test_a_read_sees_one_moment(store):
    with store.database.read() as reading:
        with store.database.write() as writing:
            users.keys_of(writing, ["ada"])
        assert users.find(reading, "ada") is None
    with store.database.read() as reading:
        assert users.find(reading, "ada") == 0


def test_a_failed_write_leaves_nothing(store):
    def fail():
        with store.database.write() as transaction:
            users.keys_of(transaction, ["ada"])
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    with store.database.read() as transaction:
        assert (users.find(transaction, "ada"), transaction.state.last_user_key) == (None, -1)


def test_sqlite_commits_survive_a_power_cut(tmp_path):
    with Database(tmp_path / "a.db").write() as transaction:
        assert transaction.execute(text("PRAGMA synchronous")).scalar() == 2


@pytest.mark.parametrize("url", ["mysql://host/name", "nonsense", "sqlite://"])
def test_other_urls_are_refused(url):
    with pytest.raises(InvalidRequest, match="postgresql://"):
        Database(url)


def test_an_unreachable_database_is_named_without_its_password():
    with pytest.raises(Unavailable, match="Cannot open the database") as caught:
        Database(f"postgres://ada:hunter2@127.0.0.1:{free_port()}/films?password=hunter2")
    assert "hunter2" not in str(caught.value)


def test_a_file_that_is_no_database_gets_a_sentence(tmp_path):
    (tmp_path / "a.db").write_text("not a database" * 100)
    with pytest.raises(Unavailable, match="not a database"):
        Database(tmp_path / "a.db")
