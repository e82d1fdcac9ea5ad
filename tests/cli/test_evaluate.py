import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from app.cli.main import matinee
from app.errors import MatineeError
from app.files.options import EventOptions
from app.services.evaluation.reader import Reader
from app.settings import Settings
from tests.data import SHARED, needs_shared_data
from tests.engine.tastes import planted

EVENT_COLUMNS = "user", "movie", "type", "timestamp", "count"


def run(line, *more):
    return CliRunner().invoke(matinee, [*line.split(), *more], catch_exceptions=False).stdout


def figures(line, *more):
    return json.loads(run(f"{line} --json", *more))


def write(name, rows, header=("user", "movie", "rating", "timestamp")):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([header[: len(rows[0])], *rows])


def predictions():
    return list(csv.DictReader(Path("out.csv").read_text().splitlines()))


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch):
    """Planted ratings, written to `all.csv` in neither the order of users nor that of time."""
    monkeypatch.chdir(tmp_path)
    ratings, random = planted(), np.random.default_rng(1)
    ratings = ratings[random.permutation(len(ratings))]
    stars = np.clip(ratings.values, 0, 5).astype(float).round(1)
    times = 1_600_000_000 + random.permutation(len(ratings))
    rows = list(zip(ratings.user_keys, ratings.movie_keys, stars, times, strict=True))
    write("all.csv", rows)
    return rows


def test_the_random_split_follows_the_rows_of_the_file(rows):
    result = figures("evaluate --train all.csv --test-fraction 0.2 --predictions out.csv")
    is_test = np.random.default_rng(0).random(len(rows)) < 0.2
    written = [(int(r["user"]), int(r["movie"]), float(r["actual"])) for r in predictions()]
    assert written == [rows[at][:3] for at in np.flatnonzero(is_test)]
    errors = np.array([float(r["prediction"]) - float(r["actual"]) for r in predictions()])
    assert result["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), abs=1e-5)
    assert result["mae"] == pytest.approx(abs(errors).mean(), abs=1e-5)
    assert result["ndcg_at_10"] > 0
    assert result["fit_seconds"] > 0


def test_the_chronological_split_holds_out_the_newest(rows):
    run("evaluate --train all.csv --split chronological --trainer sgd --predictions out.csv")
    newest = sorted(rows, key=lambda row: row[3])[round(0.9 * len(rows)) :]
    tested = {(int(row["user"]), int(row["movie"])) for row in predictions()}
    assert tested == {row[:2] for row in newest}


def test_each_test_row_gets_its_case_and_padded_movie_ids_match():
    write("a.csv", [("ann", "007", 4), ("ann", "8", 2), ("bob", "8", 1), ("bob", "8", 3)])
    write("b.csv", [("bob", "7", 5), ("cy", "7", 1), ("bob", "9", 1), ("=cy", "9", 1)])
    result = figures("evaluate --train a.csv --test b.csv --predictions out.csv")
    assert [row["case"] for row in predictions()] == list(result["cases"])
    assert [bool(row["prediction"]) for row in predictions()] == [True, False, False, False]
    assert not predictions()[3]["user"].startswith("=")
    assert (result["ratings"], result["users_without_validation"]) == (3, 1)
    assert result["mean_only"]["rmse"] == pytest.approx(2)  # Bob's second rating stands


def test_stored_ratings_give_the_same_figures_as_their_file(rows):
    write("a.csv", rows[500:])
    write("b.csv", rows[:500])
    run("import ratings a.csv")
    stored = figures("evaluate --test b.csv --trainer sgd")
    from_file = figures("evaluate --train a.csv --test b.csv --trainer sgd")
    assert stored["cases"] == from_file["cases"]
    assert stored["biases_only"] == pytest.approx(from_file["biases_only"], abs=1e-5)
    assert "The stored ratings, a random 10%" in run("evaluate --trainer sgd")


def test_test_rows_that_were_trained_on_are_pointed_out(rows):
    line = "evaluate --train all.csv --test all.csv --trainer sgd --list-users 0"
    assert f"{len(rows):,} of the test ratings" in CliRunner().invoke(matinee, line).stderr


def test_nothing_to_predict_is_said_and_is_no_error():
    write("a.csv", [("ann", "1", 4)])
    write("b.csv", [("bob", "2", 4)])
    assert "No test rating has" in run("evaluate --train a.csv --test b.csv --report r.html")
    assert "No test rating has" in Path("r.html").read_text()
    assert figures("sweep factors 1,2 --train a.csv --test b.csv --report r.html")["best"] == 1


def purchases(users=150):
    """Each user buys eight of their own camp's twelve products, and then the first one again."""
    random, rows = np.random.default_rng(0), []
    for user in range(users):
        basket = 12 * (user % 8) + random.permutation(12)[:8]
        times = 1_600_000_000 + np.sort(random.integers(0, 10**7, 9))
        rows += zip([user] * 9, [*basket, basket[0]], ["purchase"] * 9, times, strict=True)
    return rows


def test_a_replay_asks_before_each_like_and_predicts_each_rating(rows):
    line = "evaluate --train all.csv --split replay --trainer sgd --test-fraction 0.02"
    result = figures(f"{line} --hit-threshold 3.5 --report r.html")
    newest = sorted(rows, key=lambda row: row[3])[round(0.98 * len(rows)) :]
    assert result["lists"] == sum(row[2] >= 3.5 for row in newest)
    assert result["replay_errors"]["ratings"] == len(newest)
    assert result["replay_errors"]["rmse"] < result["biases_only"]["rmse"]
    assert sum(signal["share"] for signal in result["signals"]) == pytest.approx(1)
    page = Path("r.html").read_text()
    assert f"{result['replay_errors']['rmse']:.4f}" in page
    assert f"Trending: {result['trending']['ndcg_at_10']:.4f}" in page
    assert "What the lists rest on" in page


@pytest.mark.parametrize("split", ["replay", "chronological"])
def test_a_purchase_made_before_is_a_hit_only_with_repeat(split):
    write("a.csv", purchases(), EVENT_COLUMNS)
    line = f"evaluate --events a.csv --split {split}"
    fresh, again = figures(line), figures(f"{line} --repeat")
    assert 0 < fresh["lists"] < again["lists"]
    for result in fresh, again:
        assert result["ndcg_at_10"] > 2 * result["trending"]["ndcg_at_10"]
    assert figures(f"{line} --repeat --list-users 5")["list_users"] == 5


def test_a_store_with_no_stars_is_evaluated_and_trained_by_its_lists():
    write("a.csv", purchases(), EVENT_COLUMNS)
    run("import events a.csv")
    output = run("evaluate --split replay --report r.html")
    assert "The stored events, the newest 10% replayed" in output
    assert "Learnt from 1,215 events of 96 movies" in output
    for text in output, Path("r.html").read_text():
        assert all(words in text for words in ("trending", "need ratings", "lists rest on"))
        assert not re.search(r"RMSE|None|\bnan\b|Test ratings|Ratings per", text)
    summary = run("train")
    assert "on 1,350 events. With no ratings, it predicts none." in summary
    assert re.search(r"\(trending 0\.\d+, most liked 0\.\d+\)\.\nIts lists rest most on", summary)


def test_events_beside_ratings_leave_the_split_of_the_ratings_alone(rows):
    write("a.csv", [row[:2] for row in purchases()])
    line = "evaluate --train all.csv --trainer sgd --list-users 0"
    alone, both = figures(line), figures(f"{line} --events a.csv --type play --report r.html")
    assert both["events"] > alone["events"] == 0
    assert (both["cases"], both["biases_only"]) == (alone["cases"], alone["biases_only"])
    assert "Ratings and events per movie" in Path("r.html").read_text()


def test_an_events_file_is_read_as_an_import_would_store_it():
    dated = [("ann", "1", "play", 1_600_000_000, count) for count in (2, 5, 3)]
    undated = [("ann", "2", "play", "", count) for count in (2, 5)]
    write("a.csv", [*dated, *undated, ("ann", "1", "view", 1_600_000_000, 1)], EVENT_COLUMNS)
    run("import events a.csv")
    stored, read = Reader(EventOptions()).stored(Settings()), Reader(EventOptions()).events("a.csv")
    assert read.values.tolist() == [5, 7, 1]
    assert sorted(stored.values) == sorted(read.values)


def test_a_sweep_shows_overfitting():
    fixed = "--trainer sgd --regularization 0 --epochs 200"
    result = figures(f"sweep factors 2,24 --train all.csv {fixed}")
    few, many = (point["report"] for point in result["points"])
    assert many["train_rmse"] < few["train_rmse"] < few["rmse"] < many["rmse"]
    assert result["best"] == 2


def test_a_cutoff_sweep_gives_the_error_on_kept_movies_and_on_all():
    line = "sweep cutoff 30 unset --train all.csv --trainer sgd"
    cut, whole = (point["report"] for point in figures(line)["points"])
    assert cut["cases"] == whole["cases"]
    assert max(cut["kept_movies_rmse"], whole["rmse"]) < cut["rmse"]
    assert f"{cut['kept_movies_rmse']:.4f}" in run(line)


def test_a_sweep_goes_on_past_a_value_that_diverges():
    output = run("sweep learning-rate 50,0.01 --train all.csv --report r.html")
    assert "50: The fit diverged" in output
    assert "Lowest validation error: learning_rate 0.01" in output


@pytest.mark.parametrize(("command", "charts"), [("evaluate", 6), ("sweep biases true,false", 8)])
def test_the_report_stands_alone_and_keeps_names_as_text(command, charts):
    Path("all.csv").rename("<i>&.csv")
    run(f"{command} --train <i>&.csv --trainer sgd --report r.html")
    page = Path("r.html").read_text()
    assert page.count("<svg") == charts
    assert "&lt;i&gt;&amp;.csv" in page
    assert not re.search(r"<i>|<script|src=|href=|url\(", page)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("evaluate", "There are no ratings or events in"),
        ("evaluate --train gone.csv", "Cannot read gone.csv"),
        ("evaluate --train all.csv --test-fraction 1", "--test-fraction"),
        ("evaluate --train all.csv --test all.csv --split random", "whole test set"),
        ("evaluate --train undated.csv --split chronological", "no timestamps"),
        ("evaluate --train undated.csv --test-fraction 0.99", "no ratings to train on"),
        ("evaluate --train huge.csv", "ratings beyond"),
        ("evaluate --train all.csv --predictions ./all.csv", "already uses that file"),
        ("evaluate --train all.csv --report gone/r.html", "no folder gone"),
        ("evaluate --train all.csv --patience 3", "does not apply to the bayes"),
        ("evaluate --train undated.csv --split replay", "no timestamps"),
        ("evaluate --train all.csv --type play", "only to the file of --events"),
        ("evaluate --train - --events -", "can be standard input"),
        ("evaluate --events plays.csv --report plays.csv", "already uses that file"),
        ("evaluate --events plays.csv --predictions out.csv", "--predictions needs ratings"),
        ("sweep factors 2,4 --events plays.csv", "rating errors, so it needs ratings"),
        ("sweep factors 2,4 --train all.csv --split replay", "no replay"),
        ("sweep colour 1,2", "no setting colour"),
        ("sweep factors 2,many", "factors many: .* integer"),
        ("sweep factors 2,4 --factors 3", "being swept"),
        ("sweep learning_rate 50,60 --train all.csv", "No value could be fitted"),
    ],
)
def test_a_mistake_gets_a_sentence(line, reason):
    write("undated.csv", [("ann", "1", 4)])
    write("huge.csv", [("ann", "1", 1e300)])
    write("plays.csv", [("ann", "1", "play")], EVENT_COLUMNS)
    with pytest.raises(MatineeError, match=reason):
        run(line)


@needs_shared_data
def test_the_lesson_s_validation_rows_are_counted():
    train, test = (f"{SHARED}/funksvd-lesson/{name}_data.csv" for name in ("train", "validation"))
    result = figures("evaluate --trainer sgd --list-users 0", "--train", train, "--test", test)
    assert list(result["cases"].values()) == [959, 569, 308, 164]


@needs_shared_data
@pytest.mark.parametrize(
    ("file", "fraction", "most"),
    [
        ("movielens-small/ratings_small.csv", 0.05, 0.875),
        ("movietweetings-100k/ratings.dat", 0.1, 1.49),
    ],
)
def test_sgd_s_defaults_are_accurate_on_real_ratings(file, fraction, most):
    line = f"evaluate --trainer sgd --list-users 0 --test-fraction {fraction}"
    assert figures(line, "--train", str(SHARED / file))["rmse"] <= most
