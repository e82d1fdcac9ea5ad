"""Charts as inline SVG, with no script and no style sheet.

Each fills the width of its parent and takes its text colour from it. `title` names the chart for
screen readers; the page gives the visible heading. All text is escaped.
"""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
from markupsafe import Markup

from app.records import Floats
from app.reports.chart_frame import Axis, Frame, element

Numbers: TypeAlias = Sequence[float] | np.ndarray

COLOURS = ["#2f6fde", "#e8710a", "#1a9a6c", "#b04fc7", "#8a8f98"]
_MOST_POINTS = 300
_MOST_MARKERS = 24
_MOST_BAR_LABELS = 11
_MOST_DISTINCT_RATINGS = 21


def bars(
    title: str, labels: Sequence[str], values: Numbers, x_label: str = "", y_label: str = ""
) -> Markup:
    """One bar for each label, as in a histogram. With many bars, only some labels are shown."""
    room = 56 // (max(map(len, labels), default=1) + 1)
    every = math.ceil(len(labels) / max(min(_MOST_BAR_LABELS, room), 1)) or 1
    ticks = [(at + 0.5, label) for at, label in enumerate(labels)][::every]
    x = Axis(0, max(len(labels), 1), ticks, x_label)
    frame = Frame(x, Axis.around([0, *values], y_label))
    shapes = [
        element(
            "rect",
            element("title", f"{label}: {value:,g}" if value < 1e5 else f"{label}: {value:,.0f}"),
            x=frame.across(at + 0.1),
            y=frame.down(max(value, 0)),
            width=frame.across(0.8) - frame.across(0),
            height=abs(frame.down(0) - frame.down(value)),
            rx=1.5,
            fill=COLOURS[0],
        )
        for at, (label, value) in enumerate(zip(labels, values, strict=True))
    ]
    return frame.svg(title, shapes)


def lines(
    title: str,
    series: Mapping[str, tuple[Numbers, Numbers]],
    x_label: str = "",
    y_label: str = "",
    *,
    log_x: bool = False,
    log_y: bool = False,
    x_names: Mapping[float, str] | None = None,
) -> Markup:
    """A line through the `(xs, ys)` of each name. A point that is not finite is left out.

    `x_names` replaces the numbers along the bottom.
    """
    points = {name: _drawable(*xy, log_x, log_y) for name, xy in series.items()}
    points = {name: xy for name, xy in points.items() if xy.size}
    xs, ys = np.hstack([np.empty((2, 0)), *points.values()])
    x = Axis.around(xs, x_label, log=log_x, snug=True)
    if x_names:
        x = Axis(x.low, x.high, list(x_names.items()), x_label, log_x)
    colours = {name: COLOURS[at % len(COLOURS)] for at, name in enumerate(points)}
    frame = Frame(x, Axis.around(ys, y_label, log=log_y), colours if len(series) > 1 else {})
    shapes = []
    for name, xy in points.items():
        path = " ".join(f"{frame.across(a):.1f},{frame.down(b):.1f}" for a, b in xy.T)
        stroke = {"stroke": colours[name], "stroke_width": 2, "stroke_linejoin": "round"}
        shapes.append(element("polyline", "", points=path, fill="none", **stroke))
        for a, b in xy.T if xy.shape[1] <= _MOST_MARKERS else ():
            tip = element("title", f"{name}: {b:.4g}")
            at = {"cx": frame.across(a), "cy": frame.down(b)}
            shapes.append(element("circle", tip, r=3, fill=colours[name], **at))
    return frame.svg(title, shapes)


def heat_map(
    title: str,
    counts: np.ndarray,
    x_range: tuple[float, float],
    y_range: tuple[float, float],
    x_label: str = "",
    y_label: str = "",
    *,
    diagonal: bool = False,
) -> Markup:
    """Shade `counts`, (rows, columns), on a logarithmic scale. Empty cells stay clear.

    The first row lies at the start of `y_range`, which is the bottom of the chart; the first
    column at the start of `x_range`. `diagonal` draws the line on which x equals y.
    """
    frame = Frame(Axis.between(*x_range, x_label), Axis.between(*y_range, y_label), grid=False)
    xs = [frame.across(at) for at in np.linspace(*x_range, counts.shape[1] + 1)]
    ys = [frame.down(at) for at in np.linspace(*y_range, counts.shape[0] + 1)]
    levels = 16
    shades = np.ceil(levels * np.log1p(counts) / np.log1p(max(counts.max(initial=0), 1)))
    shapes = []
    for shade in np.unique(shades[shades > 0]):
        cells = "".join(
            f"M{xs[column]:.1f} {ys[row]:.1f}H{xs[column + 1]:.1f}"
            f"V{ys[row + 1]:.1f}H{xs[column]:.1f}z"
            for row, column in np.argwhere(shades == shade)
        )
        paint = {"fill": COLOURS[0], "fill_opacity": (shade / levels) ** 1.3}
        shapes.append(element("path", "", d=cells, shape_rendering="crispEdges", **paint))
    if diagonal:
        ends = max(min(x_range), min(y_range)), min(max(x_range), max(y_range))
        path = " ".join(f"{frame.across(end):.1f},{frame.down(end):.1f}" for end in ends)
        dashes = {"stroke": COLOURS[1], "stroke_width": 1.5, "stroke_dasharray": "5 4"}
        shapes.append(element("polyline", "", points=path, **dashes))
    return frame.svg(title, shapes)


def long_tail(title: str, counts: Numbers, x_label: str, y_label: str) -> Markup:
    """Each movie's or user's count of feedback, from the most to the fewest."""
    ordered = np.sort(counts)[::-1]
    ranks = np.arange(1, len(ordered) + 1)
    return lines(title, {y_label: (ranks, ordered)}, x_label, y_label, log_x=True, log_y=True)


def loss_curves(train: Numbers, validation: Sequence[float | None]) -> Markup:
    epochs = np.arange(1, len(train) + 1)
    series = {"Training": (epochs, train), "Validation": (epochs, np.array(validation, float))}
    return lines("Error after each epoch", series, "Epoch", "RMSE")


def rating_edges(values: Floats) -> Floats:
    """Equal bins, one centred on each step of the scale, or 21 of them if it is finer."""
    distinct = np.unique(values).astype(float)
    low, high = distinct[0], distinct[-1]
    step = max(
        np.diff(distinct).min(initial=high - low), (high - low) / (_MOST_DISTINCT_RATINGS - 1)
    )
    if not step:
        return np.array([low - 0.5, low + 0.5])
    steps = round((high - low) / step)
    half = (high - low) / steps / 2
    return np.linspace(low - half, high + half, steps + 2)


def rating_bars(title: str, edges: Floats, counts: Numbers) -> Markup:
    middles = [f"{round(middle, 6) + 0:.3g}" for middle in (edges[1:] + edges[:-1]) / 2]
    return bars(title, middles, counts, "Rating", "Ratings")


def _drawable(xs: Numbers, ys: Numbers, log_x: bool, log_y: bool) -> Floats:
    """The points that the axes can show, as (2, points), thinned evenly along x if many."""
    xy = np.array([xs, ys], float)
    xy = xy[:, np.isfinite(xy).all(axis=0) & (xy[[log_x, log_y]] > 0).all(axis=0)]
    if xy.shape[1] > _MOST_POINTS:
        spaced = (np.geomspace if log_x else np.linspace)(1, xy.shape[1], _MOST_POINTS)
        xy = xy[:, np.unique(spaced.round().astype(int)) - 1]
    return xy
