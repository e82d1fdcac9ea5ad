"""The ways in which lists are measured. Each yields rows of the table.

Matinee has its default settings, is trained as a retrain trains it, and answers through the
`Recommender` that serves.
"""

import time
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from app.engine import retrain
from app.engine.data.matrix import FeedbackMatrix
from app.engine.evaluation import served_lists, splits
from app.engine.evaluation.ranking_metrics import TOP, score_lists
from app.engine.rating.trainers.settings import TrainSettings
from app.engine.serving.query import ListQuery
from app.engine.serving.recommender import Recommender
from app.records import Feedback, Kind
from benchmarks.lists import peers
from benchmarks.lists.peers import Requests
from harness import datasets

MATINEE = "Matinee"
LEAST_LIKE = {datasets.MOVIELENS: 4, datasets.TWEETINGS: 8}  # every purchase is a like
YOUNG_ROWS = 10_000
STARRED_SHARE = 0.05


@dataclass(frozen=True)
class Run:
    """What the command line chose."""

    matinee: bool
    peers: tuple[str, ...]
    share: float  # of each set

    def without(self, *names):
        return replace(self, peers=tuple(name for name in self.peers if name not in names))


@dataclass
class Row:
    label: str
    lists: int
    ndcg: dict[str, float]  # by method
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_peers(cls, label, run, *rounds):
        ndcg = {name: peers.best_ndcg(peers.PEERS[name], rounds) for name in run.peers}
        return cls(label, sum(len(requests.hits) for requests in rounds), ndcg)


def replay(run, name, repeat=False):
    stream, catalogue = _in_time_order(name, run.share)
    label = f"Replay, {name}" + ", with repeat" * repeat
    yield _replayed(label, run, name, stream, catalogue, repeat)


def young_site(run):
    stream, catalogue = _in_time_order(datasets.TWEETINGS, 1)
    rows = int(YOUNG_ROWS * run.share)
    label = f"Replay, the earliest {rows:,} of movietweetings"
    yield _replayed(label, run, datasets.TWEETINGS, stream[:rows], catalogue)


def later_young_sites(run):
    """Each later cut of the same length, as if a site had begun there."""
    stream, catalogue = _in_time_order(datasets.TWEETINGS, run.share)
    run, rows = run.without(peers.ALS, peers.EASE), []
    for start in range(YOUNG_ROWS, len(stream) - YOUNG_ROWS + 1, YOUNG_ROWS):
        label, cut = f"Replay, {YOUNG_ROWS:,} from row {start:,}", stream[start:][:YOUNG_ROWS]
        rows.append(_replayed(label, run, datasets.TWEETINGS, cut, catalogue, predicts=False))
        yield rows[-1]
    if rows:
        means = {name: np.mean([row.ndcg[name] for row in rows]) for name in rows[0].ndcg}
        yield Row("The mean of those cuts", sum(row.lists for row in rows), means)


def next_purchase(run):
    """Train without each user's last two events, post the last but one, and look for the last."""
    train, posted, last, catalogue = _without_last_two(datasets.BEAUTY, run.share)
    stream, hits = Feedback.join([train, posted]), [{key} for key in last.movie_keys.tolist()]
    asked = np.full(len(last), len(stream)), last.user_keys, hits
    requests = Requests(stream, np.ones(len(stream), bool), len(train), *asked)
    row = Row.of_peers(f"Next purchase, {datasets.BEAUTY}", run, requests)
    row.notes.append("Published: SASRec 0.0354, BSARec 0.0611.")
    if run.matinee:
        _served(train[:20_000], catalogue)  # compile
        started = time.perf_counter()
        served = _served(train, catalogue)
        row.notes.append(f"The retrain took {time.perf_counter() - started:.1f} s.")
        served = served.updated(served.feedback.with_changes(posted), catalogue)
        asks = zip(last.user_keys.tolist(), last.times.tolist(), strict=True)
        tops = (_keys(served.recommend(user_key, ListQuery(TOP, at=at))) for user_key, at in asks)
        row.ndcg[MATINEE] = score_lists(tops, hits).ndcg_at_10
    yield row


def similar(run, name):
    """Whether the ten movies most like a user's last purchase but one hold their last."""
    train, previous, last, catalogue = _without_last_two(name, run.share)
    anchors, neighbours = np.unique(previous.movie_keys).tolist(), {}
    if run.peers:
        movies = len(catalogue.visible)
        neighbours["cosine co-occurrence"] = peers.cosine_neighbours(train, movies, anchors)
    if run.matinee:
        served, query = _served(train, catalogue), ListQuery(TOP, fallback=True)
        neighbours[MATINEE] = {key: _keys(served.similar(key, query)) for key in anchors}
    row = Row(f"Similar to the last purchase, {name}", len(last), {})
    hits = [{key} for key in last.movie_keys.tolist()]
    for method, tops in neighbours.items():
        scores = score_lists(map(tops.get, previous.movie_keys.tolist()), hits)
        found = f"{scores.recall_at_10:.2%} of the next purchases"
        row.notes.append(f"By {method}: {found}, and nDCG@10 {scores.ndcg_at_10:.4f}.")
    yield row


def no_times(run):
    train, test, catalogue = _random_fifth(run.share)
    yield _held_out(f"No times, {datasets.MOVIELENS}", run, train, test, catalogue)[0]


def few_stars(run):
    """As `no_times`, but most training ratings are only known to have been played."""
    train, test, catalogue = _random_fifth(run.share)
    is_starred = splits.at_random(len(train), STARRED_SHARE, seed=1)
    stars, rest = train[is_starred], train[~is_starred]
    plays = replace(
        rest, values=np.ones_like(rest.values), kinds=np.full_like(rest.kinds, Kind.PLAY)
    )
    label = f"No times, stars on {STARRED_SHARE:.0%} and the rest as play"
    row, served = _held_out(label, run, Feedback.join([stars, plays]), test, catalogue)
    if run.matinee:
        is_known = np.isin(test.user_keys, stars.user_keys)
        test = test[is_known & np.isin(test.movie_keys, stars.movie_keys)]
        both, alone = _rmse(served, test), _rmse(_served(stars, catalogue), test)
        row.notes.append(
            f"RMSE {both:.4f}, against {alone:.4f} from those stars alone, "
            f"on the {len(test):,} test ratings that both can predict."
        )
    yield row


def _replayed(label, run, name, stream, catalogue, repeat=False, predicts=True):
    """Train on the first 90%, feed in the rest one by one, and retrain once, halfway."""
    start, positions = int(len(stream) * 0.9), np.arange(len(stream))
    is_like = stream.values >= LEAST_LIKE.get(name, 0)
    is_asked = is_like & (positions % (10 if name == datasets.RETAIL else 1) == 0)
    is_scored = is_asked & _has_occurred(stream.user_keys) & _has_occurred(stream.movie_keys)
    is_scored &= repeat | ~_has_occurred(stream.pairs())
    halfway, rounds = (start + len(stream)) // 2, []
    for first, last in (start, halfway), (halfway, len(stream)):
        at = first + np.flatnonzero(is_scored[first:last])
        hits = [{key} for key in stream.movie_keys[at].tolist()]
        rounds.append(Requests(stream, is_like, first, at, stream.user_keys[at], hits, repeat))
    row = Row.of_peers(label, run, *rounds)
    if run.matinee:
        is_predicted = (stream.kinds == Kind.RATING) & predicts
        train = partial(_model, catalogue=catalogue)
        found = served_lists.in_replay(
            stream, start, is_asked, is_predicted, train, catalogue, repeat
        )
        assert found["lists"] == row.lists, "Matinee and the peers were asked for different lists"
        row.ndcg[MATINEE] = found["ndcg_at_10"]
        if errors := found.get("replay_errors"):
            row.notes.append(
                f"RMSE {errors.rmse:.4f} on {errors.ratings:,} ratings, "
                f"and {errors.without_drift:.4f} without the drift."
            )
    return row


def _held_out(label, run, train, test, catalogue):
    """One list for each user with a held-out like. Returns the row, and what served it."""
    least = LEAST_LIKE[datasets.MOVIELENS]
    hits = served_lists.hits_by_user(FeedbackMatrix.of(train), test[test.values >= least])
    is_like = (train.kinds != Kind.RATING) | (train.values >= least)
    asked = np.full(len(hits), len(train)), np.array(list(hits)), list(hits.values())
    requests = Requests(train, is_like, len(train), *asked)
    row, served = Row.of_peers(label, run.without(peers.TRENDING, peers.EASE), requests), None
    if peers.EASE in run.peers:  # with no times, it does better on the likes alone
        tries = peers.also_on_likes(peers.PEERS[peers.EASE])
        row.ndcg[peers.EASE] = peers.best_ndcg(tries, [requests])
    if run.matinee:
        served = _served(train, catalogue)
        row.ndcg[MATINEE] = served_lists.on_held_out(served, hits)["ndcg_at_10"]
    return row, served


def _in_time_order(name, share):
    feedback, catalogue = datasets.with_catalogue(name)
    return feedback[splits.replay_order(feedback.times, 0)[: int(len(feedback) * share)]], catalogue


def _without_last_two(name, share):
    """What to train on, and the last but one and the last of each user who has more than those."""
    stream, catalogue = _in_time_order(name, 1)
    stream = stream[stream.user_keys <= stream.user_keys.max() * share]
    rows = np.argsort(stream.user_keys, kind="stable")
    counts = np.bincount(stream.user_keys)
    ends = counts.cumsum()[counts > 2]
    previous, last = rows[ends - 2], rows[ends - 1]
    train = np.setdiff1d(rows, np.append(previous, last))
    return stream[train], stream[previous], stream[last], catalogue


def _random_fifth(share):
    """A random fifth is held out, and all have one time, as when a file with none is imported."""
    ratings, catalogue = datasets.with_catalogue(datasets.MOVIELENS)
    ratings = replace(ratings, times=np.full_like(ratings.times, ratings.times.max()))
    ratings = ratings[: int(len(ratings) * share)]
    is_test = splits.at_random(len(ratings), 0.2, seed=0)
    return ratings[~is_test], ratings[is_test], catalogue


def _has_occurred(keys):
    is_repeat = np.ones(len(keys), bool)
    is_repeat[np.unique(keys, return_index=True)[1]] = False
    return is_repeat


def _model(matrix, catalogue):
    return retrain.train(matrix, catalogue, TrainSettings(), lambda stage, done: None)[0]


def _served(feedback, catalogue):
    return Recommender.of(_model(FeedbackMatrix.of(feedback), catalogue), None, catalogue)


def _keys(listing):
    return [item.movie.key for item in listing.items]


def _rmse(served, test):
    predicted = served.predictor.predict_many(test.user_keys, test.movie_keys, ListQuery().at)
    return np.sqrt(np.mean((predicted.ratings - test.values) ** 2))
