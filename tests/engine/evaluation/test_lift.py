import math

import numpy as np
import pytest

from app.engine.evaluation.lift import critical_value, lift
from harness.site import Site, ever_wrong, looks

Z = critical_value(1, is_first_day=False)


def test_ninety_looks_at_a_growing_sum_err_five_times_in_a_hundred():
    sums = np.random.default_rng(0).normal(size=(20_000, 90)).cumsum(axis=1)
    erred = (np.abs(sums) > Z * np.sqrt(np.arange(1, 91))).any(axis=1)
    assert erred.mean() == pytest.approx(0.05, abs=0.005)


@pytest.mark.parametrize("true_lift", [0, 0.2])
def test_an_owner_who_looks_every_day_is_seldom_misled(true_lift, long):
    """With no lift, an interval that misses is one that calls equal variants different."""
    site, runs = Site(users=2_000, daily_rate=0.3, heavy_share=0.005), 2_000 if long else 100
    assert 0 < ever_wrong(site, true_lift, runs) <= (0.06 if long else 0.08)


def test_a_real_lift_is_found_among_very_heavy_users():
    *_, last = looks(Site(users=20_000), 0.2, np.random.default_rng(0))
    assert 0 < last.low < 0.2 < last.high


def test_one_robot_changes_next_to_nothing():
    control, variant = np.random.default_rng(0).poisson([[1], [1.2]], (2, 2_000))
    with_robot = lift(np.append(control, 1_000_000), variant, Z)
    assert with_robot == pytest.approx(lift(control, variant, Z), abs=0.005)


def test_many_actions_of_few_users_give_no_interval():
    assert lift(np.full(29, 1), np.full(29, 1_000), Z) is None
    assert lift(np.zeros(5_000, int), np.repeat([0, 1_000], [5_000, 29]), Z) is None


def test_a_group_that_does_nothing_still_gives_an_interval():
    idle, active = np.zeros(1_000, int), np.repeat([0, 1], [900, 100])
    worse, better = lift(active, idle, Z), lift(idle, active, Z)
    assert worse.low == worse.estimate == -1 < worse.high < -0.8
    assert better.high == better.estimate == math.inf > better.low > 4
