"""Loading a file: all of it is checked first, and then it is written in short transactions."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from app.errors import Unavailable
from app.files.movies import read_movies
from app.files.options import ReadOptions
from app.files.ratings import StagedRatings, stage_ratings
from app.records import Ints, OnProgress, Ratings
from app.rules import Scale
from app.services.store import Store
from app.services.summaries import MoviesSummary, RatingsSummary
from app.storage import movies, ratings, users
from app.storage.database import Transaction
from app.storage.state import State

RATINGS_PER_TRANSACTION = 100_000
MOVIES_PER_TRANSACTION = 5_000
DEFAULT_MAX_RATING, NARROWED_MAX_RATING = 10.0, 5.0
_HOLD_SECONDS = 15


def import_ratings(
    store: Store,
    path: Path,
    options: ReadOptions,
    dry_run: bool = False,
    on_progress: OnProgress = lambda stage, done: None,
) -> RatingsSummary:
    state = store.database.state()
    with _retraining_held(store, writes=not dry_run) as hold:

        def report(stage: str, done: float) -> None:
            hold()
            on_progress(stage, done)

        allowed = _scale_for(state, highest=np.inf)
        with stage_ratings(path, options, allowed, lambda done: report("checking", done)) as staged:
            scale = _scale_for(state, staged.highest) if staged.rows else state.scale
            stored = 0 if dry_run else _store_ratings(store, staged, report)
    return RatingsSummary(
        rows=staged.rows,
        stored=stored,
        superseded=0 if dry_run else staged.rows - stored,
        users=len(staged.user_ids),
        movies=len(staged.movie_ids),
        lowest=staged.lowest if staged.rows else None,
        highest=staged.highest if staged.rows else None,
        scale=(scale.low, scale.high),
        dry_run=dry_run,
        reading=staged.reading,
    )


def import_movies(
    store: Store,
    path: Path,
    options: ReadOptions,
    dry_run: bool = False,
    on_progress: OnProgress = lambda stage, done: None,
) -> MoviesSummary:
    file = read_movies(path, options)
    rows = len(file.movies)
    if not dry_run:
        with _retraining_held(store, writes=True) as hold, _interruption_explained():
            for start in range(0, rows, MOVIES_PER_TRANSACTION):
                hold()
                part = file.movies[start : start + MOVIES_PER_TRANSACTION]
                with store.bulk_write() as transaction:
                    movies.put(transaction, part, file.fields)
                on_progress("storing", (start + len(part)) / rows)
    return MoviesSummary(
        rows=rows,
        stored=0 if dry_run else rows,
        fields=sorted(file.fields),
        dry_run=dry_run,
        reading=file.reading,
    )


def _scale_for(state: State, highest: float) -> Scale:
    """The first ratings of a store settle the top of its scale, unless a setting has."""
    if state.ratings or state.max_is_set:
        return state.scale
    narrows = state.min_rating < NARROWED_MAX_RATING >= highest
    return Scale(state.min_rating, NARROWED_MAX_RATING if narrows else DEFAULT_MAX_RATING)


def _store_ratings(store: Store, staged: StagedRatings, report: OnProgress) -> int:
    stored = written = users_added = 0
    with _interruption_explained():
        movie_keys = _movie_keys(store, staged.movie_ids)
        for batch in staged.batches(RATINGS_PER_TRANSACTION):  # whose keys are the file's codes
            with store.bulk_write() as transaction:
                state = transaction.state
                state.max_rating = _scale_for(state, staged.highest).high
                if staged.highest not in state.scale or staged.lowest not in state.scale:
                    raise Unavailable(f"The rating scale has just become {state.scale}.")
                users_before = state.last_user_key + 1
                # If this import added every user there is, those that it has not reached are new.
                all_new = users_before == users_added <= batch.user_keys[0]
                stored += _put(transaction, batch, staged.user_ids, movie_keys, all_new)
                users_added += state.last_user_key + 1 - users_before
            written += len(batch)
            report("storing", written / staged.rows)
    return stored


def _put(
    transaction: Transaction, batch: Ratings, user_ids: list[str], movie_keys: Ints, all_new: bool
) -> int:
    # Users are looked up afresh each time: one may have been deleted since the last batch.
    first_new_user_key = transaction.state.last_user_key + 1
    codes, positions = np.unique(batch.user_keys, return_inverse=True)
    find_keys = users.add if all_new else users.keys_of
    keys = np.array(find_keys(transaction, [user_ids[code] for code in codes.tolist()]), np.int32)
    keyed = Ratings(keys[positions], movie_keys[batch.movie_keys], batch.values, batch.times)
    return int(ratings.put(transaction, keyed, first_new_user_key).sum())


def _movie_keys(store: Store, movie_ids: Sequence[str]) -> Ints:
    keys = []
    for start in range(0, len(movie_ids), MOVIES_PER_TRANSACTION):
        with store.bulk_write() as transaction:
            keys += movies.keys_of(transaction, movie_ids[start : start + MOVIES_PER_TRANSACTION])
    return np.array(keys, np.int32)


@contextmanager
def _retraining_held(store: Store, writes: bool) -> Iterator[Callable[[], None]]:
    """No retrain starts by itself while the function is being called. A crash lets it lapse."""
    name, renew_at = secrets.token_hex(4), 0.0

    def hold_for(seconds: float) -> None:
        if writes:
            with store.database.write() as transaction:
                state = transaction.state
                state.imports = state.live_imports | {name: state.deadline(seconds)}

    def hold() -> None:
        nonlocal renew_at
        if time.monotonic() >= renew_at:
            hold_for(_HOLD_SECONDS)
            renew_at = time.monotonic() + 1

    try:
        hold()
        yield hold
    finally:
        with suppress(Unavailable):
            hold_for(0)


@contextmanager
def _interruption_explained() -> Iterator[None]:
    try:
        yield
    except (Unavailable, KeyboardInterrupt) as error:
        advice = "The import was interrupted with only a part stored; run it again to complete it."
        raise Unavailable(f"{advice} {error}".strip()) from error
