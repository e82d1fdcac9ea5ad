"""A request to time for every route that reads."""

import re

EXPORTS = "/export/ratings", "/export/events", "/export/movies"
_TIMED_APART = "/predict", *EXPORTS
_PLAIN_PATHS = [
    *("/popular", "/ratings", "/movies", "/attributes", "/performance", "/experiments"),
    *("/stats", "/jobs", "/models", "/metrics", "/health", "/ready"),
]


def other_reads(server, calls):
    """By name, a function that makes a request. It fails if a route has been left out."""
    plan = {"placement": "timed", "variants": {"plain": {"baseline": True}, "personal": {}}}
    server.put("/experiments/timed", json=plan).raise_for_status()
    model = server.read("/stats")["model"]
    reads = {
        "GET /recommend, explained": lambda: calls.recommend("&explain=true"),
        "GET /recommend, diverse": lambda: calls.recommend("&diversity=0.5"),
        "GET /recommend, one genre": lambda: calls.recommend("&genre=genre+3"),
        "POST /recommend, a visitor with 20 ratings": lambda: calls.visitor(20),
        "GET /similar": lambda: f"GET /similar?movie={calls.movie()}",
        "GET /onboarding": lambda: f"GET /onboarding?user={calls.user()}",
        "GET /audience": lambda: f"GET /audience?movie={calls.movie()}",
        "GET /popular, last days": lambda: f"GET /popular?days={1000 + calls.user() % 3000}",
        "GET /ratings, a user's": lambda: f"GET /ratings?user={calls.user()}",
        "GET /ratings, a user's newest": lambda: f"GET /ratings?user={calls.user()}&sort=newest",
        "GET /ratings, a movie's": lambda: f"GET /ratings?movie={calls.movie()}",
        "GET /events, a user's": lambda: f"GET /events?user={calls.user()}",
        "GET /users/{id}": lambda: f"GET /users/{calls.user()}",
        "GET /movies, a search": lambda: f"GET /movies?q=film+{calls.movie()}",
        "GET /movies, a filter": lambda: f"GET /movies?filter=year>{1950 + calls.user() % 70}",
        "GET /movies/{id}": lambda: f"GET /movies/{calls.movie()}",
        "GET /experiments/{name}": lambda: "GET /experiments/timed",
        "GET /jobs/{id}": lambda: f"GET /jobs/{model}",
        "GET /models/{id}": lambda: f"GET /models/{model}",
        **{f"GET {path}": lambda path=path: f"GET {path}" for path in _PLAIN_PATHS},
    }
    timed = {re.split("[ ,]", name)[1] for name in reads} | set(_TIMED_APART)
    routes = {
        path for path, verbs in server.read("/openapi.json")["paths"].items() if "get" in verbs
    }
    assert routes <= timed, f"no request is timed for {routes - timed}"
    return reads
