"""Each estimand's coverage, with and without clusters, in a seeded simulation.

    python benchmarks/experiments_estimand_coverage.py [REPLICATES]

The truth is the estimate on a very large sample. An interval that is withheld claims nothing,
so a cell is the coverage of those given, with their share in brackets if it is under 95%.
"""

import sys
from dataclasses import replace

import numpy as np

from evalplatform.experiments.analysis.effect_scales import ROBUST, EffectScale
from evalplatform.experiments.analysis.inference import COMPUTED, t_test
from evalplatform.experiments.analysis.reduction import reduce_runs
from evalplatform.experiments.analysis.robust import robust_statistic, robust_test
from evalplatform.experiments.analysis.runs import Runs
from evalplatform.experiments.plan_sections import Outcome
from evalplatform.stats.clusters import Clustering

OUTCOME = Outcome(name="y", type="continuous")
ESTIMANDS = ("difference", "ratio", *ROBUST)
SHAPES = {
    "normal": lambda latent: latent + 20,
    "log-normal": np.exp,
    "tied": lambda latent: np.round(latent * 2) + 20,
}
LAYOUTS = {
    "10 units": [1] * 10,
    "20 units": [1] * 20,
    "60 units": [1] * 60,
    "10 clusters of 8": [8] * 10,
    "12 unequal clusters": [46, 15, 9, 7, 6, 4, 4, 4, 2, 1, 1, 1],
}


def sample_of(rng, shape, sizes, paired, estimand):
    """Half of the variance is the unit's. In clusters, a third of the rest is theirs."""
    labels, sides = np.repeat(np.arange(len(sizes)), sizes), []
    shared = rng.normal(size=len(labels))
    for effect in (0.4, 0):
        own = shared if paired else rng.normal(size=len(labels))
        noise = (rng.normal(size=len(sizes))[labels] + 2**0.5 * rng.normal(size=len(own))) / 3**0.5
        sides.append(Runs.of(np.arange(len(own)), SHAPES[shape]((own + noise) / 2**0.5 + effect)))
    sample = reduce_runs(*sides, OUTCOME, paired=paired, as_logs=estimand == "ratio")
    groups = [labels] if paired else [labels, labels + len(sizes)]
    return replace(sample, clusters=Clustering.of(*groups)) if max(sizes) > 1 else sample


def interval_of(sample, estimand):
    if estimand not in ROBUST:
        return t_test(sample.estimate, sample.groups, sample.noise, 0.95, sample.clusters)
    statistic = robust_statistic(sample, EffectScale(OUTCOME, estimand))
    return robust_test(statistic, sample.clusters, 0.95)


def row(paired, shape, estimand, replicates):
    rng = np.random.default_rng(1)
    large = sample_of(rng, shape, [1] * 400_000, paired, estimand)
    scale = EffectScale(OUTCOME, estimand)
    truth = (robust_statistic(large, scale) if estimand in ROBUST else large).estimate
    for sizes in LAYOUTS.values():
        samples = (sample_of(rng, shape, sizes, paired, estimand) for _ in range(replicates))
        tests = (interval_of(sample, estimand) for sample in samples)
        intervals = [test.interval for test in tests if test.status == COMPUTED]
        held = [low - 1e-9 <= truth <= high + 1e-9 for low, high in intervals]
        given = len(held) / replicates
        yield f"{100 * np.mean(held):.1f}" + (f" ({given:.0%})" if given < 0.95 else "")


if __name__ == "__main__":
    print(f"| Estimand | Design | {' | '.join(LAYOUTS)} |\n|---|---|{'--:|' * len(LAYOUTS)}")
    for estimand in ESTIMANDS:
        for paired in (True, False):
            for shape in SHAPES:
                cells = row(paired, shape, estimand, int(sys.argv[1]) if sys.argv[1:] else 1000)
                design = f"{'paired' if paired else 'unpaired'}, {shape}"
                print(f"| {estimand} | {design} | {' | '.join(cells)} |", flush=True)
