import time
from email.utils import formatdate
from types import SimpleNamespace

import httpx
import pytest

from matinee_client import MatineeError, clients, errors, stamps
from tests.client.wire import Wire

PLAY = {"user": "ada", "movie": "m1", "type": "play"}


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that clients ask to sleep for, which pass at once."""

    async def sleep(seconds):
        asked.append(seconds)

    asked = []
    monkeypatch.setattr(clients, "time", SimpleNamespace(sleep=asked.append))
    monkeypatch.setattr(clients, "asyncio", SimpleNamespace(sleep=sleep))
    return asked


def test_an_event_counts_once_however_often_its_answer_is_lost(connect, monkeypatch):
    monkeypatch.setattr(stamps, "time", SimpleNamespace(time=lambda: 1e9))
    matinee = connect(transport=(wire := Wire()))
    wire.faults = [httpx.ReadError("lost"), httpx.ReadError("lost")]
    matinee.add_events(PLAY)
    assert [event["count"] for event in matinee.list_events()] == [1]

    # Further plays in the same second are no repeats, and a refused one adds nothing.
    with pytest.raises(errors.InvalidRequest):
        matinee.add_events([PLAY, PLAY | {"type": "hum"}])
    matinee.add_events([PLAY, PLAY | {"count": 3}])
    assert [event["count"] for event in matinee.list_events()] == [5]
    assert "timestamp" not in PLAY


def test_only_what_is_safe_is_sent_again(connect, api, tmp_path):
    matinee = connect(transport=(wire := Wire()))
    (path := tmp_path / "ratings.csv").write_text("user,movie,rating\n1,2,3\n")
    wire.faults = [httpx.ReadError("lost"), httpx.Response(502)]
    assert matinee.import_ratings(path)["rows"] == 1

    for fault in httpx.ReadError("lost"), httpx.Response(504, text="Gateway Timeout"):
        wire.faults, wire.requests = [fault], []
        with pytest.raises(MatineeError, match=r"lost|Gateway"):
            matinee.retrain()
        assert len(wire.requests) == 1
    wire.faults = [httpx.ConnectError("refused"), httpx.Response(429)]
    assert matinee.retrain()["status"] == "queued"

    (kept := tmp_path / "out.csv").write_text("an earlier export")
    wire.faults = [httpx.ReadError("lost")] * 4
    with pytest.raises(errors.ConnectionFailed):
        matinee.export_ratings(kept)
    assert [file.read_text() for file in tmp_path.glob("out*")] == ["an earlier export"]


def test_it_waits_as_long_as_it_is_told_to_and_then_gives_up(connect, api, pauses):
    matinee = connect(transport=(wire := Wire()), retries=2)
    api.rate(("ada", "m1", 5))
    with pytest.raises(errors.NoModel):
        matinee.recommend(user="ada")
    assert [int(seconds) for seconds in pauses] == [2, 2]

    told = formatdate(time.time() + 30, usegmt=True), "soon", "3600"
    wire.faults = [httpx.Response(503, headers={"Retry-After": value}) for value in told]
    with pytest.raises(MatineeError, match="503"):
        connect(transport=wire, retries=9).health()
    assert pauses[2:] == [pytest.approx(29, abs=3), pytest.approx(0.4, abs=0.2)]
