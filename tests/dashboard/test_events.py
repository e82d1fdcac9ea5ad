from tests.dashboard.reading import PAGES, bars, found, statuses, upload
from tests.dashboard.serving import QUICK, words

NEW_YEAR = 1_704_067_200  # 2024


def test_every_page_answers_from_one_event_to_a_first_rating_and_back(empty):
    steps = [
        lambda: empty.act(("u0", "m0", "view")),
        empty.retrain,
        lambda: empty.rate(("u0", "m1", 4)),
        empty.retrain,
        lambda: empty.delete("/ratings", params={"user": "u0", "movie": "m1"}),
        lambda: empty.delete("/users/u0"),
    ]
    for number, step in enumerate(steps):
        step()
        assert statuses(empty) == {}, number


def test_a_store_with_no_stars_shows_none(shop):
    for path in PAGES:
        response = shop.visit(path)
        assert response.is_success
        assert "★" not in response.text, path
        assert "Predicted" not in response.text, path
        assert ('class="score"' in response.text) == ("rated=4" in path), path
    overview = words(shop.visit("/"))
    assert f"Events{shop.read('/stats')['events']}" in overview
    assert "What they did last" in overview
    assert "Events per movie" in overview
    assert "Train on all" in words(shop.visit("/ui/models"))


def test_try_it_offers_stars_once_a_model_has_learnt_from_a_range_of_them(shop):
    for movie, rating, offered in ("m0", 5, "like"), ("m1", 1, "1.0"):
        shop.rate(("u0", movie, rating))
        assert "I’d choose this" in words(shop.visit("/ui/try"))
        shop.retrain(**QUICK)
        assert found(r'value="([^"]*):m0"', shop.visit("/ui/try", q="m0"))[0] == offered


def test_the_count_of_an_event_is_never_taken_for_a_rating(filled):
    def shown():
        movie, user = filled.visit("/ui/movie", id="m0"), filled.visit("/ui/user", id="u0")
        charts = found(r"<svg[^>]*Ratings given.*?</svg>", filled.visit("/"))
        charts += found(r"<svg[^>]*Ratings given.*?</svg>", movie)
        average = found(r"<h2>(\S* on average, from .*?)</h2>", movie)
        assert (len(charts), len(average)) == (2, 1)
        return charts, average, found(r"Their rating: </span>(.*?)<", user)

    before, raters = shown(), len(filled.read("/ratings", movie="m0")["items"])
    filled.act(("u0", "m0", "play", NEW_YEAR, 9), ("ada", "m0", "view", NEW_YEAR, 3))
    assert shown() == before
    filled.retrain(**QUICK)
    assert shown() == before
    assert f"{raters} ratings and 2 events" in words(filled.visit("/ui/movies", q="m0"))


def test_a_user_and_a_movie_with_only_events_are_no_cold_start(filled):
    filled.act(("ada", "new", "purchase", NEW_YEAR, 3), ("ada", "m1", "save"))
    user = words(filled.visit("/ui/user", id="ada", q="m3"))
    assert "newest first Odd 1 Saved" in user
    assert "Movie new Bought 3 times 2024-01-01" in user
    assert "nine times in ten" in user
    movie = filled.visit("/ui/movie", id="new")
    assert "User ada Bought 3 times" in words(movie)
    assert {type for type, count in bars(movie).items() if count != "0"} == {"purchase"}
    assert "cold start" not in user + words(movie)


def test_an_upload_of_events_takes_their_options(empty):
    outcome = upload(empty, "user,movie\nada,m1\nbob,m1\n", kind="events", type="play")
    assert "2 events by 2 users of 1 movie: 2 plays. 2 stored, 0 repeated" in outcome
    assert "/import/events?type=play" in outcome
    assert empty.read("/stats")["events"] == 2
