"""The inner loop: drawing each row's coordinates, given the other side."""

import numpy as np

from app.engine.jit import kernel
from app.records import Floats, Ints

# A draw lands on the far side of its mean from the last one, which leaves the posterior as it
# is and explores it in fewer sweeps (over-relaxation: Adler, 1981).
_OVER_RELAXATION = np.float32(-0.6)
_NOISE_SHARE = np.float32(1 - _OVER_RELAXATION**2)


@kernel
def draw_rows(
    starts: Ints,
    others: Ints,
    values: Floats,
    design: Floats,
    precisions: Floats,
    normal_draws: Floats,
    rows: Floats,
    means: Floats,
    squared_errors: Floats,
    columns: Floats,
) -> None:
    """Redraw `rows` (rows, width) in place, one coordinate at a time, under a prior of variance 1.

    `design` (others, width + 2) has each other row's coefficients, its bias and a one, all times
    the root of its noise precision. `normal_draws` are standard normal. `means` come in as the
    prior's means and go out as the conditional ones. `squared_errors` (rows,) get the weighted
    sums of squares. `columns` is room for `_lay_out`.
    """
    width = rows.shape[1]
    errors = columns[width]
    for row in range(len(rows)):
        first, count = starts[row], starts[row + 1] - starts[row]
        _lay_out(design, others, first, count, columns)
        for i in range(count):
            errors[i] = values[first + i] * columns[width + 1, i] - columns[width, i]
        for k in range(width):
            old = rows[row, k]
            for i in range(count):
                errors[i] -= old * columns[k, i]

        # Each step reaches the errors on the next coordinate's pass, which saves a pass.
        step, stepped = np.float32(0), 0
        for k in range(width):
            curvature = gradient = np.float32(0)
            for i in range(count):
                error = errors[i] - step * columns[stepped, i]
                curvature += columns[k, i] * columns[k, i]
                gradient += columns[k, i] * error
                errors[i] = error
            old = rows[row, k]
            variance = np.float32(1) / (np.float32(1) + precisions[row] * curvature)
            mean = variance * (means[row, k] + precisions[row] * (gradient + curvature * old))
            new = (
                mean
                + _OVER_RELAXATION * (old - mean)
                + np.sqrt(_NOISE_SHARE * variance) * normal_draws[row, k]
            )
            rows[row, k], means[row, k] = new, mean
            step, stepped = new - old, k

        squared_error = np.float32(0)
        for i in range(count):
            squared_error += (errors[i] - step * columns[stepped, i]) ** 2
        squared_errors[row] = squared_error


def room(design: Floats, most_ratings: int) -> Floats:
    """The `columns` that `draw_rows` needs for rows with up to that many ratings."""
    # A length that is a power of two would put every column on the same cache lines.
    return np.empty((design.shape[1], (most_ratings + 4) | 16), np.float32)


@kernel
def _lay_out(design: Floats, others: Ints, first: int, count: int, columns: Floats) -> None:
    """`columns[:, :count] = design[others[first : first + count]].T`

    Reading four rows at once overlaps their cache misses. Up to four more columns are written.
    """
    last = first + count - 1
    for four in range(count // 4 + 1):
        i = 4 * four
        a, b = others[min(first + i, last)], others[min(first + i + 1, last)]
        c, d = others[min(first + i + 2, last)], others[min(first + i + 3, last)]
        for k in range(design.shape[1]):
            read = design[a, k], design[b, k], design[c, k], design[d, k]
            columns[k, i], columns[k, i + 1], columns[k, i + 2], columns[k, i + 3] = read
