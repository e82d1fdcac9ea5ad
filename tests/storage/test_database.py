import sqlite3
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import quote

import pytest
from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine, text

from app.errors import Conflict, InvalidRequest, Unavailable
from app.services.store import Store
from app.storage import users
from app.storage.database import Database
from app.storage.migrate import VERSION_TABLE, alembic_config
from app.storage.postgresql_url import parameters_of
from app.storage.schema import REVISION, changes
from app.storage.sqlite import WAL_BYTES
from harness.postgres import free_port


def test_migrations_build_exactly_the_schema(store):
    with store.database.dialect.writer.begin() as connection:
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
        assert transaction.execute(text("PRAGMA fullfsync")).scalar() == 1


def test_the_wal_stays_small_with_no_checkpoint_beside_a_write(tmp_path, monkeypatch):
    monkeypatch.setattr("app.storage.sqlite._SECONDS_BETWEEN_LOOKS", 0)
    database, could_write = Database(tmp_path / "a.db"), []
    other = sqlite3.connect(tmp_path / "a.db", timeout=0, isolation_level=None)

    def try_to_write(_):
        with suppress(sqlite3.OperationalError):
            could_write.append(False)
            other.executescript("BEGIN IMMEDIATE; ROLLBACK")
            could_write[-1] = True

    database.dialect._checkpointer.set_trace_callback(try_to_write)
    for position in range(12):
        with database.write() as transaction:
            assert transaction.execute(text("PRAGMA wal_autocheckpoint")).scalar() == 0
            transaction.insert(changes, [position], [bytes(WAL_BYTES // 4)])
        assert (tmp_path / "a.db-wal").stat().st_size < 1.5 * WAL_BYTES
    assert set(could_write) == {False}


@pytest.mark.parametrize("exists", [False, True])
def test_database_files_are_private_in_any_folder(tmp_path, exists):
    tmp_path.chmod(0o755)
    if exists:
        (tmp_path / "a.db").touch(0o644)
        other = sqlite3.connect(tmp_path / "a.db")
        other.executescript("PRAGMA journal_mode = WAL; PRAGMA user_version = 0")
    with Database(tmp_path / "a.db").write():
        modes = {file.name: file.stat().st_mode & 0o777 for file in tmp_path.iterdir()}
    assert modes == {"a.db": 0o600, "a.db-wal": 0o600, "a.db-shm": 0o600}


def test_an_old_sqlite_gets_a_sentence(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Unavailable, match=r"needs SQLite 3\.35"):
        Database(tmp_path / "a.db")


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_postgresql_that_is_not_utf8_gets_a_sentence(postgres, encoding):
    url = postgres.new_database(f"ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    with pytest.raises(Unavailable, match=f"is {encoding}, and Matinee needs UTF-8"):
        Database(url)


def test_the_first_of_several_hosts_that_answers_is_used(postgres):
    url = postgres.new_database().replace("@", f"@127.0.0.1:{free_port()},")
    database = Database(url)
    with database.write() as transaction:
        assert transaction.state.ratings == 0
    database.close()


@pytest.mark.parametrize("password", ["p@ss", "a/b+c=", "w?y#", "@:@", "100%"])
def test_a_password_may_be_written_as_it_is_or_escaped(password):
    for written in password, quote(password, safe=""):
        url = f"postgresql://me@work:{written}@a:1,[::1]:2/films?application_name=x@y"
        assert parameters_of(url) == {
            "user": "me@work",
            "password": password,
            "host": "a,::1",
            "port": "1,2",
            "dbname": "films",
            "application_name": "x@y",
        }


@pytest.mark.parametrize("url", ["mysql://host/name", "nonsense", "sqlite://"])
def test_other_urls_are_refused(url):
    with pytest.raises(InvalidRequest, match="postgresql://"):
        Database(url)


@pytest.mark.parametrize(
    "url",
    [
        "postgres://ada:hunter@127.0.0.1:{port}/films?password=hunter",
        "postgres://ada:hunter@hunter/hunter@127.0.0.1:{port}/films",
        "postgres://127.0.0.1:{port}/films?password=hunter@hunter",
        "postgres://ada:hunter?hunter=hunter@127.0.0.1:{port}/films",
        "postgres://127.0.0.1:hunter/films",
        "postgres://ada:hunter@[::1/films",
    ],
)
def test_no_part_of_a_password_is_printed(url):
    with pytest.raises((Unavailable, InvalidRequest), match=r"Cannot open|must look") as caught:
        Database(url.format(port=free_port()))
    assert "hunter" not in "".join(traceback.format_exception(caught.value))


def test_a_file_that_is_no_database_gets_a_sentence(tmp_path):
    (tmp_path / "a.db").write_text("not a database" * 100)
    with pytest.raises(Unavailable, match="not a database"):
        Database(tmp_path / "a.db")
