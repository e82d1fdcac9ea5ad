"""Any mix of writes, retrains and restarts, checked against a dictionary."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from app.engine.rating.trainers.settings import TrainSettings
from app.errors import UnknownUser
from app.files.options import ReadOptions
from app.services import catalogue, feedback, predictions, ratings, recommendations, training
from app.services.imports import import_ratings
from app.services.recommendations import ListOptions
from app.services.replica.follower import Replica
from app.services.seeding import seed
from app.services.store import Store
from app.services.users import delete_user
from app.services.worker.loop import Worker
from app.settings import Settings
from harness.servers import as_csv, two_camps

USERS, MOVIES = [f"u{n}" for n in range(6)], [f"m{n}" for n in range(10)]
FILE = two_camps(users=4, movies=7)
users, movies = st.sampled_from(USERS), st.sampled_from(MOVIES)


class Service(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.file = Path(self.folder.name, "ratings.csv")
        self.file.write_text(as_csv(FILE))
        self.ratings = {(each["user"], each["movie"]): each["rating"] for each in FILE}
        self.hidden, self.odd = set(), set()
        self.start()
        self.retrain("sgd")

    def start(self):
        self.store = Store(Settings(data_dir=Path(self.folder.name)))
        seed(self.store.settings, lambda store: import_ratings(store, self.file, ReadOptions()))
        self.replica = Replica(self.store)

    def teardown(self):
        self.store.database.close()
        self.folder.cleanup()

    @rule(given=st.lists(st.tuples(users, movies, st.integers(1, 5)), min_size=1, max_size=4))
    def rate(self, given):
        batch = [{"user": user, "movie": movie, "rating": stars} for user, movie, stars in given]
        feedback.store_batches(self.replica, [batch])
        self.ratings |= {(user, movie): stars for user, movie, stars in given}

    @rule(user=users, movie=movies)
    def delete_rating(self, user, movie):
        ratings.delete_rating(self.replica, user, movie)
        self.ratings.pop((user, movie), None)

    @rule(user=users)
    def delete_user(self, user):
        delete_user(self.replica, user)
        self.ratings = {pair: stars for pair, stars in self.ratings.items() if pair[0] != user}

    @rule(movie=movies, hidden=st.booleans(), odd=st.booleans())
    def describe(self, movie, hidden, odd):
        change = {"hidden": hidden, "genres": ["Odd"] * odd}
        catalogue.put_movie(self.replica, movie, change)
        (self.hidden.add if hidden else self.hidden.discard)(movie)
        (self.odd.add if odd else self.odd.discard)(movie)

    @precondition(lambda self: self.ratings)
    @rule(trainer=st.sampled_from(["sgd", "bayes"]))
    def retrain(self, trainer):
        job = training.request_retrain(self.store, TrainSettings(trainer=trainer, epochs=5))
        Worker(self.store).step()
        self.replica.sync()
        assert self.replica.snapshot.model.id == job.id

    @rule()
    def roll_back(self):
        training.activate_model(self.store, training.list_models(self.store)[-1].id)
        self.replica.sync()

    @rule()
    def restart(self):
        before = self.all_lists()
        self.store.database.close()
        self.start()
        assert self.all_lists() == before

    def all_lists(self):
        return {user: self.items(user, n=99, explain=True) for user, _ in self.ratings}

    def items(self, user, **options):
        return recommendations.for_user(self.replica.snapshot, user, ListOptions(**options))[
            "items"
        ]

    @invariant()
    def lists_keep_the_rules(self):
        listable = {movie for _, movie in self.ratings} - self.hidden
        assert len(self.replica.snapshot.feedback) == len(self.ratings)
        for user in USERS:
            rated = {movie for rater, movie in self.ratings if rater == user}
            if rated:
                self.check(user, listable - rated)
            else:
                with pytest.raises(UnknownUser):
                    self.items(user)

    def check(self, user, available):
        items = self.items(user, n=99)
        assert sorted(item["movie"] for item in items) == sorted(available)
        assert items == sorted(items, key=lambda i: (-i["score"], -i["rating"], i["movie"]))
        for item in items:
            predicted = predictions.predict(self.replica.snapshot, user, item["movie"])
            assert item["rating"] == predicted["rating"]
        for diversity in 0, 0.7:
            pages = [
                self.items(user, n=2, offset=at, diversity=diversity) for at in range(0, 10, 2)
            ]
            assert [i for page in pages for i in page] == self.items(user, diversity=diversity)
        narrowed = [item for item in items if item["movie"] in self.odd - {"m1"}]
        assert self.items(user, genre=["odd"], exclude=["m1"]) == narrowed


TestListRules = Service.TestCase
TestListRules.settings = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=20,
    stateful_step_count=25,
    suppress_health_check=list(HealthCheck),
)
