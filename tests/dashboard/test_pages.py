import json
import os
import re
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from app.reports import formatting
from app.services.health import heartbeat
from app.services.runtime import MAX_TRANSFERS
from harness.servers import as_csv, eventually, two_camps
from tests.dashboard.reading import bars, found, statuses, upload
from tests.dashboard.serving import KEY, QUICK, Dashboard, words
from tests.upgrade.test_release_store import RELEASE

ODD_IDS = ["..", "a/b?c=d&e#f", "<b>'\"$(echo x)`y`", "é {x} [1] 100%:+"]


def test_every_page_answers_from_an_empty_store_to_one_rating_and_back(empty):
    assert statuses(empty) == {"/ui/movie?id=m0": 404}
    empty.rate(("u0", "m0", 4))
    assert statuses(empty) == {}
    assert "There is no model yet" in words(empty.visit("/ui/try"))
    empty.retrain()
    assert statuses(empty) == {}
    assert "too few ratings to set some aside" in words(empty.visit("/"))
    empty.delete("/users/u0")
    assert statuses(empty) == {}


def test_the_overview_gives_the_figures_of_the_api_and_of_the_current_ratings(filled):
    filled.rate(("ada", "new", 0.5), ("ada", "m0", 4.5))
    model, response = filled.read("/models/1"), filled.visit("/")
    text = words(response)
    assert f"Off by {model['mae']:.2f} stars" in text
    assert f"Finds {model['recall_at_10']:.0%} of" in text
    assert "2 changes to the ratings" in text
    fives = sum(each["rating"] == 5 for each in two_camps())
    assert bars(response).items() >= {"0.5": "1", "3": "0", "4.5": "1", "5": str(fives)}.items()


@pytest.mark.parametrize(
    ("low", "high", "stars"),
    [
        (1, 10, [2, 4, 6, 8, 10]),
        (-10, 10, [-10, -5, 0, 5, 10]),
        (0.7, 1.1, [0.7, 0.8, 0.9, 1, 1.1]),
    ],
)
def test_the_stars_and_the_spread_follow_the_scale(tmp_path, low, high, stars):
    with Dashboard(tmp_path, min_rating=low, max_rating=high) as dashboard:
        dashboard.rate(("ada", "m0", low), ("ada", "m1", high), ("bob", "m1", high))
        dashboard.retrain(**QUICK)
        offered = found(r'value="([^"]*):m0"', dashboard.visit("/ui/try"))
        assert sorted(set(map(float, offered))) == stars
        assert all(dashboard.visit("/ui/try", rated=f"{star}:m0").is_success for star in offered)
        assert bars(dashboard.visit("/"))[f"{high:g}"] == "2"


def test_one_odd_rating_does_not_move_the_stars(filled):
    filled.rate(("ada", "m0", 7))
    for _ in "before a retrain", "after it":
        offered = found(r'value="([^"]*):m0"', filled.visit("/ui/try", q="m0"))
        assert sorted(set(map(float, offered))) == [1, 2, 3, 4, 5]
        filled.retrain(**QUICK)


def test_only_a_like_is_called_one(filled):
    assert "because you liked Odd 1" in words(filled.visit("/ui/try", rated="4:m1"))
    assert "because you" not in words(filled.visit("/ui/try", rated="3.5:m1"))


def test_each_pick_gives_the_reason_of_the_api(shop):
    shop.act(("ada", "m1", "view"), ("bob", "unheard of", "view"), ("cy", "m1", "purchase"))
    said = set()
    for user, verb in ("ada", "viewed"), ("bob", "viewed"), ("cy", "bought"):
        items = shop.read("/recommend", user=user, explain=True)["items"]
        (ranked,) = found(r'<ol class="rows ranked">(.*?)</ol>', shop.visit("/ui/user", id=user))
        for item, row in zip(items, ranked.split("<li>")[1:], strict=True):
            assert ("popular with everyone" in row) == (item["reason"] == "trending")
            assert (f"because you {verb} " in row) == bool(item["because"])
            assert all(formatting.percent(one["strength"]) in row for one in item["because"])
            said.add(verb if item["because"] else item["reason"])
    assert said >= {"viewed", "bought", "trending"}


def test_a_model_says_how_it_was_tested_and_what_its_lists_rest_on(filled):
    model, text = filled.read("/models/1"), words(filled.visit("/ui/models"))
    assert f"{model['lists']} lists for {model['list_users']} users" in text
    assert f"What was trending {formatting.percent(model['trending']['recall_at_10'])}" in text
    assert f"its RMSE was {model['replay_errors']['rmse']:.3f}" in text
    assert model["signals"]
    for signal in model["signals"]:
        is_shown = f"{signal['meaning']} {formatting.percent(signal['share'])}" in text
        assert is_shown == (signal["share"] >= 0.005)


def test_a_model_of_the_first_release_is_described_by_the_test_that_it_took(tmp_path):
    with Dashboard(shutil.copytree(RELEASE / "sqlite", tmp_path / "store")) as dashboard:
        assert statuses(dashboard) == {}
        text = words(dashboard.visit("/ui/models"))
    assert "of a user’s hidden favourites" in text
    assert "This was not measured for this model" in text
    assert "trending" not in text


def test_titles_and_ids_stay_text_in_pages_links_and_commands(locked, missing):
    if not shutil.which("curl"):
        missing("curl is not installed")
    locked.fill(*((user, movie, 5) for user in ODD_IDS for movie in ODD_IDS))
    locked.act(*((odd, odd, "view") for odd in ODD_IDS))
    locked.post("/import/movies", content="movie,title,genres\n..,<b>Bold</b>,<b>\n")
    locked.submit("/ui/sign-in", key=KEY)

    def answers(response):
        assert response.is_success
        assert "<b>" not in response.text
        assert KEY not in response.text
        script = "; echo\n".join(found(r"<pre><code>(.*?)</code>", response))
        shell = {"PATH": os.environ["PATH"], "MATINEE_API_KEY": KEY}
        output = subprocess.run(["sh", "-c", script], env=shell, capture_output=True, check=True)
        given = [json.loads(line) for line in output.stdout.splitlines()]
        assert not [answer for answer in given if "code" in answer]
        return given

    for odd in ODD_IDS:
        user = locked.visit("/ui/user", id=odd, q=odd)
        prediction, ratings, events, listing = answers(user)
        assert {prediction["user"], prediction["movie"], listing["user"]} == {odd}
        assert ratings["items"][0]["user"] == events["items"][0]["user"] == odd
        assert answers(locked.visit("/ui/movie", id=odd))[0]["items"][0]["movie"] == odd
        assert answers(locked.visit("/ui/try", rated=f"5:{odd}"))[0]["source"] == "fold_in"
    linked = " ".join(
        words(locked.visit(link)) for link in set(found(r'href="(/ui/movie\?.*?)"', user))
    )
    assert all(f"id {odd} " in linked for odd in ODD_IDS)
    for path in "/", "/ui/movies?q=bold", "/ui/user?id=nobody&q=odd", "/ui/models":
        assert answers(locked.visit(path))


def test_a_cold_start_is_explained(filled):
    filled.put("/movies/new", json={"title": "Unseen", "genres": ["Drama"]})
    for path in "/ui/user?id=nobody", "/ui/movie?id=new", "/ui/movie?id=nothing":
        assert "This is called a cold start" in words(filled.visit(path))
    assert "What is liked now" in words(filled.visit("/ui/user", id="nobody"))


def test_bad_input_gets_a_page_in_words(filled):
    for path in (
        *("/ui/user", "/ui/user?id=%00", "/ui/user?id=%ff", "/ui/movie?id=" + "x" * 129),
        *("/ui/try?rated=x:m0", "/ui/try?rated=nan:m0", "/ui/models?id=" + "9" * 30),
        *("/ui/movie?id=m0&offset=x", "/ui/movie?id=m0&events_offset=-1"),
    ):
        assert "does not look right" in words(filled.visit(path)), path
    assert "There is no model 7" in words(filled.submit("/ui/activate", id=7))
    assert "factors: Input should be" in words(filled.submit("/ui/retrain", factors=0))
    assert filled.submit("/ui/retrain", seed="1" * 2**18).status_code == 413
    assert filled.visit("/ui/static/..%2fsite.py").status_code == 404


def test_a_first_training_that_was_cancelled_can_be_started_again(empty):
    empty.rate(("ada", "m0", 4))
    empty.submit("/ui/cancel", id=empty.ask_retrain())
    assert "Train now" in words(empty.visit("/"))
    assert empty.submit("/ui/retrain").headers["location"] == "/"
    assert empty.read("/stats")["jobs_queued"] == 1


def test_an_upload_keeps_to_the_limits_of_an_import(empty, monkeypatch):
    text = as_csv(two_camps())
    with ExitStack() as turns:
        for _ in range(MAX_TRANSFERS):
            turns.enter_context(empty.runtime.transfer())
        assert "already running" in upload(empty, text, kind="ratings")
    monkeypatch.setattr("app.api.routes.files.MAX_FILE_BYTES", len(text) - 1)
    assert "larger than the limit" in upload(empty, text, kind="ratings")
    assert empty.read("/stats")["ratings"] == 0


def test_a_pasted_id_finds_its_user_unless_someone_has_it_as_typed(empty):
    empty.rate(("u1", "m0", 4), ("u2", "m0", 4), ("u2", "m1", 4), ("u2 ", "m0", 4))
    for typed in "u1 ", " u1", "u1\t", "u2 ":
        assert "1 rating." in words(empty.visit("/ui/user", id=typed))


@pytest.mark.both_databases
def test_the_call_under_each_page_of_a_card_gives_its_rows(empty):
    for number in range(20):
        day = 1_700_000_000 + 86_400 * (number * 7 % 20)
        empty.rate(("ada", f"m{number}", 1 + number % 5, day), (f"u{number}", "film", 3, day))
        empty.act(("ada", f"m{number}", "view", day), (f"u{number}", "film", "play", day))
    for path, named, order in (
        ("/ui/user?id=ada", "movie", ("rating", "timestamp")),
        ("/ui/movie?id=film", "user", ("timestamp",)),
    ):
        for card, keys in ("offset", order), ("events_offset", ("timestamp",)):
            rows, links = [], [path]
            while links:
                [html] = found(f'id="{card}-card"(.*?)</section>', empty.visit(links[0]))
                items = empty.get(re.search(r"curl '(.*?)'", html)[1]).json()["items"]
                assert re.findall(r'/ui/\w+\?id=(\w+)"', html) == [item[named] for item in items]
                assert (">Previous" in html) == bool(rows)
                rows += [[item[key] for key in keys] for item in items]
                links = re.findall(r'href="([^"]*)">Next', html)
            assert (len(rows), rows) == (20, sorted(rows, reverse=True))
    assert empty.get("/ratings?sort=newest").status_code == 422
    assert empty.get("/events?user=ada&sort=newest&cursor=1-1").status_code == 422
    assert empty.read("/events", user="nobody", sort="newest") == {"items": [], "next": None}


def test_a_trainer_that_a_worker_lacks_is_not_offered(filled, monkeypatch):
    monkeypatch.setattr(heartbeat, "installed_trainers", lambda: ["bayes", "sgd"])
    worker = heartbeat.Heartbeat(filled.store, "worker", dict)
    worker.start()
    try:
        eventually(lambda: filled.read("/stats")["workers"])
        assert found(r"<option>(.*?)</option>", filled.visit("/ui/models")) == ["sgd"]
    finally:
        worker.stop()
    eventually(lambda: not filled.read("/stats")["workers"], 10)  # sooner than by its silence


def test_a_small_share_is_not_shown_as_nothing():
    shown = map(formatting.percent, [0.000412, 0.0164, 0.0996, 0.25, 1, 0])
    assert list(shown) == ["0.041%", "1.6%", "10%", "25%", "100%", "0%"]
