"""Each estimand's coverage, with and without clusters, in a seeded simulation.

    python benchmarks/experiments_estimand_coverage.py [REPLICATES]

The truth is the estimate on a very large sample. An interval that is withheld claims nothing,
so a cell is the coverage of those given, with their share in brackets if it is under 95%.
"""

import sys
from dataclasses import replace

import numpy as np

from evalplatform.experiments.analysis.clustering import Clustering
from evalplatform.experiments.analysis.inference import COMPUTED, t_test
from evalplatform.experiments.analysis.robust import robust_estimate
from evalplatform.experiments.analysis.runs import Runs
from evalplatform.experiments.analysis.samples import reduce_runs
from evalplatform.experiments.analysis.scales import ROBUST, Scale
from evalplatform.experiments.settings import Outcome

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
    found = robust_estimate(sample, Scale(OUTCOME, estimand))
    widening = sample.clusters.inflation(found.influences) if sample.clusters else (1.0, None)
    return found.interval(0.95, *widening)


def row(paired, shape, estimand, replicates):
    rng = np.random.default_rng(1)
    large = sample_of(rng, shape, [1] * 400_000, paired, estimand)
    scale = Scale(OUTCOME, estimand)
    truth = (robust_estimate(large, scale) if estimand in ROBUST else large).estimate
    for sizes in LAYOUTS.values():
        samples = (sample_of(rng, shape, sizes, paired, estimand) for _ in range(replicates))
        intervals = (interval_of(sample, estimand) for sample in samples)
        held = [i.low - 1e-9 <= truth <= i.high + 1e-9 for i in intervals if i.status == COMPUTED]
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
