"""The blend: what each column of each signal is worth, learnt from the store's own past.

A candidate's log-odds are a weighted sum of the logarithms of its columns. The weights are
themselves linear in the user's context, and are fitted as a softmax over each example's candidates
(a conditional logit; McFadden, 1974), with a Gaussian prior around their starting values.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from app.engine.jit import kernel
from app.engine.linalg import weighted_sum
from app.engine.ranking.history import CONTEXTS
from app.engine.ranking.signals.base import Signal
from app.records import Floats, Ints

# The prior's precisions, in examples: of a column's own weight, and of how it varies with context.
_PRECISION, _CONTEXT_PRECISION = 10.0, 40.0
# The loss is −chance ** this in place of −log(chance) (Zhang and Sabuncu, 2018), so that a choice
# which nothing could have foretold pulls less on the weights than one near the top of the list.
_FOCUS = 0.3
_TYPICAL_LOSS = 4.0
_ITERATIONS = 40


class Examples(NamedTuple):
    """Moments at which a user went on to choose one of the candidates."""

    features: Floats  # float32 (examples, columns, candidates), from `log_features`
    sizes: Ints  # how many of the places hold a candidate
    contexts: Floats  # float32 (examples, contexts)
    chosen: Ints  # the place of the choice


@dataclass(frozen=True)
class Blend:
    STORED_AS = ("columns", "scales", "weights", "offset")

    columns: tuple[str, ...]  # as `signal.column`
    scales: Floats  # float32 (columns,)
    weights: Floats  # float32 (contexts, columns)
    offset: float  # taken off the log-odds, so that the scores of a typical list sum to about 1

    @classmethod
    def starting(cls, signals: Sequence[Signal]) -> Self:
        names = tuple(f"{one.NAME}.{column.name}" for one in signals for column in one.COLUMNS)
        columns = [column for signal in signals for column in signal.COLUMNS]
        weights = np.zeros((len(CONTEXTS), len(columns)), np.float32)
        weights[0] = [column.start for column in columns]
        return cls(names, np.array([column.scale for column in columns], np.float32), weights, 8.0)

    def fitted(self, examples: Examples, signals: Sequence[Signal]) -> Self:
        """With weights that are learnt by L-BFGS, which sets out from the present ones."""
        from scipy.optimize import minimize

        if not len(examples.chosen):
            return self
        prior = self.starting(signals).weights
        is_learnt = np.array([column.is_learnt for one in signals for column in one.COLUMNS])
        precisions = np.array([_PRECISION] + [_CONTEXT_PRECISION] * (len(CONTEXTS) - 1))[:, None]
        # Centred, so that a context which never varies here takes none of a column's weight.
        centring = np.eye(len(CONTEXTS))
        centring[0, 1:] = -examples.contexts[:, 1:].mean(axis=0)
        contexts = examples.contexts @ centring

        def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
            change = flat.reshape(prior.shape)
            weights = (contexts @ (prior + change)).astype(np.float32)
            losses, _, gradients = _softmax(*examples[:2], examples.chosen, weights)
            emphasis = np.exp(-_FOCUS * (losses - _TYPICAL_LOSS))
            loss = np.sum(precisions * change**2) / 2 - emphasis.sum() / _FOCUS
            gradient = (contexts.T * emphasis @ gradients + precisions * change) * is_learnt
            return loss / len(losses), gradient.ravel() / len(losses)

        start = (np.linalg.solve(centring, self.weights) - prior) * is_learnt
        options = {"maxiter": _ITERATIONS, "maxcor": 20, "ftol": 1e-6}
        found = minimize(
            loss_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", options=options
        )  # type: ignore[call-overload]
        weights = (centring @ (prior + found.x.reshape(prior.shape))).astype(np.float32)
        totals = _softmax(*examples[:2], examples.chosen, examples.contexts @ weights)[1]
        return replace(self, weights=weights, offset=float(totals.mean()))


@kernel
def log_features(values: Floats, scales: Floats) -> None:
    """Turn `values`, float32 (columns, candidates), into sign × log(1 + size / scale), in place.

    The logarithm is read off the bits of the float (Mitchell, 1962). That is many times as fast,
    and serves as well: it is smooth enough, rises steadily, and is what the weights were fitted to.
    """
    for column in range(len(values)):
        unit = np.float32(1) / scales[column]
        for place in range(values.shape[1]):
            value = values[column, place]
            bits = np.float32(np.float32(1) + abs(value) * unit).view(np.int32)
            logarithm = np.float32(bits - np.int32(127 << 23)) * np.float32(np.log(2) / (1 << 23))
            values[column, place] = logarithm if value > 0 else -logarithm


@kernel
def _softmax(
    features: Floats, sizes: Ints, chosen: Ints, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each example: the cross-entropy, log Σ exp(log-odds), and the former's gradient."""
    losses, totals = np.empty(len(features)), np.empty(len(features))
    gradients = np.empty(weights.shape)
    for example in range(len(features)):
        own, size = features[example], sizes[example]
        odds = weighted_sum(own, weights[example])
        highest, total, choice = odds[0], np.float32(0), odds[chosen[example]]
        for place in range(size):
            highest = max(highest, odds[place])
        for place in range(size):
            odds[place] = np.exp(odds[place] - highest)
            total += odds[place]
        totals[example] = np.log(total) + highest
        losses[example] = totals[example] - choice
        for column in range(len(own)):
            expected = np.float32(0)
            for place in range(size):
                expected += odds[place] * own[column, place]
            gradients[example, column] = expected / total - own[column, chosen[example]]
    return losses, totals, gradients
