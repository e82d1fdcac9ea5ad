import csv
import io
import socket
import subprocess
import sys

import pytest

from app.settings import Settings
from harness.load import without_id
from harness.postgres import free_port
from harness.servers import Api, as_csv, eventually, matinee, two_camps
from tests.data import SHARED, needs_shared_data


def test_import_train_and_export(settings, tmp_path):
    loaded = matinee("import", "ratings", "-", input=as_csv(two_camps()), settings=settings)
    assert f"Stored {len(two_camps())}" in loaded.stdout
    for kind, file, advice in [
        ("recommendations", tmp_path / "top.csv", "matinee train"),
        ("ratings", tmp_path / "no" / "all.csv", "no folder"),
        ("ratings", settings.data_dir / "matinee.db", "another name"),
    ]:
        assert advice in matinee("export", kind, file, "--format=csv", settings=settings).stderr
    assert "Model 1 is active: sgd" in matinee("train", "--trainer=sgd", settings=settings).stdout
    exported = matinee("export", "recommendations", "-", "-n", 3, settings=settings).stdout
    rows = [row for row in csv.DictReader(io.StringIO(exported)) if row["user"] == "u7"]
    with Api(settings) as api:
        items = api.read("/recommend", user="u7", n=3)["items"]
    assert [(row["movie"], float(row["rating"])) for row in rows] == [
        (item["movie"], item["rating"]) for item in items
    ]


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("train", "no ratings"),
        ("train --factors 0", "--factors"),
        ("import ratings nowhere.csv", "Cannot read nowhere.csv"),
        ("export ratings all.csv --data-dir misspelt", "no ratings in misspelt"),
        ("serve --host 0.0.0.0", "MATINEE_API_KEY"),
        ("serve --demo --ratings mine.csv", "--demo"),
        ("worker --database-url mysql://x", "postgresql://"),
    ],
)
def test_a_mistake_gets_a_sentence(tmp_path, command, advice):
    result = matinee(*command.split(), cwd=tmp_path, settings=Settings(port=free_port()))
    assert result.returncode == 1
    assert result.stderr.startswith("Error: ")
    assert advice in result.stderr
    assert not list(tmp_path.glob("*.csv*"))


def test_a_port_in_use_gets_a_sentence(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = matinee("serve", "--port", taken.getsockname()[1], cwd=tmp_path)
    assert "Choose another --port" in result.stderr


def test_a_restart_serves_the_same_and_does_not_undo_a_deletion(launch, tmp_path):
    (tmp_path / "app.py").write_text("raise SystemExit('hijacked')")
    (tmp_path / "ratings.csv").write_text(as_csv(two_camps()))
    first = launch("serve", "--ratings", "ratings.csv").until("/ready")
    first.delete("/users/u1")
    answer = first.read("/recommend", user="u0")
    assert f"{first.url}/docs" in first.output
    assert first.press_ctrl_c() == 0
    assert eventually(lambda: not first.family(), 5)
    assert "Traceback" not in first.output

    (tmp_path / "ratings.csv").write_text(as_csv(two_camps(users=41)))
    second = launch("serve", "--ratings", "ratings.csv").until("/ready")
    assert without_id(second.read("/recommend", user="u0")) == without_id(answer)
    assert second.get("/recommend?user=u1").status_code == 404
    assert len(second.read("/jobs")["items"]) == 1


@needs_shared_data
def test_the_four_validation_cases_of_the_lesson(launch):
    folder = SHARED / "funksvd-lesson"
    files = "--ratings", folder / "train_data.csv", "--movies", folder / "movies_clean.csv"
    server = launch("serve", *files).until("/ready")
    assert server.read("/predict", user=49056, movie=1598822)["title"] == "New Year's Eve (2011)"
    assert server.get("/predict?user=29000&movie=287978").json()["code"] == "unknown_movie"
    assert server.get("/predict?user=220&movie=1598822").json()["code"] == "unknown_user"
    assert 1 <= server.read("/predict", user=8, movie=1598822)["rating"] <= 10


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [("app.cli.main", "numpy sqlalchemy fastapi"), ("app.api.application", "tensorflow keras")],
)
def test_heavy_libraries_load_only_where_they_are_used(module, unwanted):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not set(loaded) & set(unwanted.split())
