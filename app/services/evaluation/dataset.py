"""Ratings and events, split into a training and a test part."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.engine.data.catalogue import Catalogue
from app.engine.data.matrix import FeedbackMatrix, RatingMatrix
from app.engine.evaluation import splits
from app.errors import InvalidRequest, NoRatings
from app.files.options import EventOptions
from app.records import Feedback
from app.services.evaluation.options import SplitOptions
from app.services.evaluation.reader import Reader, name_of
from app.settings import Settings
from app.wording import feedback_noun


@dataclass(frozen=True)
class Dataset:
    matrix: FeedbackMatrix  # the training part
    test: Feedback
    is_replayed: bool  # whether the test rows are to be fed in, in their order
    user_ids: dict[int, str]  # by key
    catalogue: Catalogue
    description: str
    notes: list[str]  # what the reader assumed or skipped, and what would skew the figures

    @cached_property
    def training_ratings(self) -> RatingMatrix:
        return self.matrix.rating_matrix()

    @cached_property
    def test_ratings(self) -> Feedback:
        return self.test.ratings()

    def require_ratings(self, what: str) -> None:
        if not len(self.training_ratings):
            raise NoRatings(
                f"{what} needs ratings, and there are only events to train on. "
                "Their lists can be measured by `matinee evaluate --split replay`."
            )


def load(options: SplitOptions, read_options: EventOptions, settings: Settings) -> Dataset:
    if options.events is None and (read_options.type or read_options.types):
        raise InvalidRequest("--type and --types apply only to the file of --events.")
    reader = Reader(read_options)
    feedback, source = _read(reader, options, settings)
    if options.split != "random" and reader.undated:
        raise InvalidRequest(
            f"{reader.undated[0]} has no timestamps, so it cannot be split by time."
        )

    if options.test is None:
        train, test, how = _split(feedback, options)
        if not len(train):
            raise NoRatings(
                f"The split leaves no {_noun(feedback)} to train on. Lower --test-fraction."
            )
    else:
        train, test = feedback, reader.every_rating(options.test)
        how = f"tested on {name_of(options.test)}"
        if repeats := np.isin(test.pairs(), train.pairs()[train.kinds == 0]).sum():
            reader.notes.append(
                f"{repeats:,} of the test ratings name a user and movie that are also paired in "
                "training, which flatters the errors."
            )
    return Dataset(
        matrix=FeedbackMatrix.of(train),
        test=test,
        is_replayed=options.split == "replay",
        user_ids=reader.user_ids,
        catalogue=Catalogue.of(reader.movies.values()),
        description=f"{source}, {how}",
        notes=reader.notes,
    )


def _read(reader: Reader, options: SplitOptions, settings: Settings) -> tuple[Feedback, str]:
    """The files if any are named, or else the store, and what to call them."""
    sources = (options.train, reader.ratings), (options.events, reader.events)
    if files := [(read(source), name_of(source)) for source, read in sources if source is not None]:
        parts, names = zip(*files, strict=True)
        return Feedback.join(parts), " and ".join(names)
    stored = reader.stored(settings)
    return stored, f"The stored {_noun(stored)}"


def _split(feedback: Feedback, options: SplitOptions) -> tuple[Feedback, Feedback, str]:
    fraction, seed = options.test_fraction, options.split_seed
    share = f"{100 * fraction:g}%"
    if options.split == "random":
        is_test = splits.at_random(len(feedback), fraction, seed)
        how = f"a random {share} held out (seed {seed})"
    elif options.split == "chronological":
        is_test, how = splits.latest(feedback.times, fraction), f"the newest {share} held out"
    else:
        feedback = feedback[splits.replay_order(feedback.times, seed)]
        is_test = splits.latest(feedback.times, fraction)
        how = f"the newest {share} replayed in time order"
    return feedback[~is_test], feedback[is_test], how


def _noun(feedback: Feedback) -> str:
    events = int(np.count_nonzero(feedback.kinds))
    return feedback_noun(len(feedback) - events, events)
