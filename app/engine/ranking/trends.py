"""What is being liked now: counts that fade as other interactions follow them.

They fade by position in the store's stream of interactions and not by the clock, so they suit a
busy site and a quiet one alike, work on old data, and are not misled by one wrong timestamp.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from app.engine.data.current_feedback import CurrentFeedback
from app.engine.data.delta import Layer
from app.engine.data.interactions import WHOLE_LIKE, liking
from app.engine.data.likes import likings
from app.engine.data.matrix import FeedbackMatrix
from app.engine.jit import kernel
from app.engine.linalg import weighted_sum
from app.engine.ranking.history import WORTH
from app.records import Floats, Ints, Kind

_HALF_LIVES = (100.0, 500.0, 2_500.0)  # in interactions
_SEASON_SHARE = 0.15  # the half-life of the slowest count, as a share of all interactions
_STARTING_MIXTURE = (0.05, 0.25, 0.3, 0.3, 0.1)
_PERIODS = 24  # with equal numbers of interactions
_BURST_PRIOR, _BURST_EXPONENT = 5.0, 0.75
_PRIOR_LIKES = 20  # the mixture is pulled to its start as hard as by this many

# The rows of `Counts.table`. The first five count likes; the last, all but dislikes.
COUNTS = ("fast", "medium", "slow", "season", "all_time", "attention")
SEASON, ALL_TIME, ATTENTION = 3, 4, 5
_MIXED = len(_STARTING_MIXTURE)


class Counts(NamedTuple):
    table: Floats  # float32 (counts, movie rows)
    totals: Floats  # of each count of likes
    liked_now: Floats  # float32 (movie rows,) each movie's expected share of the next likes

    @property
    def all_time(self) -> Floats:
        likes: Floats = self.table[ALL_TIME]
        return likes

    def shares(self, row: int) -> Floats:
        """A movie's share of each count of likes."""
        return self.table[:_MIXED, row] / self.totals


@dataclass(frozen=True)
class Trends:
    STORED_AS = ("half_lives", "faded", "mixture")

    half_lives: Floats
    faded: Floats  # float32 (movies,) how much of its likes the season's count had lost at training
    mixture: Floats  # how well each count of likes foretells the next; they sum to 1

    @classmethod
    def fit(cls, interactions: FeedbackMatrix, like_threshold: float) -> Self:
        marks = np.sort(interactions.times[:: len(interactions) // 10_000 + 1])
        faded = np.zeros(interactions.movies)
        for starts in interactions.block_starts():
            span = slice(starts[0], starts[-1])
            ages = 1 - np.searchsorted(marks, interactions.times[span], "right") / len(marks)
            likes = likings(interactions.kinds[span], interactions.values[span], like_threshold)
            lost = likes / WHOLE_LIKE * (1 - 0.5 ** (ages / _SEASON_SHARE))
            faded += np.bincount(interactions.movie_rows[span], lost, len(faded))
        return cls(np.array(_HALF_LIVES), faded.astype(np.float32), np.array(_STARTING_MIXTURE))

    def counts(self, feedback: CurrentFeedback, movie_keys: Ints, movie_table: Ints) -> Counts:
        """As of the current feedback, for the movie rows that have these keys."""
        table = np.zeros((len(COUNTS), len(movie_keys)), np.float32)
        window, threshold = feedback.recent.window, feedback.like_threshold
        _count_recent(
            window, movie_table, self.half_lives, threshold, feedback.rating_range.middle, table
        )
        _count_lasting(feedback.likes, movie_keys, self.faded, table)
        totals = table[:_MIXED].sum(axis=1) + np.float32(1e-9)
        weights = (self.mixture / totals).astype(np.float32)
        return Counts(table, totals, weighted_sum(table, weights))


def taste_weights(interactions: FeedbackMatrix) -> Floats:
    """How much each interaction says of a taste, float32.

    To choose what everyone was choosing just then says less. Without this inverse propensity, the
    releases of one week would all seem alike.
    """
    ends = np.sort(interactions.times[:: len(interactions) // 10_000 + 1])
    ends = np.unique(ends[np.arange(1, _PERIODS) * len(ends) // _PERIODS])
    spans = [slice(starts[0], starts[-1]) for starts in interactions.block_starts()]
    counts = np.zeros((interactions.movies, len(ends) + 1), np.float32)

    def cells(span: slice) -> tuple[Ints, Ints]:
        return interactions.movie_rows[span], np.searchsorted(ends, interactions.times[span])

    for span in spans:
        np.add.at(counts, cells(span), np.float32(1))
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / len(interactions))
    weights = np.maximum(counts / (expected + _BURST_PRIOR), 1) ** -_BURST_EXPONENT
    return np.concatenate(
        [weights[cells(span)] * WORTH[interactions.kinds[span]] for span in spans]
    )


def fit_mixture(shares: Floats) -> Floats:
    """The mixture of the counts under which some likes were most likely, by EM.

    `shares` (likes, counts) has each liked movie's share of each count just before. A like weighs
    the more the likelier it was, since only the top of the mixture is ever listed.
    """
    mixture = start = np.array(_STARTING_MIXTURE)
    shares = shares[shares.any(axis=1)]
    for _ in range(50 if len(shares) else 0):
        credit = (shares * mixture / np.sqrt(shares @ mixture)[:, None]).sum(axis=0)
        credit = credit * (len(shares) / credit.sum()) + _PRIOR_LIKES * start
        mixture = credit / credit.sum()
    return mixture


@kernel
def _count_recent(
    window: Layer,
    movie_table: Ints,
    half_lives: Floats,
    threshold: float,
    middle: float,
    table: Floats,
) -> None:
    fast = medium = slow = 1.0
    ratios = 0.5 ** (1 / half_lives[0]), 0.5 ** (1 / half_lives[1]), 0.5 ** (1 / half_lives[2])
    for at in range(len(window) - 1, -1, -1):
        one = window[at]
        row = movie_table[one["partner"]] if one["partner"] < len(movie_table) else -1
        if row >= 0:
            likes = liking(one["kind"], one["value"], threshold) / WHOLE_LIKE
            table[0, row] += likes * fast
            table[1, row] += likes * medium
            table[2, row] += likes * slow
            is_against = one["value"] < middle if one["kind"] == 0 else one["kind"] == Kind.DISMISS
            table[ATTENTION, row] += medium * (not is_against)
        fast, medium, slow = fast * ratios[0], medium * ratios[1], slow * ratios[2]


@kernel
def _count_lasting(quarters: Ints, movie_keys: Ints, faded: Floats, table: Floats) -> None:
    for row in range(len(movie_keys)):
        table[ALL_TIME, row] = likes = quarters[movie_keys[row]] / WHOLE_LIKE
        table[SEASON, row] = max(likes - faded[row], 0.0) if row < len(faded) else likes
