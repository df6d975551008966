"""Each method's coverage and false-positive rate, in a seeded simulation, as Markdown tables.

    python benchmarks/experiments_coverage.py [REPLICATES]

Coverage is measured with a true effect, and false positives without one. A degenerate or
undefined interval never covers, and is never a finding.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import product

import numpy as np
from scipy import special
from threadpoolctl import threadpool_limits

from evalplatform.engine.compute import available_cores
from evalplatform.experiments.analysis import coefficients
from evalplatform.experiments.analysis.inference import COMPUTED, t_test
from evalplatform.experiments.analysis.reduction import reduce_runs
from evalplatform.experiments.analysis.resampling import all_intervals
from evalplatform.experiments.analysis.runs import Runs
from evalplatform.experiments.plan_sections import Outcome
from evalplatform.stats.coverage import Tally
from evalplatform.stats.means import pseudo_values

SEED, DRAWS, SIZES = 6, 499, (5, 10, 20, 50)
METHODS = ("t", "percentile", "bca", "guarded")
CUTS = np.array([-1.2, -0.4, 0.4, 1.2])
CONTINUOUS = Outcome(name="y", type="continuous")
BINARY = Outcome(name="y", type="binary")
TIME = Outcome(name="y", type="time", horizon=2.0, event="ended", non_event="censored")
ORDINAL = Outcome(name="y", type="ordinal", scale=[1, 2, 3, 4, 5])


@dataclass(frozen=True)
class Scenario:
    outcome: Outcome
    paired: bool
    runs: int
    draw: object
    """(rng, latent value of each run, effect or 0, whether it is `a`) to the runs' values."""
    censoring: bool = False


def normal(rng, latent, effect, is_a):
    return latent + 0.5 * effect


def skewed(rng, latent, effect, is_a):
    return np.exp(latent + 0.7 * effect)


def wider(rng, latent, effect, is_a):
    return latent * (3 if is_a else 1) + effect


def common(rng, latent, effect, is_a):
    return 1.0 * (latent + 0.5 * effect > 0)


def rare(rng, latent, effect, is_a):
    return 1.0 * (latent + 0.5 * effect > 1.8)


def rated(rng, latent, effect, is_a):
    return 1.0 + np.searchsorted(CUTS, latent + 0.5 * effect)


SCENARIOS = {
    "paired, normal": Scenario(CONTINUOUS, True, 1, normal),
    "paired, skewed": Scenario(CONTINUOUS, True, 1, skewed),
    "paired, binary": Scenario(BINARY, True, 5, common),
    "paired, rare binary": Scenario(BINARY, True, 5, rare),
    "paired, timeouts": Scenario(TIME, True, 3, skewed),
    "paired, censored": Scenario(TIME, True, 3, skewed, censoring=True),
    "paired, ordinal": Scenario(ORDINAL, True, 3, rated),
    "unpaired, unequal SD": Scenario(CONTINUOUS, False, 1, wider),
    "unpaired, skewed": Scenario(CONTINUOUS, False, 1, skewed),
    "unpaired, ordinal": Scenario(ORDINAL, False, 1, rated),
}


def simulate(scenario, rng, units, effect):
    """The latent value is standard normal, and half of its variance is the unit's."""
    unit, shared, sides = np.repeat(np.arange(units), scenario.runs), rng.normal(size=units), []
    for is_a in (True, False):
        own = shared if scenario.paired else rng.normal(size=units)
        latent = (own[unit] + rng.normal(size=len(unit))) / np.sqrt(2)
        values = scenario.draw(rng, latent, effect * is_a, is_a)
        cut = rng.exponential(4, len(unit)) if scenario.censoring else np.inf
        sides.append(Runs.of(unit, np.minimum(values, cut), values > cut))
    return reduce_runs(*sides, scenario.outcome, paired=scenario.paired)


def true_effect(scenario):
    """By plain arithmetic on a fine grid of latent values, or on many draws if they're linked."""
    if scenario.outcome is ORDINAL:
        rng = np.random.default_rng(SEED)
        shared, first, second = rng.normal(size=(3, 4_000_000)) / np.sqrt(2)
        other = shared if scenario.paired else rng.permutation(shared)
        a, b = rated(rng, shared + first, 1, True), rated(rng, other + second, 0, False)
        return np.sign(a - b).mean()
    latent = special.ndtri((np.arange(1_000_000) + 0.5) / 1_000_000)
    a, b = (scenario.draw(None, latent, effect, bool(effect)) for effect in (1, 0))
    limit = scenario.outcome.horizon or np.inf
    return np.minimum(a, limit).mean() - np.minimum(b, limit).mean()


def covered_by(intervals, truth):
    bounds = [test.interval if test.status == COMPUTED else (np.nan,) * 2 for test in intervals]
    return Tally.of(*np.transpose(bounds), truth).covered


def contrast_row(replicates, cell):
    name, units = cell
    scenario, rng = (
        SCENARIOS[name],
        np.random.default_rng([SEED, list(SCENARIOS).index(name), units]),
    )
    truth, intervals, rejected = true_effect(scenario), {}, {}
    for _ in range(replicates):
        sample = simulate(scenario, rng, units, 1)
        for method, own in all_intervals(sample, Fraction(19, 20), rng, DRAWS).items():
            intervals.setdefault(method, []).append(own)
        sample = simulate(scenario, rng, units, 0)
        for method, own in all_intervals(sample, Fraction(19, 20), rng, DRAWS).items():
            rejected[method] = rejected.get(method, 0) + bool(own.side)
        exact = sample.randomise(rng, DRAWS).p <= 0.05
        rejected["randomisation"] = rejected.get("randomisation", 0) + exact
    covered = {method: covered_by(own, truth) for method, own in intervals.items()}

    def write(counts, method, is_weak):
        if method not in counts:
            return "–"
        share = 100 * counts[method] / replicates
        return f"**{share:.1f}**" if is_weak(share) else f"{share:.1f}"

    cells = [
        f"{write(covered, m, lambda s: s < 92.5)} / {write(rejected, m, lambda s: s > 7.5)}"
        if m in covered
        else "–"
        for m in METHODS
    ]
    cells.append(write(rejected, "randomisation", lambda s: s > 7.5))
    return f"| {name} | {units} | {' | '.join(cells)} |"


def _alpha(rng, units, by_item=False):
    """Ordinal alpha for 3 raters of 6 items a unit, and the same without each unit or item."""
    quality = np.repeat(rng.normal(0, 0.8, units), 6) + rng.normal(0, 0.5, units * 6)
    values = 1.0 + np.searchsorted(CUTS, np.repeat(quality, 3) + rng.normal(0, 0.5, units * 18))
    index = np.arange(units * 18)
    owners = np.arange(units * 6) // (1 if by_item else 6)
    items = coefficients.Items(index // 3, index % 3, values, owners, 5)
    return coefficients.categorical_alpha(items, ordinal=True)


def agreement_row(replicates, units):
    truth, shares = _alpha(np.random.default_rng(SEED), 100_000)[0], []
    for by_item in (False, True):
        rng, intervals = np.random.default_rng([SEED, units]), []
        for _ in range(replicates):
            found = _alpha(rng, units, by_item)
            intervals.append(t_test(found[0], [pseudo_values(found[0], found[1:])], 0, 0.95))
        shares.append(f"{100 * covered_by(intervals, truth) / replicates:.1f}")
    return f"| {units} | {' | '.join(shares)} |"


def main(replicates):
    with ProcessPoolExecutor(available_cores(), initializer=partial(threadpool_limits, 1)) as pool:
        print("| Design | Units | t | percentile | bca | guarded | randomisation |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        for row in pool.map(partial(contrast_row, replicates), product(SCENARIOS, SIZES)):
            print(row, flush=True)
        print("\n| Units | Jackknife over units | Over items |\n|--:|--:|--:|")
        print("\n".join(pool.map(partial(agreement_row, replicates), SIZES)))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
