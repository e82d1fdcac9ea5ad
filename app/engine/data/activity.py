"""How lately something happened: in steps back through a history, and in time."""

import numpy as np

from app.engine.jit import kernel
from app.records import Floats, Ints

# Answers change at these two moments after a user's last action, and not by the second.
SESSION_SECONDS = 30 * 60
ABSENCE_SECONDS = 21 * 86_400


@kernel
def decays(times: Ints, half_life: float) -> Floats:
    """A weight for each of some descending times, which halves every `half_life` steps back.

    The first is 1. What happened in the same second has no order, so it shares its weights evenly.
    """
    weights, ratio = np.empty(len(times), np.float32), 0.5 ** (1 / half_life)
    first, weight = 0, 1.0
    while first < len(times):
        last, total = first, 0.0
        while last < len(times) and times[last] == times[first]:
            total, last = total + weight, last + 1
            weight = weight * ratio if weight > 1e-9 else 0.0
        for at in range(first, last):
            weights[at] = total if last - first == 1 else total / (last - first)
        first = last
    return weights


def latest_first(times: Ints, most: int) -> Ints:
    """The positions of the `most` latest times. Integers sort several times as fast as argsort."""
    packed = _packed(times)
    packed.sort()
    return packed[: -most - 1 : -1] & 0x7FFFFFFF


@kernel
def _packed(times: Ints) -> Ints:
    packed = np.empty(len(times), np.int64)
    for at in range(len(times)):
        packed[at] = np.int64(times[at]) << 31 | at
    return packed
