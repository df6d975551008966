"""Populations of tasks with a known truth, for the simulations of rates.

Each is a pair of arrays: every task's mean in the arm, and in the baseline.
"""

import numpy as np
from scipy import special

POPULATION = 20_000
SWE_BENCH_VERIFIED = [231, 75, 44, 34, 32, 22, 22, 19, 10, 8, 2, 1]
"""Its tasks in each repository."""


def _outright(rng, rates, share, rate):
    return np.where(rng.random(len(rates)) < share, rate, rates)


def failure_rates(rng):
    middle, rare = rng.beta(2, 3, POPULATION), rng.beta(0.5, 50, POPULATION)
    extreme = rng.beta(0.15, 0.2, POPULATION)
    return {
        "equal": (middle, middle),
        "shifted": (
            special.expit(special.logit(middle) + rng.normal(0.5, 0.7, POPULATION)),
            middle,
        ),
        "near 0": (np.minimum(2 * rare, 1), rare),
        "near 1": (1 - rare, 1 - np.minimum(3 * rare, 1)),
        "12% fixed": (_outright(rng, 1 - rare, 0.12, 0.0), 1 - rare),
        "5% broken": (_outright(rng, rare, 0.05, 1.0), rare),
        "1% broken": (_outright(rng, middle, 0.01, 1.0), middle),
        "all or nothing": (_outright(rng, extreme, 0.2, rng.permutation(extreme)), extreme),
    }


def mean_scores(rng):
    low = rng.beta(0.4, 6, POPULATION)
    return {
        "skewed": (np.minimum(1.3 * low + 0.01, 1), low),
        "3% jump to full marks": (_outright(rng, low, 0.03, 1.0), low),
        "8% drop to nothing": (_outright(rng, 1 - low, 0.08, 0.0), 1 - low),
    }


def episode_scores(rng, means, episodes, concentration):
    """Beta-distributed around each task's mean; a small concentration is nearly all or nothing."""
    means = np.clip(means, 1e-9, 1 - 1e-9)[..., None]
    shape = (*means.shape[:-1], episodes)
    return rng.beta(concentration * means, concentration * (1 - means), shape)


def cluster_rates(rng):
    """Each cluster's failure rate; its tasks fail independently at that rate."""

    def around(logit, spread):
        return special.expit(rng.normal(logit, spread, POPULATION))

    usual, rare = around(0, 0.6), around(-3, 0.8)
    return {
        "no cluster effect": (np.full(POPULATION, 0.45), np.full(POPULATION, 0.5)),
        "mild": (special.expit(special.logit(usual) + rng.normal(0.2, 0.3, POPULATION)), usual),
        "strong": (around(0.5, 1.5), around(0, 1.5)),
        "near 0": (around(-2.5, 1.2), rare),
        "5% of clusters broken": (_outright(rng, rare, 0.05, 1.0), rare),
        "15% of clusters broken": (_outright(rng, rare, 0.15, 1.0), rare),
        "25% of clusters broken": (_outright(rng, rare, 0.25, 1.0), rare),
    }
