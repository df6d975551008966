"""Power and precision over units, repetitions and standard deviations."""

import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import polars as pl

from evalplatform.advice import Advice, Setting
from evalplatform.errors import InputError, quote
from evalplatform.experiments import tables
from evalplatform.experiments.analysis import noncentral
from evalplatform.experiments.analysis.effect_scales import RATIO
from evalplatform.experiments.analysis.families import PlannedContrast
from evalplatform.experiments.analysis.inference import COMPUTED, t_test, variance_inflation
from evalplatform.experiments.analysis.observations import Observations
from evalplatform.experiments.analysis.reduction import DOMINANCE, ReducedRuns, reduce_runs
from evalplatform.experiments.plan_sections import Planning
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.experiments.tables import Row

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


def stated_assumptions(settings: ExperimentSettings) -> Assumptions:
    """The effect is the plan's, never the one observed: power at that says nothing new."""
    plan = settings.planning
    assert plan
    effect = plan.effect or settings.outcome(plan.outcome or "").smallest_effect
    assert effect
    return Assumptions(
        effect=effect,
        sd=plan.sd or 0.0,
        run_sd=plan.run_sd,
        paired=bool(settings.design.paired) if plan.paired is None else plan.paired,
        alpha=settings.alpha / plan.comparisons,
        cluster_size=plan.cluster_size or 1,
        icc=plan.icc or 0,
    )


def _with_clusters(assumed: Assumptions, pilot: ReducedRuns) -> Assumptions:
    """The correlation that makes equal clusters as much less precise as the pilot's are."""
    clusters = pilot.clusters
    if clusters is None or clusters.fewest < 2:
        return assumed
    size = sum(map(len, pilot.groups)) / sum(map(len, clusters.groups))
    variance = float(np.mean([group.var(ddof=1) for group in pilot.groups]))
    inflation, _ = variance_inflation(clusters, pilot.groups)
    excess = (inflation - 1) * variance
    greatest_excess = (size - 1) * assumed.sd**2
    icc = min(1.0, excess / greatest_excess) if greatest_excess else 0.0
    return replace(assumed, cluster_size=size, icc=icc)


def _run_variance(pilot: ReducedRuns) -> float:
    """Between the runs of one unit; 0 if no unit ran twice."""
    sides = (pilot.a, pilot.b)
    freedom = sum(len(runs.value) - len(runs.units) for runs in sides)
    residuals = [runs.value - runs.unit_means()[runs.index] for runs in sides]
    return sum(float((side**2).sum()) for side in residuals) / freedom if freedom else 0.0


def piloted_assumptions(
    stated: Assumptions, observed: Observations, contrast: PlannedContrast
) -> Assumptions:
    """With `sd` and `run_sd` from the contrast's own runs, by the method of moments.

    Ratings, censored times, logarithms and quantiles have no variance of a single run: all of
    theirs counts as `sd`.
    """
    outcome = observed.outcome
    a = observed.conditions[contrast.a]
    b = observed.conditions[contrast.b]
    as_logs = contrast.estimand == RATIO
    pilot = reduce_runs(
        a.analysed(outcome), b.analysed(outcome), outcome, paired=stated.paired, as_logs=as_logs
    )
    if pilot is None or t_test(0, pilot.groups, pilot.noise, 0.95).status != COMPUTED:
        raise InputError(
            Setting("planning.pilot"),
            f"the first contrast on {quote(outcome.name)} has no variation between units",
            Advice("State ", Setting("planning.sd"), " instead, or add units."),
        )
    units = sum(map(len, pilot.groups))
    squares = sum(float(group.var()) * len(group) for group in pilot.groups)
    unit_variance = squares / (units - len(pilot.groups))
    is_mean = pilot.estimand not in (DOMINANCE, "kaplan_meier") and outcome.quantile is None
    has_run_variance = is_mean and not outcome.ratings and not as_logs
    run_variance = _run_variance(pilot) if has_run_variance else 0.0
    run_weights = np.concatenate([1 / pilot.a.sizes, 1 / pilot.b.sizes])
    from_runs = float(run_weights.mean()) * (1 + stated.paired) * run_variance
    assumed = replace(
        stated,
        effect=math.log(stated.effect) if as_logs else stated.effect,
        sd=math.sqrt(max(0.0, unit_variance - from_runs)),
        run_sd=math.sqrt(run_variance),
        pilot_units=units,
        as_logs=as_logs,
    )
    return _with_clusters(assumed, pilot.in_clusters(a.clusters, b.clusters))


def planning_table(
    assumed: Assumptions, plan: Planning, settings: ExperimentSettings
) -> pl.DataFrame:
    design = settings.design
    alpha = assumed.alpha
    paired = assumed.paired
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
