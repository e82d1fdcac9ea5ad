import json
import re
import threading
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from app.api.examples import MOVIE, USER
from harness.servers import as_csv, two_camps
from tests.dashboard.serving import APP_KEY, KEY, Dashboard, http_server, proxy


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def choose(page, kind, text):
    file = {"name": f"my {kind}.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label(f"The file of {kind}").set_input_files(file)


def sign_in(page, key=KEY):
    page.get_by_label("Admin key").fill(key)
    page.keyboard.press("Enter")


def take_complaint(complaints, status):
    (complaint,) = complaints
    assert f"status of {status}" in complaint
    complaints.clear()


def test_first_run_ends_on_the_overview_behind_a_proxy_to_two_services(page, tmp_path):
    settings = {"api_key": KEY, "root_path": "/films"}
    with (
        Dashboard(tmp_path, **settings) as one,
        Dashboard(tmp_path, **settings) as other,
        proxy("/films", one, other) as address,
    ):
        page.goto(f"{address}/films/")
        sign_in(page)
        expect(button(page, "Store and train")).to_be_disabled()
        choose(page, "ratings", as_csv(two_camps()))
        choose(page, "movies", "movie,title\n" + "".join(f"m{n},Film {n}\n" for n in range(30)))
        expect(page.locator("#ratings")).to_contain_text("by 40 users of 30 movies, from 1 to 5")
        expect(page.locator("#movies")).to_contain_text("Film 0")
        expect(page.locator("#ratings .calls")).to_contain_text(f"{address}/films/import/ratings")
        assert one.read("/stats")["catalogue"] == 0

        button(page, "Store and train").click()
        expect(page.get_by_text("Waiting for a worker")).to_be_visible()
        one.worker.step()
        expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
        expect(page.locator(".tiles")).to_contain_text(str(len(two_camps())))
        expect(page.locator(".ranked")).to_contain_text("because you liked Film")

        for name in "Try it", "Users", "Movies", "Models", "Import":
            page.get_by_role("link", name=name, exact=True).click()
            expect(page.get_by_role("heading", level=1)).to_have_text(name)
        assert [cookie["path"] for cookie in page.context.cookies()] == ["/films"]
        page.get_by_role("link", name="API docs").click()
        expect(page.locator("#operations-Predictions_and_lists-predict")).to_be_visible()


def test_a_refused_file_is_settled_on_the_page(empty, page):
    page.goto(empty.url)
    form = page.locator("#ratings")
    choose(page, "ratings", "a1,a2,a3,a4\nada,m1,4,01/02/2024\nbob,m1,good,03/02/2024\n")
    expect(form).to_contain_text("This file cannot be read as it is")
    for name, meaning in ("a1", "User"), ("a2", "Movie"), ("a3", "Rating"):
        form.get_by_label(f"The meaning of {name}").select_option(label=meaning)
    expect(form.locator(".outcome")).to_contain_text("use “Timestamp” in the menu of a4")
    form.get_by_label("The meaning of a4").select_option(label="Timestamp")
    expect(form.locator(".outcome")).to_contain_text("Use “Date order: day-first”")
    form.get_by_label("Date order").select_option("day-first")
    expect(form.locator(".outcome")).to_contain_text("Line 3")
    expect(button(page, "Store and train")).to_be_disabled()
    form.get_by_label("Skip invalid").check()
    expect(form).to_contain_text("1 invalid row left out")
    expect(form.locator("th .quiet")).to_contain_text(["from a1", "from a2", "from a3", "from a4"])
    button(page, "Store and train").click()
    expect(page.get_by_text("Your ratings are in")).to_be_visible()
    stored = {"user": "ada", "movie": "m1", "rating": 4, "timestamp": 1_706_745_600}
    assert empty.read("/ratings")["items"] == [stored]

    page.goto(f"{empty.url}/ui/import")
    choose(page, "ratings", "user,movie,rating,date\nada,m1,9,2001-01-01\n")
    form.get_by_label("Scale").fill("0-10")
    page.keyboard.press("Enter")
    expect(form).to_contain_text("from 4.5 to 4.5")
    button(page, "Store").click()
    expect(form).to_contain_text("0 stored, 1 superseded")


def test_stars_change_the_list_by_keyboard_and_store_nothing(filled, page):
    before = filled.read("/stats")
    page.goto(f"{filled.url}/ui/try")
    first = page.locator("#list li").first
    page.get_by_role("searchbox").fill("odd 29")
    expect(page.locator("#choices li")).to_have_count(1)
    for key in "Tab", "Tab", "End", "ArrowLeft", "ArrowRight", "Enter":
        page.keyboard.press(key)
    expect(first).to_contain_text("because you liked Odd 29")
    expect(first.get_by_role("link")).to_contain_text("Odd")
    choices = page.locator("#choices")
    expect(button(choices, "Rate 5")).to_be_focused()

    button(choices, "Rate 1").click()
    expect(page.locator(".chips")).to_contain_text("Odd 29 1")
    expect(page.locator("#list")).not_to_contain_text("because you liked")

    page.get_by_role("searchbox").fill("even")
    expect(page.locator("#choices li")).to_have_count(8)
    expect(choices.locator("button:not([tabindex='-1'])")).to_have_count(8)
    button(choices, "Rate 5").evaluate_all("all => all.slice(0, 2).forEach(star => star.click())")
    button(page, "Remove Odd 29").press("Enter")
    expect(page.locator(".chips")).not_to_contain_text("Odd")
    expect(page.locator(".chips button").first).to_be_focused()

    suggested = first.get_by_role("link").inner_text()
    button(first, "Rate 5").press("Enter")
    expect(page.locator(".chips")).to_contain_text(suggested)
    expect(button(first, "Rate 5")).to_be_focused()
    page.keyboard.press("ArrowDown")
    expect(button(page.locator("#list li").nth(1), "Rate 5")).to_be_focused()
    first.get_by_role("link").click()
    page.get_by_role("link", name="Try it").click()
    expect(page.get_by_text("Your list, from 3 ratings")).to_be_visible()
    expect(first.get_by_role("link")).to_contain_text("Even")
    assert filled.read("/stats")["ratings"] == before["ratings"]


def test_a_letterboxd_export_lasts_until_it_is_forgotten(filled, page, tmp_path):
    rows = [f"2024-04-06,{name},2012,https://example.org/a" for name in ("Odd 1", "Odd 3", "Lost")]
    with ZipFile(tmp_path / "letterboxd.zip", "w") as archive:
        archive.writestr("watched.csv", "\n".join(["Date,Name,Year,Letterboxd URI", *rows]))
        rated = ["Date,Name,Year,Letterboxd URI,Rating", *(f"{row},4.5" for row in rows)]
        archive.writestr("ratings.csv", "\n".join(rated))
        archive.writestr("deleted/diary.csv", rated[0])
    page.goto(f"{filled.url}/ui/try")
    page.get_by_label("Letterboxd export").set_input_files(tmp_path / "letterboxd.zip")
    expect(page.locator("#export")).to_contain_text("1 more could not be used, such as Lost (2012)")
    button(page.locator("#list li").first, "Rate 5").click()
    expect(page.get_by_text("Your list, from 3 ratings")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Your list, from 3 ratings")).to_be_visible()
    expect(page.locator("#list a").first).to_contain_text("Odd")
    button(page, "Forget it").click()
    expect(page.get_by_text("Your list, from 1 rating")).to_be_visible()


def test_on_a_phone_a_tap_shows_its_effect_its_wait_or_its_failure(filled, phone):
    def lit():
        colours = "all => all.map(star => getComputedStyle(star).color)"
        return len(set(row.get_by_role("button").evaluate_all(colours))) > 1

    phone.goto(f"{filled.url}/ui/try")
    row, held = phone.locator("#choices li").last, []
    phone.route("**/ui/try?*", lambda route: held.append(route))
    button(row, "Rate 4").tap()
    expect(phone.get_by_text("Waiting for the service")).to_be_in_viewport()
    held.pop().abort()
    expect(phone.get_by_role("alert")).to_be_in_viewport()
    assert not lit()

    phone.unroute("**/ui/try?*")
    button(row, "Rate 4").tap()
    expect(phone.locator("#peek")).to_be_in_viewport(ratio=1)
    expect(phone.locator("#peek li").first).to_contain_text(
        phone.locator("#list a").first.inner_text()
    )
    expect(phone.get_by_role("alert")).to_be_hidden()
    assert lit()


def test_turning_a_page_keeps_the_place_and_the_search(filled, page):
    page.set_viewport_size({"width": 1000, "height": 400})
    page.goto(f"{filled.url}/ui/user?id=u0")
    page.get_by_role("searchbox").fill("odd 29")
    expect(page.locator("#predictions li")).to_have_count(1)
    page.get_by_text("Filter, boost and explore").click()
    page.get_by_label("Only movies for which").fill('"Western" in genres')
    page.keyboard.press("Enter")
    expect(page.locator("#list")).to_contain_text("No movie is left")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("16–")
    expect(page.get_by_role("link", name="Previous")).to_be_focused()
    expect(page.locator(".pager")).to_be_in_viewport()
    page.reload()
    expect(page.locator(".pager")).to_contain_text("16–")
    expect(page.locator("#predictions li")).to_have_count(1)
    expect(page.locator("#list")).to_contain_text("No movie is left")


def test_an_events_file_is_settled_on_the_page_and_trained_on(empty, page):
    page.goto(empty.url)
    form = page.locator("#events")
    choose(page, "events", "user,movie,type\nada,m1,click\nada,m2,zap\nbob,m2,zap\n")
    expect(form.locator(".outcome")).to_contain_text("zap")
    form.locator("[name=types]").fill("zap=purchase")
    page.keyboard.press("Enter")
    expect(form).to_contain_text("3 events by 2 users of 2 movies: 1 view, 2 purchases.")
    button(page, "Store and train").click()
    expect(page.get_by_text("Your events are in")).to_be_visible()
    empty.worker.step()
    expect(page.locator(".tiles")).to_contain_text("Events3")


def test_choices_change_the_list_where_there_are_no_stars(shop, page):
    before = shop.read("/stats")["events"]
    page.goto(f"{shop.url}/ui/try?q=odd 29")
    choices = page.locator("#choices")
    button(choices, "I’d choose this").click()
    expect(page.locator("#list li").first).to_contain_text("because you liked Odd 29")
    expect(button(choices, "I’d choose this")).to_have_attribute("aria-pressed", "true")
    button(choices, "Not for me").click()
    expect(page.locator(".chips")).to_contain_text("Odd 29 Not for me")
    page.reload()
    expect(page.get_by_text("Your list, from 1 answer")).to_be_visible()
    expect(page.locator("#list ol")).not_to_contain_text("Odd 29")
    assert shop.read("/stats")["events"] == before


def test_a_retrain_shows_its_progress_and_can_be_cancelled(filled, page):
    page.goto(f"{filled.url}/ui/models")
    page.get_by_text("Settings").first.click()
    page.get_by_label("Epochs").fill("10000")
    page.get_by_label("Factors").fill("64")
    button(page, "Retrain").click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    worker = threading.Thread(target=filled.worker.run_next_job, daemon=True)
    worker.start()
    try:
        expect(page.locator(".training")).to_contain_text("Testing on hidden ratings")
        button(page, "Cancel").click()
        expect(page.locator("#jobs li").first).to_contain_text("Cancelled")
    finally:
        filled.worker.stop()
        worker.join()
    assert filled.read("/jobs/2")["settings"] == {"factors": 64, "epochs": 10_000}
    assert filled.read("/stats")["model"] == 1


@pytest.mark.both_databases
def test_a_retrain_is_served_and_can_be_rolled_back(filled, page):
    page.goto(f"{filled.url}/ui/models")
    button(page, "Retrain").click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    filled.worker.run_next_job()
    expect(page.get_by_role("row", name="Model 2 Active")).to_be_visible()

    expect(page.get_by_role("row", name="Factors")).to_have_text(re.compile(r"Factors\d+2$"))

    job = filled.ask_retrain()
    button(page, "Roll back: model 1").click()
    expect(page.get_by_text(f"This cancels 1 job: retrain {job}, which is queued.")).to_be_visible()
    assert filled.read(f"/jobs/{job}")["status"] == "queued"
    button(page, "Cancel it and serve model 1").click()
    expect(page.get_by_role("row", name="Model 1 Active")).to_be_visible()
    expect(page.locator("[data-code=retraining_paused]")).to_be_visible()
    assert filled.read("/predict", user="u0", movie="m0")["model"] == 1


def test_signing_in_and_out(locked, page, complaints):
    page.goto(f"{locked.url}/ui/user?id=ada")
    sign_in(page, APP_KEY)
    expect(page.get_by_role("alert")).to_have_text("That is not the admin key.")
    take_complaint(complaints, 403)
    sign_in(page)
    expect(page.get_by_role("heading", level=1)).to_have_text("User ada")
    assert page.evaluate("document.cookie") == ""
    button(page, "Sign out").click()
    expect(page.get_by_label("Admin key")).to_be_visible()
    assert page.context.cookies() == []


def test_a_form_on_a_sibling_port_is_refused(locked, page, complaints):
    locked.rate(("ada", "m1", 4))
    form = f'<form method="post" action="{locked.url}/ui/retrain"><button>Go</button></form>'

    def serve_form(request):
        request.send_response(200)
        request.send_header("Content-Type", "text/html")
        request.end_headers()
        request.wfile.write(f'<link rel="icon" href="data:,">{form}'.encode())

    page.goto(locked.url)
    sign_in(page)
    expect(button(page, "Sign out")).to_be_visible()
    with http_server(serve_form) as sibling:
        page.goto(sibling)
        button(page, "Go").click()
        expect(page.get_by_text("not sent from the dashboard's own pages")).to_be_visible()
    take_complaint(complaints, 403)
    assert locked.read("/jobs")["items"] == []


@pytest.mark.both_databases
@pytest.mark.parametrize("stars", [True, False])
def test_no_page_is_wider_than_a_phone(empty, page, stars):
    long_id = "w" * 128
    answer = 5 if stars else "like"
    empty.fill(*((long_id, movie, answer) for movie in (long_id, "m0")), stars=stars)
    page.set_viewport_size({"width": 320, "height": 600})
    for path in (
        *("", "ui/users", "ui/movies?q=" + long_id, "ui/results", "ui/models", "ui/import"),
        *(
            f"ui/try?rated={answer}:{long_id}",
            f"ui/user?id={long_id}&q=odd",
            f"ui/movie?id={long_id}",
        ),
    ):
        assert page.goto(f"{empty.url}/{path}").ok, path
        page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == 320, path


def test_the_predict_example_runs_from_the_docs_page(locked, page):
    locked.fill((USER, "m0", 5), ("u0", MOVIE, 4))
    page.goto(f"{locked.url}/docs")
    button(page, "Authorize").click()
    page.locator(".modal-ux input").fill(APP_KEY)
    page.locator(".modal-ux .authorize").click()
    button(page, "Close").last.click()

    call = page.locator("#operations-Predictions_and_lists-predict")
    call.locator(".opblock-summary-control").click()
    expect(call.get_by_placeholder("user")).to_have_value(USER)
    button(call, "Execute").click()
    answer = json.loads(call.locator(".live-responses-table .highlight-code pre").inner_text())
    assert answer == locked.read("/predict", user=USER, movie=MOVIE)
