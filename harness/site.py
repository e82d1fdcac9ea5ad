"""A simulated site, on which the true lift of an experiment is known."""

from typing import NamedTuple

import numpy as np

from app.engine.evaluation.lift import critical_value, lift


class Site(NamedTuple):
    """Users keep arriving, and each then acts at a rate of their own."""

    users: int = 4_000  # by the last day, in both variants together
    daily_rate: float = 0.03  # of a typical user
    heavy_share: float = 0.01  # these act a hundred times as often
    arrival_days: int = 90


def looks(site, true_lift, random, days=90, looks_a_day=1):
    """Yields the `Lift`, or None, that the owner sees at each look."""
    rates = site.daily_rate * random.lognormal(0, 1, site.users)
    rates[random.random(site.users) < site.heavy_share] *= 100
    in_variant = random.random(site.users) < 0.5
    rates[in_variant] *= 1 + true_lift
    arrivals = random.uniform(0, site.arrival_days, site.users)
    actions = np.zeros(site.users, int)
    for age in np.arange(1, days * looks_a_day + 1) / looks_a_day:
        actions += random.poisson(rates * np.clip(age - arrivals, 0, 1 / looks_a_day))
        here = arrivals < age
        groups = actions[here & ~in_variant], actions[here & in_variant]
        yield lift(*groups, critical_value(1, is_first_day=age < 1))


def ever_wrong(site, true_lift, runs, seed=0, **schedule):
    """The share of experiments in which any look's interval missed the truth."""
    random = np.random.default_rng(seed)
    return np.mean(
        [
            any(
                found and not found.low <= true_lift <= found.high
                for found in looks(site, true_lift, random, **schedule)
            )
            for _ in range(runs)
        ]
    )
