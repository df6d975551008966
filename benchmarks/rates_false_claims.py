"""How often a leaderboard of equal arms, or slices without an effect, claim a difference.

Thousands of studies are computed at once by the classes behind the answers. In every design the
study nearest to a claim also goes through the public function, and must give the same number.
"""

import warnings
from itertools import combinations, product

import numpy as np
import polars as pl
import rates_populations as populations
import rates_simulated as simulated
from scipy import special
from timing import print_ratio

from evalplatform import StudyWarning, rates
from evalplatform.stats.units import Arm

ALPHA = 0.05
RUNS = 60_000
"""Of one arm or slice. Few arms get the most studies, as they come nearest to the limit."""


def frame(failures, each, **labels):
    """One study's episodes, from its failures by arm and task."""
    arm, task, episode = np.indices((*failures.shape, each)).reshape(3, -1)
    columns = {"arm": arm, "task": task, "outcome": episode >= failures[arm, task]}
    return pl.DataFrame(columns | {name: own[task] for name, own in labels.items()})


def equal_arms(rng, studies, arms, members, each, scope):
    """For new tasks, each arm is better on some clusters by chance. For these, on none."""
    ease = rng.normal(0, 1.5, (1, studies, len(members)))
    luck = rng.normal(0, 1.0 if scope == "new-tasks" else 0, (arms, studies, len(members)))
    return rng.binomial(each, np.repeat(special.expit(ease + luck), members, axis=-1))


def leaderboard_claims(rng, arms, members, each, scope="new-tasks"):
    failures = equal_arms(rng, RUNS // arms, arms, members, each, scope)
    labels = np.repeat(np.arange(len(members)), members)
    is_clustered = max(members) > 1
    each_arm = [Arm.of_counts(arm, np.full(len(labels), each)) for arm in failures]
    least = np.ones(RUNS // arms)
    pairs = list(combinations(each_arm, 2))
    for pair in pairs:
        spread = simulated.Studies.of(pair, labels if is_clustered else None).spread(scope)
        least = np.minimum(least, len(pairs) * spread.p_value())  # Holm's first step
    episodes = frame(failures[:, least.argmin()], each, repo=labels)
    stated = rates.leaderboard(episodes, scope=scope, cluster="repo" if is_clustered else None)
    assert np.isclose(stated.pairs["p_adjusted"].min(), least.min())
    return (least <= ALPHA).mean()


def slice_claims(rng, slices, tasks, each):
    failures = equal_arms(rng, RUNS // slices, 2, [1] * (slices * tasks), each, "new-tasks")
    by_slice = failures.reshape(2, -1, slices, tasks)
    arms = [Arm.of_counts(arm, np.full(tasks, each)) for arm in by_slice]
    low, high = simulated.Studies.of(arms).spread("new-tasks").bounds(1 - ALPHA / slices)
    episodes = frame(
        failures[:, low.max(axis=1).argmax()], each, suite=np.arange(slices * tasks) // tasks
    )
    stated = rates.answers(episodes, baseline="1", slices=["suite"]).drop_nulls(["versus", "part"])
    assert np.isclose(stated.filter(scope="new-tasks")["low"].max(), low.max())
    return ((low > 0) | (high < 0)).any(axis=1).mean()


def report(name, shares):
    worst = max(shares, key=shares.get)
    detail = f"{len(shares)} designs; the worst has {worst}"
    print_ratio(f"{name}: false claims, in percent", 100 * shares[worst], detail, at_most=5)


if __name__ == "__main__":
    warnings.simplefilter("ignore", StudyWarning)
    rng = np.random.default_rng(0)
    designs = list(product((3, 8, 30), (10, 80, 300), (1, 5)))
    for scope in ("new-tasks", "these-tasks"):
        shares = {
            f"{arms} arms on {tasks} x {each}": leaderboard_claims(
                rng, arms, [1] * tasks, each, scope
            )
            for arms, tasks, each in designs
        }
        report(f"equal arms, {scope}", shares)
    swe_bench = populations.SWE_BENCH_VERIFIED
    report(
        "equal arms, SWE-bench's clusters",
        {f"{n} arms": leaderboard_claims(rng, n, swe_bench, 1) for n in (3, 8)},
    )
    shares = {
        f"{slices} slices of {tasks} x {each}": slice_claims(rng, slices, tasks, each)
        for slices, tasks, each in product((3, 20), (10, 100), (1, 5))
    }
    report("slices", shares)
