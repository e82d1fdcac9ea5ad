"""Loading a file: all of it is checked first, and then it is written in short transactions."""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from app.errors import Unavailable
from app.files.events import stage_events
from app.files.movies import read_movies
from app.files.options import EventOptions, ReadOptions
from app.files.ratings import stage_ratings
from app.files.rows import Source
from app.files.staging import StagedFeedback
from app.records import TYPE_OF_KIND, Feedback, Ints, Kind, Mask, Movie, OnProgress
from app.rules import NO_TIMESTAMP
from app.services.import_checks import (
    attribute_kinds,
    scale_after,
    warn_of_other_ids,
    warn_of_totals,
)
from app.services.rating_checks import check_scale, check_zeros
from app.services.store import Store
from app.services.summaries import EventsSummary, MoviesSummary, RatingsSummary
from app.services.title_matching import TitleMatcher
from app.storage import events, movies, ratings, users
from app.storage.database import Transaction

ROWS_PER_TRANSACTION = 100_000
MOVIES_PER_TRANSACTION = 5_000
_HOLD_SECONDS = 15


def import_ratings(
    store: Store,
    path: Path,
    options: ReadOptions,
    dry_run: bool = False,
    on_progress: OnProgress = lambda stage, done: None,
) -> RatingsSummary:
    state, matcher = store.database.state(), _matcher(store, options)
    with _retraining_held(store, on_progress, writes=not dry_run) as report:
        source = Source(path, partial(report, "checking"), matcher.identify)
        with stage_ratings(source, options, scale_after(store, state, options, np.inf)) as staged:
            rows = int(staged.kinds[Kind.RATING])
            scale = scale_after(store, state, options, staged.highest) if rows else state.scale
            check_zeros(staged, options)
            check_scale(staged, options, scale, is_new=not (state.ratings or state.max_is_set))
            warn_of_other_ids(store, staged.movie_ids, False, staged.reading)
            stored = 0 if dry_run else _store_ratings(store, staged, options, report)
    return RatingsSummary(
        rows=rows,
        stored=stored,
        superseded=0 if dry_run else rows - stored,
        events=staged.rows - rows,
        unmatched=matcher.unmatched_among(staged.movie_ids),
        users=len(staged.user_ids),
        movies=len(staged.movie_ids),
        lowest=staged.lowest if rows else None,
        highest=staged.highest if rows else None,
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
    matcher = _matcher(store, options)
    with (
        _retraining_held(store, on_progress, writes=not dry_run) as report,
        stage_events(
            Source(path, partial(report, "checking"), matcher.identify), options
        ) as staged,
    ):
        warn_of_other_ids(store, staged.movie_ids, False, staged.reading)
        stored = 0 if dry_run else _store(store, staged, _put_events, report)
    return EventsSummary(
        rows=staged.rows,
        stored=stored,
        repeated=0 if dry_run else staged.rows - stored,
        users=len(staged.user_ids),
        movies=len(staged.movie_ids),
        unmatched=matcher.unmatched_among(staged.movie_ids),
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
    warn_of_totals(file.movies, file.reading)
    warn_of_other_ids(store, (movie.id for movie in file.movies), True, file.reading)
    # A blank cell clears a value, but a title with no year in it leaves the stored year.
    fields = file.fields - ({"year"} - file.reading.columns.keys())
    fields |= {"attributes"} if rows and file.movies[0].attributes else set()
    if not dry_run:
        with _retraining_held(store, on_progress, writes=True) as report, _interruption_explained():
            began = store.database.state()
            for start in range(0, rows, MOVIES_PER_TRANSACTION):
                part = file.movies[start : start + MOVIES_PER_TRANSACTION]
                with store.bulk_write(after=began) as transaction:
                    movies.put(transaction, part, fields)
                report("storing", (start + len(part)) / rows)
    return MoviesSummary(
        rows=rows,
        stored=0 if dry_run else rows,
        fields=sorted(file.fields),
        attributes=attribute_kinds(file.movies, file.reading),
        dry_run=dry_run,
        reading=file.reading,
    )


def _matcher(store: Store, options: ReadOptions) -> TitleMatcher:
    """Only one person's file is matched against the catalogue."""
    with store.database.read() as transaction:
        return TitleMatcher(movies.changed_since(transaction, 0) if options.user else ())


def _store_ratings(
    store: Store, staged: StagedFeedback, options: ReadOptions, report: OnProgress
) -> int:
    def put(transaction: Transaction, batch: Feedback, first_new_user_key: int) -> Mask:
        if staged.kinds[Kind.RATING] < staged.rows:
            _put_events(transaction, batch.events(), first_new_user_key)
            if not len(batch := batch.ratings()):
                return np.zeros(0, np.bool_)
        state = transaction.state
        scale = scale_after(store, state, options, staged.highest)
        if staged.highest not in scale or staged.lowest not in scale:
            raise Unavailable(f"The rating scale has just become {scale}.")
        state.min_rating, state.max_rating = scale.low, scale.high
        return ratings.put(transaction, batch, first_new_user_key)

    return _store(store, staged, put, report)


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
        whole = whole.events()
        undated = whole[(whole.user_keys == batch.user_keys[-1]) & (whole.times == NO_TIMESTAMP)]
        series = events.series_of(undated)
        _, first, which = np.unique(series, return_index=True, return_inverse=True)
        totals = replace(undated[first], values=np.bincount(which, undated.values).astype(float))


def _store(
    store: Store,
    staged: StagedFeedback,
    put: Callable[[Transaction, Feedback, int], Mask],
    report: OnProgress,
) -> int:
    """Returns how many rows changed anything."""
    stored = written = users_added = 0
    batches = staged.batches(ROWS_PER_TRANSACTION)  # whose keys are the file's codes
    if staged.kinds[Kind.RATING] < staged.rows:
        batches = _with_running_totals(batches)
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
                if deleted := movies.deleted_since(transaction, began.version):
                    keyed = keyed[~np.isin(keyed.movie_keys, deleted)]
                stored += int(put(transaction, keyed, users_before).sum())
                users_added += transaction.state.last_user_key + 1 - users_before
            written += len(batch)
            report("storing", min(written / staged.rows, 1))
    return stored


def _user_keys(transaction: Transaction, codes: Ints, user_ids: list[str], all_new: bool) -> Ints:
    """Users are looked up afresh each time: one may have been deleted since the last batch."""
    is_first = np.diff(codes, prepend=-1) > 0  # a batch is sorted by user
    distinct, positions = codes[is_first], np.cumsum(is_first, dtype=np.int32) - 1
    find_keys = users.add if all_new else users.keys_of
    keys = find_keys(transaction, [user_ids[code] for code in distinct.tolist()])
    return np.array(keys, np.int32)[positions]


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
