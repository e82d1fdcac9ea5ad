"""A month of a site in fast forward: visits, newcomers, retrains and a rollback."""

import random
import time
from collections import Counter

from app.settings import Settings
from harness import datasets
from harness.load import all_answers, load
from harness.memory import megabytes
from harness.servers import Server

DAYS = 30
ROLLBACK_DAY, RESUME_DAY = 15, 19


class Site:
    """Most of the ratings are there at first. The rest come in visits, with newcomers each day."""

    def __init__(self, users):
        self.users, self.movies, self.day = users, users // 10, 0
        table = datasets.frame(datasets.generated(users * 30, users, self.movies))
        table["timestamp"] = None
        # The last tenth of the users and of the movies arrive in the course of the month.
        lateness = (table.user / users).clip(lower=table.movie / self.movies)
        first_day = ((lateness - 0.9) * 10 * DAYS).clip(lower=0).astype(int)
        is_past = (lateness < 0.9) & (table.index % 3 > 0)
        self.past, future = table[is_past], table[~is_past]
        day = first_day[~is_past].clip(lower=future.user % DAYS)
        self.visits = [[] for _ in range(DAYS)]
        rows = zip(day, future.user, future.movie, future.rating, strict=True)
        visits = {}
        for on, user, movie, rating in rows:
            visits.setdefault((on, user), []).append(
                {"user": user, "movie": movie, "rating": rating}
            )
        for (on, _), ratings in visits.items():
            self.visits[on].append(ratings)

    def visit(self, server, number):
        """Returns how many ratings were posted. Any error ends the run."""
        try:
            ratings = self.visits[self.day].pop()
        except IndexError:
            time.sleep(0.01)
            server.listed(user=random.randrange(self.users), fallback=True)
            return 0
        user, movie = ratings[0]["user"], ratings[0]["movie"]
        server.rate(*ratings)
        assert not set(server.listed(user=user)) & {str(each["movie"]) for each in ratings}
        server.read("/predict", user=user, movie=movie)
        if number % 50 == 0:
            body = {"title": f"Film {movie} (2020)", "hidden": number % 500 == 0}
            server.put(f"/movies/{movie}", json=body).raise_for_status()
        if number % 200 == 0:
            server.delete(f"/users/{user}").raise_for_status()
        return len(ratings)


def replay(folder, users, seconds, database_url=None):
    site = Site(users)
    site.past.to_csv(folder / "past.csv", index=False)
    day_seconds = seconds / DAYS
    settings = Settings(data_dir=folder, database_url=database_url, retrain_seconds=2 * day_seconds)
    servers = [Server("serve", "--ratings", "past.csv", folder=folder, settings=settings)]
    try:
        server = servers[0].until("/ready")
        with load(lambda number: site.visit(server, number), threads=3) as visits:
            for day in range(DAYS):
                site.day = day
                _pass_day(server, day, day_seconds)
        jobs = Counter((job["automatic"], job["status"]) for job in server.read("/jobs")["items"])
        print(f"{len(visits):,} visits, {sum(visits):,} ratings; jobs by automatic, status: {jobs}")
        latest = server.read("/stats")["model"]  # activating it also stops any retrain
        server.post(f"/models/{latest}/activate").raise_for_status()
        servers.append(Server("serve", "--no-worker", folder=folder, settings=settings))
        fresh, sample = servers[1].until("/ready"), range(0, users, users // 20)
        assert all_answers(server, sample) == all_answers(fresh, sample)
        assert '"level": "error"' not in server.output, server.output
        sizes = megabytes(server.child("API")), megabytes(fresh.child("API"))
        print("No errors. The API holds {:.0f} MB, and a fresh one {:.0f} MB.".format(*sizes))
        return jobs
    finally:
        for each in servers:
            each.kill_all()


def _pass_day(server, day, seconds):
    ends = time.monotonic() + seconds
    if day == ROLLBACK_DAY:
        earlier = server.read("/models")["items"][:2][-1]["id"]
        server.post(f"/models/{earlier}/activate").raise_for_status()
    if day == RESUME_DAY:
        server.ask_retrain()
    time.sleep(max(0, ends - time.monotonic()))
    stats = server.read("/stats")
    worker = server.child("worker")
    print(
        f"Day {day + 1:2}: {stats['ratings']:,} ratings, {stats['users']:,} users,"
        f" {stats['movies']:,} movies, model {stats['model']}, {stats['retraining']};"
        f" API {megabytes(server.child('API')):.0f} MB, worker {megabytes(worker):.0f} MB",
        flush=True,
    )
