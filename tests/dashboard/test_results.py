import pytest
from playwright.sync_api import expect


@pytest.mark.both_databases
def test_an_owner_follows_the_lists_and_runs_an_experiment(empty, page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(empty.url)
    page.get_by_role("link", name="Results").click()
    expect(page.get_by_text("No list has been shown")).to_be_visible()
    page.get_by_label("Name").fill("trial")
    page.get_by_label("Placement").fill("home")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("too early to say")).to_be_visible()

    empty.fill()
    users = [f"visitor{number}" for number in range(120)]
    lists = [empty.read("/recommend", user=u, fallback=True, placement="home") for u in users]
    empty.read("/popular", placement="mail")
    page.reload()
    expect(page.get_by_text("No event or rating has named")).to_be_visible()

    events = []
    for user, answer in zip(users, lists, strict=True):
        count = 3 if answer["variant"] == "personal" else 1
        events.append(
            {"user": user, "movie": "m1", "type": "play", "count": count, "list": answer["list"]}
        )
    empty.post("/events", json=events).raise_for_status()
    empty.rate((users[0], "m2", 4))
    page.reload()
    expect(page.get_by_text("“personal” is better than “impersonal”")).to_be_visible()
    expect(page.get_by_role("row", name="personal +200.0%")).to_be_visible()
    expect(page.get_by_role("row", name="home 120 100% 100%")).to_be_visible()
    expect(page.get_by_role("img", name="Error of predictions by day")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    page.get_by_role("link", name="mail").click()
    expect(page.locator(".tiles .figure").first).to_have_text("1")
    page.get_by_text("Stop this experiment").click()
    page.get_by_role("button", name="Stop for good").click()
    expect(page.get_by_role("heading", name="trial Stopped")).to_be_visible()
