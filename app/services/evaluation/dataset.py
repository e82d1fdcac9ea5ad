"""Ratings from files or from the database, split into a training and a test part."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import PurePath
from urllib.parse import urlsplit

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.matrix import FeedbackMatrix
from app.engine.evaluation import splits
from app.errors import InvalidFile, InvalidRequest, NoRatings
from app.files.options import ReadOptions
from app.files.ratings import stage_ratings
from app.files.sources import open_source
from app.records import Ints, Movie, Ratings, winners
from app.rules import NO_TIMESTAMP, canonical_movie_id
from app.services.evaluation.options import SplitOptions
from app.settings import MAX_SCALE, Settings


@dataclass(frozen=True)
class Dataset:
    matrix: FeedbackMatrix  # the training part
    test: Ratings
    user_ids: dict[int, str]  # by key
    catalogue: Catalogue
    description: str
    notes: list[str]  # what the reader assumed or skipped, and what would skew the figures


def load(options: SplitOptions, read_options: ReadOptions, settings: Settings) -> Dataset:
    reader = _Reader(read_options)
    if options.train is None:
        ratings, source = reader.stored(settings), "The stored ratings"
    else:
        ratings, source = reader.file(options.train), _name(options.train)
        if options.split == "chronological" and np.all(ratings.times == NO_TIMESTAMP):
            raise InvalidRequest(f"{source} has no timestamps, so it cannot be split by time.")
        ratings = _settled(ratings)

    if options.test is not None:
        train, test, how = ratings, reader.file(options.test), f"tested on {_name(options.test)}"
        if repeats := np.isin(test.pairs(), train.pairs()).sum():
            reader.notes.append(
                f"{repeats:,} of the test ratings name a user and movie that are also paired in "
                "training, which flatters the errors."
            )
    else:
        share = f"{100 * options.test_fraction:g}%"
        if options.split == "random":
            is_test = splits.at_random(len(ratings), options.test_fraction, options.split_seed)
            how = f"a random {share} held out (seed {options.split_seed})"
        else:
            is_test = splits.latest(ratings.times, options.test_fraction)
            how = f"the newest {share} held out"
        train, test = ratings[~is_test], ratings[is_test]
        if not len(train):
            raise NoRatings("The split leaves no ratings to train on. Lower --test-fraction.")

    catalogue = Catalogue.of(reader.movies.values())
    matrix = FeedbackMatrix.of(train)
    return Dataset(matrix, test, reader.user_ids, catalogue, f"{source}, {how}", reader.notes)


class _Reader:
    """Gives an id the same key in every source that it reads."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self.user_ids: dict[int, str] = {}
        self.movies: dict[int, Movie] = {}
        self.notes: list[str] = []

    def stored(self, settings: Settings) -> Ratings:
        from app.services.evaluation.stored_ratings import (
            stored_ratings,  # files need no database libraries
        )

        ratings, self.user_ids, movies = stored_ratings(settings)
        if not len(ratings):
            raise NoRatings(
                f"{settings.nothing_stored('ratings')} You can name a file with --train."
            )
        self.movies = {movie.key: movie for movie in movies}
        return ratings

    def file(self, source: str) -> Ratings:
        with open_source(source) as path, stage_ratings(path, self._options, None) as staged:
            ratings = staged.in_file_order()
        if not len(ratings):
            raise NoRatings(f"{_name(source)} holds no ratings.")
        if max(-staged.lowest, staged.highest) > MAX_SCALE:
            raise InvalidFile(f"{_name(source)} has ratings beyond ±{MAX_SCALE:,.0f}.")
        notes = staged.reading.notes
        if staged.reading.skipped:
            notes = [*notes, f"Invalid rows skipped: {staged.reading.skipped:,}."]
        self.notes += [f"{_name(source)}: {note}" for note in notes]

        movie_ids = {key: movie.id for key, movie in self.movies.items()}
        movie_keys = _keys(staged.movie_ids, movie_ids, canonical_movie_id)
        self.movies = {key: Movie(key, id_) for key, id_ in movie_ids.items()} | self.movies
        user_keys = _keys(staged.user_ids, self.user_ids, str)
        return replace(
            ratings,
            user_keys=user_keys[ratings.user_keys],
            movie_keys=movie_keys[ratings.movie_keys],
            values=ratings.values.astype(np.float32),
        )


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


def _settled(ratings: Ratings) -> Ratings:
    """Keep the ratings that an import would store, one for each pair, in the file's order."""
    now = int(time.time())
    kept = winners(ratings.pairs(), ratings.times, now)
    if len(kept) < len(ratings):
        ratings = ratings[np.sort(kept)]
    times = np.where(ratings.times == NO_TIMESTAMP, now, ratings.times)
    return replace(ratings, times=times.astype(np.uint32))


def _name(source: str) -> str:
    """A source as a report names it: with no folders, and none of a URL's secrets."""
    if source == "-":
        return "Standard input"
    return PurePath(urlsplit(source).path if "://" in source else source).name or "The download"
