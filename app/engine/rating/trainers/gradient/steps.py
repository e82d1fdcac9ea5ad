"""How far one rating moves a user or a movie in `sgd`.

With no learning rate given, each row has its own step, which falls with the root of its summed
squared errors. That is AdaGrad (Duchi et al., 2011) by rows, much as in Chin et al., "A
Learning-Rate Schedule for Stochastic Gradient Methods to Matrix Factorization" (2015). Here the
steps change only between epochs: roots and divisions for each rating would cost half as much again.
"""

from collections.abc import Iterator
from itertools import repeat
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from app.engine.jit import kernel
from app.records import Floats

# For one epoch, a record for each row: `row = keep × row + step × error × gradient`. The epoch adds
# the row's squared errors to `squares`.
Steps: TypeAlias = NDArray[Any]
_STEP = [(name, np.float32) for name in ("bias_keep", "bias_step", "keep", "step", "squares")]
Penalties: TypeAlias = tuple[Floats, Floats]  # on each row's bias, and on its vector


class AdaGrad(NamedTuple):
    """A step of `scale / (offset + √(summed squared errors))`."""

    scale: float
    offset: float


BIASES, USERS, MOVIES = AdaGrad(0.2, 0.4), AdaGrad(1.2, 7.0), AdaGrad(0.85, 7.0)
# Of the errors of the epoch to come, a step allows for about as many as it meets on average.
AHEAD = np.float32(0.4)
_ONE = np.float32(1)


def fixed_steps(penalties: Penalties, bias_rate: float, rate: float) -> Iterator[Steps]:
    """Funk's, the same for every row and epoch."""
    steps = np.zeros(len(penalties[0]), _STEP)
    _fix(steps, penalties, np.float32(bias_rate), np.float32(rate))
    return repeat(steps)


def adaptive_steps(penalties: Penalties, vectors: AdaGrad, squares: Floats) -> Iterator[Steps]:
    """`squares` are each row's squared errors at the start, so a wild rating gets a small step."""
    steps, past = np.zeros(len(squares), _STEP), -squares  # no step has yet met these errors
    steps["squares"] = squares
    while True:
        _adapt(steps, penalties, past, np.array([BIASES, vectors], np.float32))
        yield steps


@kernel
def _fix(steps: Steps, penalties: Penalties, bias_rate: np.float32, rate: np.float32) -> None:
    for row in range(len(steps)):
        _set(steps[row], bias_rate, penalties[0][row], rate, penalties[1][row])


@kernel
def _adapt(steps: Steps, penalties: Penalties, past: Floats, rules: Floats) -> None:
    (bias_scale, bias_offset), (scale, offset) = rules
    for row in range(len(steps)):
        past[row] += steps[row]["squares"]
        root = np.sqrt(past[row] + AHEAD * steps[row]["squares"])
        bias_step, step = bias_scale / (bias_offset + root), scale / (offset + root)
        _set(steps[row], bias_step, penalties[0][row], step, penalties[1][row])


@kernel
def _set(one: Any, bias_step: Any, bias_penalty: Any, step: Any, penalty: Any) -> None:
    one["bias_step"], one["step"], one["squares"] = bias_step, step, 0
    # Dividing, where Funk subtracts, cannot overshoot zero however strong the penalty.
    one["bias_keep"] = _ONE / (_ONE + bias_step * bias_penalty)
    one["keep"] = _ONE / (_ONE + step * penalty)
