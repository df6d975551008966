"""How often a comparison of two policies finds a real difference, and how often it errs.

The peer is the exact McNemar test on the same pairs. The tasks stay the same from run to run.
"""

import numpy as np
from scipy import special, stats

from evalplatform.hazards.analysis.cohorts import Cohort
from evalplatform.stats.estimators import for_these_units

STUDIES, LEVEL = 4000, 0.95
# Tasks, seeds, the mean log odds of a clean success, their spread over tasks and over starts, and
# the shift that makes a real difference.
DESIGNS = {
    "1 task, 20 seeds": (1, 20, 0, 0, 1, 2.4),
    "1 task, 200 seeds": (1, 200, 0.5, 0, 1, 0.7),
    "1 task, 200 seeds, few failures": (1, 200, 4, 0, 1, -1.3),
    "10 tasks, 3 seeds": (10, 3, 0, 1, 1, 2.1),
    "25 tasks, 2 seeds, the task decides most": (25, 2, 0, 6, 1, 3.0),
    "10 tasks, 50 seeds": (10, 50, 2, 1, 1, -0.5),
    "10 tasks, 50 seeds, the start decides most": (10, 50, 2, 1, 6, -0.8),
    "50 tasks, 1 seed": (50, 1, 0, 1, 1, 1.5),
}
_NODES, _WEIGHTS = special.roots_hermitenorm(60)


def true_rate(log_odds, start_spread):
    chances = special.expit(log_odds[:, None] + start_spread * _NODES)
    return (chances @ _WEIGHTS).mean() / _WEIGHTS.sum()


def simulate(design, shift, rng):
    """Shares of studies: a difference claimed, claimed by McNemar, covered, and falsely passed."""
    tasks, seeds, mean, task_spread, start_spread, _ = design
    by_task = mean + task_spread * special.ndtri((np.arange(tasks) + 0.5) / tasks)
    truth = true_rate(by_task + shift, start_spread) - true_rate(by_task, start_spread)
    slots = tasks * seeds
    places = np.arange(2 * slots).reshape(2, slots)
    cohort = Cohort(
        ("new", "old"), range(tasks), np.repeat(np.arange(tasks), seeds), places, places < 0
    )
    found = []
    for _ in range(STUDIES):
        log_odds = np.repeat(by_task, seeds) + start_spread * rng.standard_normal(slots)
        new, old = outcomes = rng.random((2, slots)) < special.expit([log_odds + shift, log_odds])
        estimate = for_these_units(cohort.units(outcomes), LEVEL)
        gained, lost = (new & ~old).sum(), (old & ~new).sum()
        mcnemar = 2 * stats.binom.cdf(min(gained, lost), gained + lost, 0.5) <= 1 - LEVEL
        # A gate whose limit the truth just breaks.
        passes = estimate.safe.low > truth
        found.append(
            (estimate.interval.excludes(0), mcnemar, not estimate.interval.excludes(truth), passes)
        )
    return np.mean(found, axis=0), truth


if __name__ == "__main__":
    rng = np.random.default_rng(1)
    print(
        "| Design | Difference | Found | By McNemar | False claims | By McNemar |",
        "Coverage | False passes |",
    )
    for name, design in DESIGNS.items():
        real, truth = simulate(design, design[-1], rng)
        null, _ = simulate(design, 0, rng)
        print(
            f"| {name} | {100 * truth:+.0f} | {real[0]:.2f} | {real[1]:.2f} | {null[0]:.3f} |",
            f"{null[1]:.3f} | {min(real[2], null[2]):.3f} | {max(real[3], null[3]):.3f} |",
            flush=True,
        )
