"""Ratings and events from files or from the database, as an import would store them."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import PurePath
from urllib.parse import urlsplit

import numpy as np

from app.errors import InvalidFile, NoRatings
from app.files.events import stage_events
from app.files.options import EventOptions
from app.files.ratings import stage_ratings
from app.files.reading import listed
from app.files.sources import open_source
from app.files.staging import StagedFeedback
from app.records import Feedback, Ints, Movie, winners
from app.rules import MAX_COUNT, NO_TIMESTAMP, canonical_movie_id
from app.services.rating_checks import check_zeros
from app.settings import MAX_SCALE, Settings


class Reader:
    """Gives an id the same key in every source that it reads."""

    def __init__(self, options: EventOptions) -> None:
        self._options, self._now = options, int(time.time())
        self.user_ids: dict[int, str] = {}
        self.movies: dict[int, Movie] = {}
        self.notes: list[str] = []
        self.undated: list[str] = []  # the names of the files that have no timestamps

    def stored(self, settings: Settings) -> Feedback:
        """The ratings come first, so that events do not change which of them a split holds out."""
        # Imported here, since files need no database libraries.
        from app.services.evaluation.stored_feedback import stored_feedback

        feedback, self.user_ids, movies = stored_feedback(settings)
        if not len(feedback):
            nothing = settings.nothing_stored("ratings or events")
            raise NoRatings(f"{nothing} You can name a file with --train or --events.")
        self.movies = {movie.key: movie for movie in movies}
        return feedback[np.argsort(feedback.kinds > 0, kind="stable")]

    def every_rating(self, source: str) -> Feedback:
        with open_source(source) as path, stage_ratings(path, self._options, None) as staged:
            if staged.rows and max(-staged.lowest, staged.highest) > MAX_SCALE:
                raise InvalidFile(f"{name_of(source)} has ratings beyond ±{MAX_SCALE:,.0f}.")
            check_zeros(staged, self._options)
            return self._rows(staged, name_of(source), "ratings").ratings()

    def ratings(self, source: str) -> Feedback:
        """One rating for each pair, in the file's order."""
        ratings = self.every_rating(source)
        kept = winners(ratings.pairs(), ratings.times, self._now)
        return self._dated(ratings[np.sort(kept)] if len(kept) < len(ratings) else ratings)

    def events(self, source: str) -> Feedback:
        """Each event once, in the file's order.

        Rows that name the same dated event count as the greatest of them. Undated ones add up.
        """
        with open_source(source) as path, stage_events(path, self._options) as staged:
            given = self._rows(staged, name_of(source), "events")
        events = self._dated(given)
        identity = events.times, events.kinds, events.pairs()
        order = np.lexsort(identity)
        differs = np.any([np.diff(column[order]) != 0 for column in identity], axis=0)
        starts = np.flatnonzero(np.append(True, differs))
        counts, is_undated = events.values[order], given.times[order] == NO_TIMESTAMP
        totals = np.maximum.reduceat(counts * ~is_undated, starts)
        totals += np.add.reduceat(counts * is_undated, starts)
        events.values[order[starts]] = np.minimum(totals, MAX_COUNT)
        return events[np.sort(order[starts])]

    def _rows(self, staged: StagedFeedback, name: str, noun: str) -> Feedback:
        rows, notes = staged.in_file_order(), staged.reading.notes
        if not len(rows):
            raise NoRatings(f"{name} holds no {noun}.")
        if staged.reading.unused:
            notes = [*notes, f"Unused columns: {listed(staged.reading.unused)}."]
        if staged.reading.skipped:
            notes = [*notes, f"Invalid rows skipped: {staged.reading.skipped:,}."]
        self.notes += [f"{name}: {note}" for note in notes]
        if np.all(rows.times == NO_TIMESTAMP):
            self.undated.append(name)

        movie_ids = {key: movie.id for key, movie in self.movies.items()}
        movie_keys = _keys(staged.movie_ids, movie_ids, canonical_movie_id)
        self.movies = {key: Movie(key, id_) for key, id_ in movie_ids.items()} | self.movies
        user_keys = _keys(staged.user_ids, self.user_ids, str)
        return replace(
            rows,
            user_keys=user_keys[rows.user_keys],
            movie_keys=movie_keys[rows.movie_keys],
            values=rows.values.astype(np.float32),
        )

    def _dated(self, rows: Feedback) -> Feedback:
        times = np.where(rows.times == NO_TIMESTAMP, self._now, rows.times)
        return replace(rows, times=times.astype(np.uint32))


def name_of(source: str) -> str:
    """A source as a report names it: with no folders, and none of a URL's secrets."""
    if source == "-":
        return "Standard input"
    return PurePath(urlsplit(source).path if "://" in source else source).name or "The download"


def _keys(ids: Iterable[str], known: dict[int, str], compared: Callable[[str], str]) -> Ints:
    """The key of each id, which must be distinct. Ids that are new are added to `known`."""
    key_of = {compared(id_): key for key, id_ in known.items()}
    unused = max(known, default=-1) + 1
    keys = []
    for id_ in ids:
        key = key_of.get(compared(id_), unused)
        if key == unused:
            known[key], unused = id_, unused + 1
        keys.append(key)
    return np.array(keys, np.int32)
