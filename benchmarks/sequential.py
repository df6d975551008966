"""Sequential bounds: false passes, when a run stops, and the time that all looks take."""

import sys

import numpy as np
import polars as pl
from scipy import special
from timing import best_seconds, least_in_turns, print_machine, print_ratio, run_measured

from evalplatform import rates
from evalplatform.stats.betting import PRIOR, STAKES
from evalplatform.stats.between_units import guarded_interval

RUNS = 2000
LOOKS = 20
DESIGNS = ((0.05, 0.05), (0.1, 0.05), (0.2, 0.05), (0.4, 0.05), (0.1, 0.1), (0.2, 0.1), (0.4, 0.2))
"""The share of tasks on which the arms differ, and the limit."""
rng = np.random.default_rng(0)


def differences(differing, drop, tasks):
    chances = [(differing - drop) / 2, 1 - differing, (differing + drop) / 2]
    return rng.choice([-1.0, 0.0, 1.0], (RUNS, tasks), p=chances)


def first_passes(runs, limit):
    """The upper bound is within the limit exactly when the bets against the limit have won."""
    stops = []
    for run in runs:
        gains = np.log1p(STAKES * ((limit - run) / (1 - limit))[:, None])
        has_won = np.logaddexp.reduce(gains.cumsum(axis=0) + np.log(PRIOR), axis=1) >= np.log(40)
        stops.append(has_won.argmax() + 1 if has_won.any() else np.inf)
    return np.array(stops)


def ordinary_passes(runs, limit):
    looks = np.linspace(0, runs.shape[1], LOOKS + 1)[1:].astype(int)
    return np.any([guarded_interval(runs[:, :n], 0.95, -1, 1)[1] <= limit for n in looks], axis=0)


def fixed_size(differing, limit):
    """The tasks at which one look at the safe bound passes an equal arm 80% of the time."""
    size = int((special.ndtri(0.975) + special.ndtri(0.8)) ** 2 * differing / limit**2)
    runs = differences(differing, 0, 2 * size)
    sizes = range(size, 2 * size, max(size // 50, 1))
    return next(
        n for n in sizes if (guarded_interval(runs[:, :n], 0.95, -1, 1)[1] <= limit).mean() >= 0.8
    )


def simulate(differing, limit):
    fixed = fixed_size(differing, limit)
    just_broken = differences(differing, limit, 4 * fixed)
    false_passes = np.isfinite(first_passes(just_broken, limit)).mean()
    stop = np.median(first_passes(differences(differing, 0, 4 * fixed), limit))
    better = np.median(first_passes(differences(differing, -limit, 4 * fixed), limit))
    detail = (
        f"fixed {fixed}; a better arm {better / fixed:.2f}; false {100 * false_passes:.1f}%, "
        f"and by {LOOKS} ordinary looks {100 * ordinary_passes(just_broken, limit).mean():.1f}%"
    )
    name = f"{differing:.0%} differ, limit {limit}: median stop over fixed"
    print_ratio(name, stop / fixed, detail, at_most=1.35)


def speed(column, values):
    episodes = pl.DataFrame(
        {
            "task": np.tile(np.arange(10_000), 2),
            "arm": np.repeat(["old", "new"], 10_000),
            column: values,
        }
    )
    ours, dagster = least_in_turns(
        lambda: best_seconds(lambda: rates.sequential(episodes, baseline="old"), 1),
        lambda: run_measured([sys.executable, "-c", "import dagster"])[0],
        rounds=7,
    )
    detail = f"{ours:.2f} s against {dagster:.2f} s"
    print_ratio(
        f"10,000 looks, {column}: over importing Dagster", ours / dagster, detail, at_most=1
    )


print_machine()
speed("outcome", rng.random(20_000) < 0.7)
speed("score", rng.random(20_000))
for design in DESIGNS:
    simulate(*design)
