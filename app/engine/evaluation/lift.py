"""How much more one group of users did than another, with an interval that allows for daily looks.

Each user is one observation: their number of actions. A group's level is a trimmed mean, whose
variance comes from the winsorised values (Yuen, 1974). The same share is trimmed from each group,
so a few very heavy users decide nothing, and a lift that scales everyone's actions is left as it
is; one cap for both would shrink it. The interval for the ratio is Fieller's (1954), at a constant
level for each look (Pocock, 1977).
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from app.records import Ints

TRIMMED = 0.02  # as a share of the users who acted at all
LEAST_USERS = 30  # in each group; and as many must have acted in the two together
# Ninety looks at this level, at a sum that grows by the day, err at least once 5 times in 100.
LEVEL_OF_A_LOOK = 0.0042
# On its first day an experiment is looked at again and again, and each look has much that is new.
FIRST_DAY_CAUTION = 10


class Lift(NamedTuple):
    """0.1 is a tenth more than the control. Infinite where the control may do nothing at all."""

    estimate: float
    low: float
    high: float


def critical_value(comparisons: int, is_first_day: bool) -> float:
    level = LEVEL_OF_A_LOOK / comparisons / (FIRST_DAY_CAUTION if is_first_day else 1)
    return NormalDist().inv_cdf(1 - level / 2)


def lift(control: Ints, variant: Ints, z: float) -> Lift | None:
    """From each user's number of actions. None while there are too few for any interval."""
    acted = int(np.count_nonzero(control) + np.count_nonzero(variant))
    if min(len(control), len(variant), acted) < LEAST_USERS:
        return None
    share = TRIMMED * acted / (len(control) + len(variant))
    (base, base_variance), (mean, variance) = (
        _level(each, share, z) for each in (control, variant)
    )
    # The ratios r for which (mean − r base)² ≤ z² (variance + r² base_variance).
    # Multiplied out, that is ar² − 2br + c ≤ 0.
    a, b, c = base**2 - z**2 * base_variance, mean * base, mean**2 - z**2 * variance
    root = b + math.sqrt(max(b**2 - a * c, 0))
    low, high = c / root if c > 0 else 0, root / a if a > 0 else math.inf
    return Lift((mean / base if base else math.inf) - 1, low - 1, high - 1)


def _level(actions: Ints, share: float, z: float) -> tuple[float, float]:
    """The mean without the most active `share` of the users, and the variance of that mean."""
    kept = len(actions) - math.ceil(share * len(actions))
    ordered = np.sort(actions).astype(float)
    winsorised = np.minimum(ordered, ordered[kept - 1])
    # As in Agresti and Coull's interval, z²/2 more actions keep a tiny count from looking sure.
    squares = float(winsorised.var()) * len(actions) + z**2 / 2
    return float(ordered[:kept].mean()), squares / (kept * (kept - 1))
