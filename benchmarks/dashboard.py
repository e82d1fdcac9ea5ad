"""Times every page of the dashboard, on a running service. Fails if one takes 200 ms.

python -m benchmarks.dashboard [--size 10m] [--data-dir FOLDER]
"""

import argparse
import random
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import numpy as np

from app.dashboard.pages.try_it import MAX_RATED
from app.services.evaluation.stored_feedback import stored_feedback
from app.services.store import Store
from app.settings import Settings
from benchmarks.bench import KEY, SIZES, report, write_ratings
from harness.servers import Server, matinee

LIMIT_MS = 200
VISITS = 20
WORDS = ["Night", "River", "Last", "King", "Summer", "Stranger", "House", "War", "Love", "City"]


def prepare(settings, size, folder):
    """Load and train, unless the store has been already."""
    with Store(settings) as store:
        state = store.database.state()
    commands = []
    if not state.ratings:
        ratings, movies, choose = folder / "ratings.csv", folder / "movies.csv", random.Random(0)
        rows = [
            f"{movie},The {' '.join(choose.sample(WORDS, 3))} {movie},Drama|Comedy\n"
            for movie in write_ratings(size, ratings)[1]
        ]
        movies.write_text("movie,title,genres\n" + "".join(rows))
        commands += [("import", "movies", movies), ("import", "ratings", ratings)]
    if not state.active_model:
        commands.append(("train", "--trainer", "sgd", "--epochs", 2))
    for command in commands:
        result = matinee(*command, settings=settings)
        assert result.returncode == 0, result.stderr


def heaviest_pages(settings):
    """Each page at its worst: the most active user, the most rated movies, the widest search."""
    ratings, user_ids, movies = stored_feedback(settings)
    user = user_ids[np.bincount(ratings.user_keys).argmax()]
    ids = {movie.key: movie.id for movie in movies}
    most_rated = [ids[key] for key in np.argsort(-np.bincount(ratings.movie_keys))[:MAX_RATED]]
    print(f"{len(ratings):,} ratings, {len(user_ids):,} users, {len(movies):,} movies")
    return {
        "overview": ("/", {}),
        "try it": ("/ui/try", {}),
        "try it, full and searching": (
            "/ui/try",
            {"q": "the", "rated": [f"4:{movie}" for movie in most_rated]},
        ),
        "users": ("/ui/users", {}),
        "a user, with predictions": ("/ui/user", {"id": user, "q": "the"}),
        "a cold user": ("/ui/user", {"id": "nobody"}),
        "movies": ("/ui/movies", {}),
        "movies, searching": ("/ui/movies", {"q": "the"}),
        "a movie": ("/ui/movie", {"id": most_rated[0]}),
        "models": ("/ui/models", {}),
        "results": ("/ui/results", {}),
        "health": ("/ui/health", {}),
        "progress": ("/ui/progress", {}),
        "import": ("/ui/import", {}),
    }


def time_page(server, name, path, query):
    """Returns the slowest visit in milliseconds. The first also compiles the page's templates."""
    times = []
    for _ in range(VISITS):
        started = time.perf_counter()
        server.get(f"{path}?{urlencode(query, doseq=True)}").raise_for_status()
        times.append(1000 * (time.perf_counter() - started))
    median = statistics.median(times)
    report(name, f"first {times[0]:4.0f} ms, median {median:4.0f}, slowest {max(times):4.0f}")
    return max(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="10m", help="of an empty store's ratings")
    parser.add_argument("--data-dir", type=Path, help="a store to use, and to keep")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        data_dir = (arguments.data_dir or Path(folder, "data")).resolve()
        settings = Settings(data_dir=data_dir, api_key=KEY)
        prepare(settings, arguments.size, Path(folder))
        pages = heaviest_pages(settings)
        server = Server("serve", "--no-worker", folder=folder, settings=settings)
        try:
            server.until("/ready")
            del server.headers["Authorization"]
            times = {"sign-in": time_page(server, "sign-in", "/ui/sign-in", {})}
            server.post("/ui/sign-in", data={"key": KEY}, headers={"Origin": server.url})
            times |= {name: time_page(server, name, *page) for name, page in pages.items()}
        finally:
            server.kill_all()
    if slow := [name for name, slowest in times.items() if slowest >= LIMIT_MS]:
        sys.exit(f"Past {LIMIT_MS} ms: {'; '.join(slow)}")


if __name__ == "__main__":
    main()
