"""Uploads and exports whose other end stops, or that find no room."""

import gzip
import os
import socket
import subprocess
from contextlib import ExitStack

import httpx
import psycopg
import pytest

from app.services.runtime import MAX_TRANSFERS
from harness.servers import MATINEE, as_csv, environment_of, eventually

# Long ids make an export that is larger than the sockets' buffers.
LARGE = as_csv(
    {"user": f"{user:x>120}", "movie": f"{movie:y>120}", "rating": 3}
    for user in range(300)
    for movie in range(200)
)


@pytest.fixture
def settings(settings):
    return settings.model_copy(update={"stall_seconds": 1.5})


def oldest_read_has_ended(store):
    """Whether the database is free to forget what was there before this moment."""
    if url := store.settings.database_url:
        with psycopg.connect(url.get_secret_value()) as connection:
            old = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database()"
            old += " AND backend_type = 'client backend' AND xact_start < now() - interval '0.5 s'"
            return not connection.execute(old).fetchall()
    with store.database.write():
        pass
    return store.database.empty_log()


def test_stalled_transfers_give_up_their_turns_and_transactions(launch, settings, store):
    server = launch("serve", "--no-worker", settings=settings).until("/health")
    assert server.post("/import/ratings", content=LARGE).status_code == 200
    with ExitStack() as stalled:
        upload = stalled.enter_context(
            socket.create_connection(("127.0.0.1", server.base_url.port))
        )
        upload.sendall(b"POST /import/ratings HTTP/1.1\r\nContent-Length: 99\r\n\r\nuser,")
        exports = [
            stalled.enter_context(server.stream("GET", "/export/ratings"))
            for _ in range(MAX_TRANSFERS - 1)
        ]
        assert upload.recv(999).startswith(b"HTTP/1.1 408")
        eventually(lambda: server.output.count("without completing") == len(exports))
        assert oldest_read_has_ended(store)
        others = [
            stalled.enter_context(server.stream("GET", "/export/ratings"))
            for _ in range(MAX_TRANSFERS)
        ]
        assert [other.status_code for other in others] == [200] * MAX_TRANSFERS
        with pytest.raises(httpx.RemoteProtocolError):  # so that a part cannot pass for the whole
            exports[0].read()
    assert "Traceback" not in server.output


def test_a_command_whose_output_is_not_read_ends_its_transaction(api, settings):
    api.post("/import/ratings", content=LARGE)
    with subprocess.Popen(
        [MATINEE, "export", "ratings", "-", "--format", "csv"],
        env=os.environ | environment_of(settings),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as export:
        assert export.stdout.readline().startswith(b"user,")
        eventually(lambda: not oldest_read_has_ended(api.store))
        eventually(lambda: oldest_read_has_ended(api.store), 30)
        assert b"nothing read it" in export.communicate()[1]
    assert export.returncode == 1


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_full_temporary_folder_is_named(small_disk, launch, tmp_path):
    environment = {"TMPDIR": str(small_disk)}
    server = launch("serve", "--no-worker", "--data-dir", "elsewhere", environment=environment)
    short_rows = "user,movie,rating\n" + "1,2,3\n" * 1_500_000  # fits, but not once it is staged
    for body in LARGE * 2, gzip.compress(LARGE.encode() * 2, 1), short_rows:
        refused = server.until("/health").post("/import/ratings", content=body)
        assert (refused.status_code, f"{small_disk} is full" in refused.text) == (503, True)
        assert not list(small_disk.iterdir())
    assert server.post("/import/ratings", content="user,movie,rating\n1,2,3\n").status_code == 200
    assert "Traceback" not in server.output
