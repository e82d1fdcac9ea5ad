"""Loading a file: all of it is checked first, and then it is written in short transactions."""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.errors import Unavailable
from app.files.events import stage_events
from app.files.movies import read_movies
from app.files.options import EventOptions, ReadOptions
from app.files.ratings import stage_ratings
from app.files.staging import StagedFeedback
from app.records import TYPE_OF_KIND, Feedback, Ints, Mask, Movie, OnProgress
from app.rules import NO_TIMESTAMP, Scale
from app.services.store import Store
from app.services.summaries import EventsSummary, MoviesSummary, RatingsSummary
from app.storage import events, movies, ratings, users
from app.storage.database import Transaction
from app.storage.state import State

ROWS_PER_TRANSACTION = 100_000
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
    with _retraining_held(store, on_progress, writes=not dry_run) as report:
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


def import_events(
    store: Store,
    path: Path,
    options: EventOptions,
    dry_run: bool = False,
    on_progress: OnProgress = lambda stage, done: None,
) -> EventsSummary:
    with (
        _retraining_held(store, on_progress, writes=not dry_run) as report,
        stage_events(path, options, lambda done: report("checking", done)) as staged,
    ):
        batches = _with_running_totals(staged.batches(ROWS_PER_TRANSACTION))
        stored = 0 if dry_run else _store(store, staged, batches, _put_events, report)
    return EventsSummary(
        rows=staged.rows,
        stored=stored,
        repeated=0 if dry_run else staged.rows - stored,
        users=len(staged.user_ids),
        movies=len(staged.movie_ids),
        types={name: rows for kind, name in TYPE_OF_KIND.items() if (rows := staged.kinds[kind])},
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
    def find_clashes(given: list[Movie]) -> list[str | None]:
        with store.database.read() as transaction:
            return movies.clashes(transaction, given)

    file = read_movies(path, options, find_clashes)
    rows = len(file.movies)
    if not dry_run:
        with _retraining_held(store, on_progress, writes=True) as report, _interruption_explained():
            began = store.database.state()
            for start in range(0, rows, MOVIES_PER_TRANSACTION):
                part = file.movies[start : start + MOVIES_PER_TRANSACTION]
                with store.bulk_write(after=began) as transaction:
                    movies.put(transaction, part, file.columns)
                report("storing", (start + len(part)) / rows)
    return MoviesSummary(
        rows=rows,
        stored=0 if dry_run else rows,
        fields=sorted(file.fields),
        dry_run=dry_run,
        reading=file.reading,
    )


def _scale_for(state: State, highest: float) -> Scale:
    """The rating scale after an import. A first import chooses its top, unless a setting has."""
    if state.ratings or state.max_is_set:
        return state.scale
    narrows = state.min_rating < NARROWED_MAX_RATING >= highest
    return Scale(state.min_rating, NARROWED_MAX_RATING if narrows else DEFAULT_MAX_RATING)


def _store_ratings(store: Store, staged: StagedFeedback, report: OnProgress) -> int:
    def put(transaction: Transaction, batch: Feedback, first_new_user_key: int) -> Mask:
        state = transaction.state
        state.max_rating = _scale_for(state, staged.highest).high
        if staged.highest not in state.scale or staged.lowest not in state.scale:
            raise Unavailable(f"The rating scale has just become {state.scale}.")
        return ratings.put(transaction, batch, first_new_user_key)

    return _store(store, staged, staged.batches(ROWS_PER_TRANSACTION), put, report)


def _put_events(transaction: Transaction, batch: Feedback, first_new_user_key: int) -> Mask:
    return events.put(transaction, events.beyond_stored(transaction, batch), first_new_user_key)


def _with_running_totals(batches: Iterable[Feedback]) -> Iterator[Feedback]:
    """Where a user is split between batches, the later one starts with their undated totals so far.

    Those are stored by then, so they add nothing, and the rows after them are counted on top.
    """
    totals = Feedback.empty()
    for batch in batches:
        continues = len(totals) and totals.user_keys[0] == batch.user_keys[0]
        yield (whole := Feedback.join([totals, batch]) if continues else batch)
        undated = whole[(whole.user_keys == whole.user_keys[-1]) & (whole.times == NO_TIMESTAMP)]
        series = events.series_of(undated)
        _, first, which = np.unique(series, return_index=True, return_inverse=True)
        totals = replace(undated[first], values=np.bincount(which, undated.values).astype(float))


def _store(
    store: Store,
    staged: StagedFeedback,
    batches: Iterable[Feedback],
    put: Callable[[Transaction, Feedback, int], Mask],
    report: OnProgress,
) -> int:
    """Returns how many rows changed anything. The keys in `batches` are the file's codes."""
    stored = written = users_added = 0
    with _interruption_explained():
        began = store.database.state()
        movie_keys = _movie_keys(store, staged.movie_ids)
        for batch in batches:
            with store.bulk_write(after=began) as transaction:
                users_before = transaction.state.last_user_key + 1
                # If this import added every user there is, those that it has not reached are new.
                all_new = users_before == users_added <= batch.user_keys[0]
                user_keys = _user_keys(transaction, batch.user_keys, staged.user_ids, all_new)
                keyed = replace(batch, user_keys=user_keys, movie_keys=movie_keys[batch.movie_keys])
                stored += int(put(transaction, keyed, users_before).sum())
                users_added += transaction.state.last_user_key + 1 - users_before
            written += len(batch)
            report("storing", min(written / staged.rows, 1))
    return stored


def _user_keys(transaction: Transaction, codes: Ints, user_ids: list[str], all_new: bool) -> Ints:
    """Users are looked up afresh each time: one may have been deleted since the last batch."""
    distinct, positions = np.unique(codes, return_inverse=True)
    find_keys = users.add if all_new else users.keys_of
    keys = find_keys(transaction, [user_ids[code] for code in distinct.tolist()])
    return np.array(keys, np.int32).take(positions)


def _movie_keys(store: Store, movie_ids: Sequence[str]) -> Ints:
    keys = []
    for start in range(0, len(movie_ids), MOVIES_PER_TRANSACTION):
        with store.bulk_write() as transaction:
            keys += movies.keys_of(transaction, movie_ids[start : start + MOVIES_PER_TRANSACTION])
    return np.array(keys, np.int32)


@contextmanager
def _retraining_held(store: Store, on_progress: OnProgress, writes: bool) -> Iterator[OnProgress]:
    """Hold off automatic retrains during an import.

    Each report of progress renews the hold, so that it expires after a crash.
    """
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

    def report(stage: str, done: float) -> None:
        hold()
        on_progress(stage, done)

    try:
        hold()
        yield report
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
