import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.reports import charts
from app.reports.chart_frame import HEIGHT, WIDTH

AWKWARD = '<b onload="x">&'


def test_text_stays_text():
    for svg in (
        charts.bars(AWKWARD, [AWKWARD], [1], AWKWARD, AWKWARD),
        charts.lines(AWKWARD, {AWKWARD: ([1], [1]), "b": ([1], [2])}, x_names={1: AWKWARD}),
        charts.heat_map(AWKWARD, np.eye(2), (0, 1), (0, 1), AWKWARD),
    ):
        root = ElementTree.fromstring(svg)
        assert root.get("aria-label") == AWKWARD
        assert AWKWARD in root.itertext()
        assert not root.findall(".//b")


def test_bars_are_as_tall_as_their_values():
    root = ElementTree.fromstring(charts.bars("", ["a", "b", "c"], [10, 0, 30]))
    low, none, high = (float(bar.get("height")) for bar in root.iter("rect"))
    assert (none, high) == (0, pytest.approx(3 * low, rel=0.01))


def test_a_series_with_no_values_is_left_out():
    root = ElementTree.fromstring(charts.loss_curves([1.0, 0.9], [None, None]))
    assert len(root.findall("polyline")) == 1
    assert "Validation" not in root.itertext()


def test_a_long_series_makes_a_small_chart():
    assert len(charts.long_tail("", np.arange(1, 500_000), "Movies", "Ratings")) < 10_000


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.floats(-1e9, 1e9, width=32) | st.just(np.nan), max_size=8), st.booleans())
def test_any_values_are_drawn_inside_the_picture(values, log):
    svg = charts.lines("", {"a": (values, values[::-1])}, log_x=log, log_y=log)
    assert not re.search(r"nan|inf", svg)
    for dot in ElementTree.fromstring(svg).iter("circle"):
        assert 0 <= float(dot.get("cx")) <= WIDTH
        assert 0 <= float(dot.get("cy")) <= HEIGHT
