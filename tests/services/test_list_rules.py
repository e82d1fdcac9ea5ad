"""Any mix of writes, retrains and restarts, checked against dictionaries."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from app.engine.rating.trainers.settings import TrainSettings
from app.errors import NoModel, NoRatings, UnknownUser
from app.files.options import ReadOptions
from app.records import KIND_OF_TYPE
from app.services import (
    catalogue_edits,
    events,
    feedback,
    predictions,
    ratings,
    recommendations,
    training,
)
from app.services.batch import Batch
from app.services.imports import import_ratings
from app.services.list_schemas import RecommendOptions
from app.services.replica.follower import Replica
from app.services.seeding import seed
from app.services.store import Store
from app.services.users import delete_user, get_user, merge_user
from app.services.worker.loop import Worker
from app.settings import Settings
from harness.servers import two_camps

USERS, MOVIES = [f"u{n}" for n in range(6)], [f"m{n}" for n in range(10)]
NOW = 10  # soon after all feedback, and fixed, since a list depends on when it is asked for
FILE = two_camps(users=4, movies=7)
users, movies = st.sampled_from(USERS), st.sampled_from(MOVIES)
types, times = st.sampled_from([*KIND_OF_TYPE]), st.integers(1, 3)


def few(*fields):
    return st.lists(st.tuples(*fields), min_size=1, max_size=4)


class Service(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.file = Path(self.folder.name, "ratings.csv")
        lines = ["{user},{movie},{rating},1\n".format(**each) for each in FILE]
        self.file.write_text("user,movie,rating,timestamp\n" + "".join(lines))
        self.ratings = {(each["user"], each["movie"]): (each["rating"], 1) for each in FILE}
        self.events = {}  # the count, by user, movie, type and time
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

    def post(self, rows, *names):
        batch = [dict(zip(names, row, strict=True)) for row in rows]
        return feedback.store_batches(self.replica, [Batch.of(batch)])[0]

    def expect_rating(self, user, movie, stars, time):
        if time >= self.ratings.get((user, movie), (0, 0))[1]:
            self.ratings[user, movie] = stars, time

    def expect_event(self, *event, count):
        self.events[event] = max(count, self.events.get(event, 0))

    def forget(self, user):
        """Returns their ratings and their events."""
        return [
            {name[1:]: held.pop(name) for name in [*held] if name[0] == user}
            for held in (self.ratings, self.events)
        ]

    @rule(given=few(users, movies, st.integers(1, 5), times))
    def rate(self, given):
        self.post(given, "user", "movie", "rating", "timestamp")
        for rating in given:
            self.expect_rating(*rating)

    @rule(given=few(users, movies, types, times, st.integers(1, 3)))
    def act(self, given):
        before = dict(self.events)
        receipt = self.post(given, "user", "movie", "type", "timestamp", "count")
        for *event, count in given:
            self.expect_event(*event, count=count)
        assert receipt["stored"] == len(self.events.items() - before.items())

    @rule(user=users, movie=movies)
    def dismiss(self, user, movie):
        self.act([(user, movie, "dismiss", 1, 1)])

    @rule(user=users, movie=st.none() | movies, type=st.none() | types)
    def delete_events(self, user, movie, type):
        events.delete_events(self.replica, user, movie, type)
        named = {user, movie, type} - {None}
        self.events = {event: n for event, n in self.events.items() if not named <= set(event)}

    @rule(pair=st.lists(users, min_size=2, max_size=2, unique=True))
    def merge(self, pair):
        visitor, account = pair
        rated, acted = self.forget(visitor)
        receipt = merge_user(self.replica, visitor, account)
        assert (receipt["ratings"], receipt["events"]) == (len(rated), len(acted))
        for (movie,), rating in rated.items():
            self.expect_rating(account, movie, *rating)
        for event, count in acted.items():
            self.expect_event(account, *event, count=count)

    @rule(user=users, movie=movies)
    def delete_rating(self, user, movie):
        ratings.delete_rating(self.replica, user, movie)
        self.ratings.pop((user, movie), None)

    @precondition(lambda self: self.ratings and len(self.events) > 3)
    @rule()
    def keep_only_events(self):
        for user, movie in [*self.ratings]:
            self.delete_rating(user, movie)
        self.retrain("bayes")

    @rule(user=users)
    def delete_user(self, user):
        delete_user(self.replica, user)
        self.forget(user)

    @rule(movie=movies)
    def delete_movie(self, movie):
        catalogue_edits.delete_movie(self.replica, movie)
        self.ratings = {name: held for name, held in self.ratings.items() if name[1] != movie}
        self.events = {name: held for name, held in self.events.items() if name[1] != movie}
        self.hidden.discard(movie)
        self.odd.discard(movie)

    @rule(movie=movies, hidden=st.booleans(), odd=st.booleans())
    def describe(self, movie, hidden, odd):
        change = {"hidden": hidden, "genres": ["Odd"] * odd}
        catalogue_edits.store_edits(self.replica, [[catalogue_edits.edit_of(movie, change)]])
        (self.hidden.add if hidden else self.hidden.discard)(movie)
        (self.odd.add if odd else self.odd.discard)(movie)

    @precondition(lambda self: self.ratings or self.events)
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
        known = {user for user, *_ in self.ratings | self.events}
        return {user: self.items(user, n=99, explain=True) for user in known}

    def items(self, user, **options):
        asked = RecommendOptions(at=NOW, **options)
        return recommendations.recommend(self.replica.snapshot, user, asked)["items"]

    def predicted(self, user, movie):
        if self.replica.snapshot.model.report["ratings"]:
            return predictions.predict(self.replica.snapshot, user, movie, at=NOW)["rating"]
        with pytest.raises(NoModel if self.ratings else NoRatings):
            predictions.predict(self.replica.snapshot, user, movie, at=NOW)
        return None

    @invariant()
    def the_store_holds_what_was_written(self):
        ratings_held, events_held = {}, {}
        for user in {user for user, *_ in self.ratings | self.events}:
            with self.store.database.read() as transaction:
                record = get_user(transaction, user)
            for _, movie, *rating in map(dict.values, record["ratings"]):
                ratings_held[user, movie] = tuple(rating)
            for *event, count in map(dict.values, record["events"]):
                events_held[*event] = count
        assert (ratings_held, events_held) == (self.ratings, self.events)
        snapshot = self.replica.snapshot
        for counts in snapshot.state, snapshot.feedback:
            assert (counts.ratings, counts.events) == (len(self.ratings), len(self.events))

    @invariant()
    def lists_keep_the_rules(self):
        history = self.ratings | self.events
        listable = {movie for _, movie, *_ in history} - self.hidden
        for user in USERS:
            if own := [name for name in history if name[0] == user]:
                had = {name[1] for name in own if "view" not in name}
                self.check(user, listable - had)
                dismissed = {name[1] for name in own if "dismiss" in name}
                again = [item["movie"] for item in self.items(user, n=99, repeat=True)]
                assert sorted(again) == sorted(listable - dismissed)
            else:
                with pytest.raises(UnknownUser):
                    self.items(user)

    def check(self, user, available):
        items = self.items(user, n=99)
        assert sorted(item["movie"] for item in items) == sorted(available)
        assert items == sorted(items, key=lambda i: (-i["score"], -(i["rating"] or 0)))
        for item in items:
            assert item["rating"] == self.predicted(user, item["movie"])
        for diversity in 0, 0.7:
            pages = [
                self.items(user, n=2, offset=at, diversity=diversity) for at in range(0, 10, 2)
            ]
            assert [i for page in pages for i in page] == self.items(user, diversity=diversity)
        narrowed = [item for item in items if item["movie"] in self.odd - {"m1"}]
        filtered = self.items(user, genre=["odd"], exclude=["m1"])
        assert filtered == narrowed


TestListRules = Service.TestCase
TestListRules.settings = settings(
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],  # shrinking a failure would take many minutes
    max_examples=20,
    stateful_step_count=25,
    suppress_health_check=list(HealthCheck),
)
