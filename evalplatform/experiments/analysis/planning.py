"""Power and precision over units, repetitions and standard deviations."""

import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import polars as pl

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote
from evalplatform.experiments import tables
from evalplatform.experiments.analysis import noncentral
from evalplatform.experiments.analysis.clustering import Clustering
from evalplatform.experiments.analysis.contrasts import clustering_of
from evalplatform.experiments.analysis.families import PlannedContrast, Row
from evalplatform.experiments.analysis.inference import COMPUTED, t_test
from evalplatform.experiments.analysis.observations import Observations
from evalplatform.experiments.analysis.samples import Sample, reduce_runs
from evalplatform.experiments.analysis.scales import RATIO
from evalplatform.experiments.settings import ExperimentSettings, Planning

_USUAL_UNITS = (5, 10, 20, 50, 100)


@dataclass(frozen=True)
class Assumptions:
    effect: float
    sd: float
    """Between units: of their true differences if paired, else of their true means."""
    run_sd: float
    """Between the runs of one unit under one condition."""
    paired: bool
    alpha: float
    pilot_units: int | None = None
    cluster_size: float = 1.0
    icc: float = 0.0
    """The share of the variance between units that lies between clusters."""
    as_logs: bool = False

    def unit_sd(self, repetitions: float) -> float:
        return math.hypot(self.sd, self.run_sd * math.sqrt((1 + self.paired) / repetitions))

    def cluster_sd(self, repetitions: float) -> float:
        """Of a cluster's mean, which is what the test sees. Without clusters, a unit is one."""
        shared = self.sd * math.sqrt(self.icc * (self.cluster_size - 1))
        return math.hypot(self.unit_sd(repetitions), shared) / math.sqrt(self.cluster_size)

    def clusters(self, units: int) -> int:
        return math.floor(units / self.cluster_size + 1e-9)

    def power(self, units: int, repetitions: float, sd_factor: float = 1.0) -> float | None:
        if (clusters := self.clusters(units)) < 2:
            return None
        effect = self.effect / (sd_factor * self.cluster_sd(repetitions))
        return noncentral.t_power(effect, clusters, self.alpha, paired=self.paired)


@dataclass(frozen=True)
class Pilot:
    sd: float
    run_sd: float
    units: int | None
    cluster_size: float = 1.0
    icc: float = 0.0
    as_logs: bool = False


def _with_clusters(pilot: Pilot, sample: Sample, clusters: Clustering | None) -> Pilot:
    """The correlation that makes equal clusters as much less precise as the pilot's are."""
    if clusters is None or clusters.fewest < 2:
        return pilot
    size = sum(map(len, sample.groups)) / sum(len(np.unique(own)) for own in clusters.labels)
    variance = float(np.mean([group.var(ddof=1) for group in sample.groups]))
    excess, room = (clusters.inflation(sample.groups)[0] - 1) * variance, (size - 1) * pilot.sd**2
    return replace(pilot, cluster_size=size, icc=min(1.0, excess / room) if room else 0.0)


def pilot_sds(observed: Observations, contrast: PlannedContrast, paired: bool) -> Pilot:
    """`sd` and `run_sd` by the method of moments, and the units that they rest on.

    Ratings, censored times, logarithms and quantiles have no variance of a single run: all of
    theirs counts as `sd`.
    """
    outcome = observed.outcome
    a, b = (observed.conditions[name] for name in (contrast.a, contrast.b))
    as_logs = contrast.estimand == RATIO
    sample = reduce_runs(
        a.analysed(outcome), b.analysed(outcome), outcome, paired=paired, as_logs=as_logs
    )
    if sample is None or t_test(0, sample.groups, sample.noise, 0.95).status != COMPUTED:
        raise InputError(
            Setting("planning.pilot"),
            f"the first contrast on {quote(outcome.name)} has no variation between units",
            "State sd instead, or add units.",
        )
    units = sum(map(len, sample.groups))
    squares = sum(float(group.var()) * len(group) for group in sample.groups)
    between, sides = squares / (units - len(sample.groups)), (sample.a, sample.b)
    df = sum(len(runs.value) - len(runs.units) for runs in sides)
    clusters = clustering_of(sample, a.clusters, b.clusters)
    is_mean = sample.estimand not in ("dominance", "kaplan_meier") and outcome.quantile is None
    if not df or outcome.ratings or as_logs or not is_mean:
        pilot = Pilot(math.sqrt(between), 0.0, units, as_logs=as_logs)
        return _with_clusters(pilot, sample, clusters)
    within = sum(float(((r.value - r.unit_means()[r.index]) ** 2).sum()) for r in sides) / df
    share = float(np.concatenate([1 / runs.sizes for runs in sides]).mean()) * (1 + paired)
    pilot = Pilot(math.sqrt(max(0.0, between - share * within)), math.sqrt(within), units)
    return _with_clusters(pilot, sample, clusters)


def assumptions(settings: ExperimentSettings, pilot: Pilot | None = None) -> Assumptions:
    """The effect is the plan's, never the one observed: power at that says nothing new."""
    plan = settings.planning
    assert plan
    effect = plan.effect or settings.outcome(plan.outcome or "").smallest_effect
    assert effect
    own = pilot or Pilot(plan.sd or 0.0, plan.run_sd, None, plan.cluster_size or 1, plan.icc or 0)
    paired = bool(settings.design.paired) if plan.paired is None else plan.paired
    alpha = settings.alpha / plan.comparisons
    effect = math.log(effect) if own.as_logs else effect
    return Assumptions(
        effect, own.sd, own.run_sd, paired, alpha, own.units, own.cluster_size, own.icc, own.as_logs
    )


def planning_table(
    assumed: Assumptions, plan: Planning, settings: ExperimentSettings
) -> pl.DataFrame:
    design, alpha, paired = settings.design, assumed.alpha, assumed.paired
    usual = [math.ceil(clusters * assumed.cluster_size) for clusters in _USUAL_UNITS]
    sizes = sorted({*(plan.units or (*usual, max(2, design.units or usual[0])))})
    if assumed.clusters(sizes[0]) < 2:
        cause = f"{sizes[0]:,} units make fewer than two clusters"
        raise InputError(Setting("planning.units"), cause, "Plan for more.")
    repeats = sorted({*(plan.repetitions or [design.repetitions or 1])})
    detectable = {
        n: noncentral.detectable_in_sds(assumed.clusters(n), alpha, plan.power, paired=paired)
        for n in sizes
    }
    rows: list[Row] = []
    for repetitions, factor in product(repeats, sorted({*plan.sd_factors})):
        sd = factor * assumed.cluster_sd(repetitions)
        needed = noncentral.units_needed(assumed.effect / sd, alpha, plan.power, paired=paired)
        rows += [
            {
                "units": units,
                "repetitions": repetitions,
                "sd_factor": factor,
                "sd": factor * assumed.unit_sd(repetitions),
                "effect": assumed.effect,
                "alpha": alpha,
                "power": assumed.power(units, repetitions, factor),
                "half_width": sd
                * noncentral.half_width_in_sds(
                    assumed.clusters(units), settings.level, paired=paired
                ),
                "detectable_effect": sd * detectable[units],
                "units_needed": needed and math.ceil(needed * assumed.cluster_size - 1e-9),
            }
            for units in sizes
        ]
    return tables.PLANNING.frame(rows)
