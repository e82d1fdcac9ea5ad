"""Have a release build a small store from made-up data, and record what it answers from it.

    git worktree add ../matinee-0.1.0 28ab774
    python -m tests.upgrade.make_store ../matinee-0.1.0 tests/upgrade/0.1.0

A store is made once and never edited, since it stands for what users have on their disks.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from app.settings import Settings
from harness.postgres import Postgres
from harness.servers import Server, two_camps

USERS = ["u0", "u1", "u2", "u3", "leaver", "newcomer", "Zoë/7", "nobody"]
MOVIES = ["m0", "m1", "m2", "m5", "42", "debut", "unrated", "nothing"]
START = 1_600_000_000


def fill(server):
    """Two models, a rollback to the first, and every kind of change since."""
    rows = [
        f"m{key},Film {key} ({1990 + key}),{['Even', 'Odd'][key % 2]}|Drama" for key in range(20)
    ]
    rows += ['0042,"Amélie, encore (2001)",Odd', "unrated,Not Out Yet (2030),Even"]
    catalogue = "\n".join(["movie,title,genres", *rows])
    server.post("/import/movies", content=catalogue).raise_for_status()
    ratings = [tuple(rating.values()) for rating in two_camps(users=30, movies=20)]
    ratings += [("leaver", f"m{key}", 1.5 + key % 2 * 3) for key in range(8)]
    ratings += [("Zoë/7", "m1", 4.5), ("Zoë/7", "0042", 5), ("u5", "42", 4), ("u7", "42", 5)]
    server.rate(*[(*rating, START + 3_600 * hour) for hour, rating in enumerate(ratings)])
    server.until("/ready")  # the worker trains a store's first model by itself

    later = START + 3_600 * len(ratings)
    server.rate(*[("u30", f"m{key}", 5 - key % 2 * 4, later) for key in range(10)])
    assert server.retrain(factors=3)["model"] == 2
    server.post("/models/1/activate").raise_for_status()

    changed, deleted = (server.read("/ratings", user=user)["items"][0] for user in ("u1", "u2"))
    server.rate(("u1", changed["movie"], 6 - changed["rating"], later + 1))
    server.delete("/ratings", params={"user": "u2", "movie": deleted["movie"]}).raise_for_status()
    server.rate(("newcomer", "m1", 5, later + 2), ("newcomer", "m2", 1, later + 3))
    server.rate(("u3", "debut", 5, later + 4), ("u4", "debut", 2, later + 5))
    server.put("/movies/m5", json={"hidden": True}).raise_for_status()
    server.delete("/users/leaver").raise_for_status()


def predictions(client):
    """The answer, or the error's code, for each pair with and without a fallback."""
    answers = {}
    for user in USERS:
        for movie in MOVIES:
            for fallback in False, True:
                query = {"user": user, "movie": movie, "fallback": fallback}
                answer = client.get("/predict", params=query).json()
                fields = ["status", "code"] if "code" in answer else ["rating", "std", "source"]
                answers[f"{user} {movie} {fallback}"] = {name: answer[name] for name in fields}
    return answers


def record(checkout, folder, database_url=None):
    """Fill a store in `folder`, and return its answers."""
    settings = Settings(data_dir=folder, database_url=database_url, auto_retrain=False)
    with TemporaryDirectory() as scratch:
        release = {"PYTHONPATH": str(checkout)}
        server = Server("serve", folder=scratch, settings=settings, environment=release)
        try:
            fill(server.until("/health"))
            server.post("/models/2/activate").raise_for_status()
            by_model = {2: predictions(server)}
            server.post("/models/1/activate").raise_for_status()
            by_model[1] = predictions(server)
            stats = server.read("/stats")
            del stats["model_age_seconds"]
            return {
                "stats": stats,
                "ratings": server.read("/ratings", limit=1_000)["items"],
                "movies": server.read("/movies", limit=1_000)["items"],
                "models": server.read("/models")["items"],
                "jobs": server.read("/jobs")["items"],
                "predictions": by_model,
            }
        finally:
            server.press_ctrl_c()
            server.kill_all()


def main(checkout, target):
    shutil.rmtree(target, ignore_errors=True)
    answers = {"sqlite": record(checkout, target / "sqlite")}
    with Postgres() as postgres:
        url = postgres.new_database()
        answers["postgresql"] = record(checkout, target / "postgresql", url)
        command = [postgres.binaries / "pg_dump", "--no-owner", "--rows-per-insert=1000", url]
        dump = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    # Without comments and psql's own commands, any driver can run it.
    lines = [line for line in dump.splitlines(True) if not line.startswith(("--", "\\", "\n"))]
    (target / "postgresql" / "dump.sql").write_text("".join(lines), "utf-8")
    for database, recorded in answers.items():
        (target / database / "answers.json").write_text(json.dumps(recorded) + "\n")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
