"""`matinee serve` keeps its processes running, and its connections open."""

import re
import shutil
import time
from http.client import HTTPConnection

import pytest

from app.settings import Settings
from harness.postgres import Postgres
from harness.servers import eventually, two_camps

AFRESH = {"Connection": "close"}


@pytest.mark.parametrize("workers", [1, 2])
def test_processes_that_die_while_the_database_is_down_come_back(
    workers, postgres, launch, tmp_path
):
    with Postgres() as own:
        settings = Settings(data_dir=tmp_path, database_url=own.new_database(), workers=workers)
        server = launch("serve", settings=settings).until("/health")
        server.rate(*two_camps())
        eventually(lambda: server.output.count("Serving model 1") == workers)
        own.stop()
        survivors = server.children("API")
        survivors.pop().kill()
        server.child("worker").kill()
        eventually(lambda: server.output.count("Waiting to start") >= 2)
        if survivors:
            assert server.get("/recommend?user=u0", headers=AFRESH).status_code == 200
        own.start()
        for process in survivors:
            process.kill()
        server.until("/ready")
        assert server.retrain()["status"] == "succeeded"
        server.process.terminate()
        assert server.process.wait(60) == 0
    assert "Traceback" not in server.output


def test_answers_and_their_counts_go_on_after_a_cleaner_has_been(launch, tmp_path):
    def counted():
        text = server.get("/metrics").text
        return float(re.search(r'answers_total{outcome="model"} (\S+)', text)[1])

    def ask(times):
        answers = [server.get("/recommend?user=u0", headers=AFRESH) for _ in range(times)]
        assert {answer.status_code for answer in answers} == {200}

    (temporary := tmp_path / "temporary").mkdir()
    server = launch("serve", "--workers", 2, environment={"TMPDIR": str(temporary)})
    server.until("/health").rate(*two_camps())
    eventually(lambda: server.output.count("Serving model 1") == 2)
    ask(20)
    shutil.rmtree(*temporary.glob("matinee-metrics-*"))
    survivor, victim = server.children("API")
    victim.kill()
    time.sleep(1)
    ask(20)
    survivor.suspend()  # so that only the new process can answer
    ask(20)
    survivor.resume()
    assert counted() == 40
    assert (server.press_ctrl_c(), list(temporary.iterdir())) == (0, [])


def test_an_idle_connection_outlasts_a_load_balancers(launch, long):
    server = launch("serve", "--no-worker").until("/health")
    connection = HTTPConnection(server.url.removeprefix("http://"))
    for pause in 0, 65 if long else 5.5:
        time.sleep(pause)
        connection.request("GET", "/health")
        assert connection.getresponse().read()
    connection.close()
