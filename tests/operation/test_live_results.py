"""Live results over several processes, a restart and a purge."""

from concurrent.futures import ThreadPoolExecutor

from harness.servers import Api, eventually, two_camps
from tests.operation.test_erasure import SECRET, files_with_traces, purge

PLAN = {"placement": "home", "variants": {"one": {"n": 1}, "two": {"n": 2}}}


def test_counts_add_up_exactly_over_several_processes_and_a_restart(settings, api, launch):
    api.rate(*two_camps())
    api.retrain(factors=2, epochs=20)
    api.put("/experiments/length", json=PLAN).raise_for_status()
    other = launch("serve", "--no-worker", settings=settings).until("/ready")
    servers = api, other

    def browse(number):
        """The same user asks each process for a list, and tells all of them of one click."""
        user = f"visitor{number % 50}"
        lists = [
            server.read("/recommend", user=user, fallback=True, placement="home")
            for server in servers
        ]
        assert len(lists[0]["items"]) == len(lists[1]["items"])
        click = {
            "user": "clicker",
            "movie": "m1",
            "type": "view",
            "list": lists[number % 2]["list"],
        }
        for server in servers:
            server.post("/events", json=click).raise_for_status()
        return len(lists[0]["items"])

    eventually(lambda: api.get("/ready").is_success)
    with ThreadPoolExecutor(4) as pool:
        lengths = [*pool.map(browse, range(100))]
    last = other.read("/popular", placement="home")["list"]
    assert other.press_ctrl_c() == 0
    assert api.read("/performance")["total"]["lists"] == 201

    with Api(settings) as restarted:
        restarted.rate({"user": "clicker", "movie": "m1", "rating": 5, "list": last})
        total = restarted.read("/performance")["total"]
        assert (total["lists"], total["led_to"]["view"], total["led_to"]["any"]) == (201, 100, 101)
        for length, result in enumerate(restarted.read("/experiments/length")["results"], 1):
            visits = lengths.count(length)
            counted = result["users"], result["lists"], result["led_to"]["view"]
            assert counted == (visits / 2, 2 * visits, visits)
        again = restarted.listed(user="visitor0", fallback=True, placement="home")
        assert len(again) == lengths[0]


def test_a_purge_reaches_a_user_who_was_only_ever_shown_a_list(settings, api):
    api.rate(*two_camps())
    api.retrain(factors=2, epochs=20)
    api.put("/experiments/length", json=PLAN).raise_for_status()
    api.read("/recommend", user=SECRET, fallback=True, placement="home")
    assert [each["experiment"] for each in api.read(f"/users/{SECRET}")["experiments"]] == [
        "length"
    ]
    assert settings.database_url or files_with_traces(settings.data_dir)

    api.read("/recommend", user=SECRET, fallback=True, placement="home")  # still in memory
    api.delete(f"/users/{SECRET}")
    assert api.get(f"/users/{SECRET}").status_code == 404
    assert api.read("/experiments/length")["users"] == 0
    assert api.store.database.state().erased_at is not None  # so a purge comes by itself
    assert purge(api)["model"] is None
    assert files_with_traces(settings.data_dir) == []
