import os
import random
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

from app.records import KIND_OF_TYPE
from app.settings import Settings
from harness.load import all_answers, all_ratings, load
from harness.servers import environment_of, eventually, two_camps

USERS = [f"u{number}" for number in range(0, 60, 4)]


def random_write(servers, number):
    chance = random.Random(number)
    server = chance.choice(servers)
    user, movie = f"u{chance.randrange(60)}", f"m{chance.randrange(2, 40)}"
    if (draw := chance.random()) < 0.4:
        return server.rate((user, movie, chance.randint(1, 5)))
    if draw < 0.8:
        return server.act((user, movie, chance.choice([*KIND_OF_TYPE])))
    call, body = chance.choice(
        [
            (f"DELETE /users/{user}", None),
            (f"POST /users/{user}/merge", {"into": f"u{(int(user[1:]) + 4) % 60}"}),
            (f"DELETE /events?user={user}&type=dismiss", None),
            (f"PUT /movies/{movie}", {"hidden": chance.random() < 0.3}),
            (f"DELETE /movies/{movie}", None),
            *[(f"DELETE /ratings?user={user}&movie={movie}", None)] * 4,
        ]
    )
    return server.request(*call.split(), json=body).raise_for_status()


def test_processes_that_start_together_end_with_the_answers_of_a_fresh_one(launch, settings, long):
    settings = settings.model_copy(update={"auto_retrain": False})
    servers = [launch("serve", settings=settings) for _ in range(2)]
    for server in servers:
        server.until("/health")
    servers[0].rate(*two_camps())
    servers[1].until("/ready")
    writes = 5000 if long else 200
    with load(lambda number: random_write(servers, number)) as done:
        eventually(lambda: len(done) > writes)
        servers[0].retrain()
        so_far = len(done)
        eventually(lambda: len(done) > so_far + writes)
    fresh = all_answers(launch("serve", "--no-worker", settings=settings).until("/ready"), USERS)
    assert [all_answers(server, USERS) for server in servers] == [fresh, fresh]
    assert "Traceback" not in servers[0].output + servers[1].output


def test_model_swaps_under_load_give_no_error_and_no_mixed_answer(launch, settings, long):
    server = launch("serve", "--workers", 2, settings=settings).until("/health")
    server.rate(*two_camps())
    fresh_connection = {"Connection": "close"}

    def ask(_):
        return server.get("/recommend?user=u0", headers=fresh_connection)

    eventually(lambda: all(ask(0).status_code == 200 for _ in range(50)))
    swaps = 20 if long else 3
    with load(lambda _: ask(_).raise_for_status().json()) as answers:
        for seed in range(1, swaps + 1):
            model = server.retrain(seed=seed)["model"]
            eventually(lambda model=model: answers and answers[-1]["model"] == model)
    by_model = defaultdict(set)
    for answer in answers:
        by_model[answer["model"]].add(str(answer["items"]))
    assert all(len(lists) == 1 for lists in by_model.values())
    assert len(set.union(*by_model.values())) == len(by_model) >= swaps

    def mapped_models(process):
        maps = Path(f"/proc/{process.pid}/maps").read_text()
        return set(re.findall(r"(\d+) +/memfd:matinee-model", maps))

    # Both hold the same copy of the last model, and nothing keeps an earlier one.
    eventually(lambda: len(set.union(*map(mapped_models, server.children("API")))) == 1, 10)

    pattern = r'request_seconds_count{route="GET /recommend",status="200"} (\d+)'
    assert int(re.search(pattern, server.get("/metrics").text)[1]) >= len(answers) + 49


def test_the_documented_backup_restores_the_same_ratings_and_answers(
    launch, settings, postgres, tmp_path, missing
):
    if not shutil.which("sqlite3"):
        missing("the sqlite3 command is not installed")
    page = (Path(__file__).parents[2] / "docs" / "operation.md").read_text()
    kind = "PostgreSQL" if settings.database_url else "SQLite"

    def run(title, settings):
        script = re.search(rf"# {title}: {kind}\n(.*?)(\n\n|```)", page, re.DOTALL)[1]
        path = {"PATH": f"{postgres.binaries}:{os.environ['PATH']}"}
        environment = os.environ | path | environment_of(settings)
        subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, check=True)

    settings = settings.model_copy(update={"auto_retrain": False})
    server = launch("serve", settings=settings).until("/health")
    server.rate(*two_camps())
    server.until("/ready").rate(("u0", "m0", 1), ("u44", "m1", 5))
    ratings = all_ratings(server)
    # Rating the same thing again keeps the writer busy.
    server.rate(("busy", "m2", 3))
    with load(lambda _: server.rate(("busy", "m2", 3))) as done:
        eventually(lambda: len(done) > 20)
        run("Back up", settings)

    url = postgres.new_database() if settings.database_url else None
    elsewhere = Settings(data_dir=tmp_path / "restored", database_url=url)
    run("Restore", elsewhere)
    restored = launch("serve", "--no-worker", settings=elsewhere).until("/ready")
    assert all_ratings(restored)[1:] == ratings
    assert all_answers(restored, USERS) == all_answers(server, USERS)
