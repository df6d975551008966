"""Power and precision over units, repetitions and standard deviations."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from evalplatform.errors import InputError, quote
from evalplatform.experiments import tables
from evalplatform.experiments.analysis import noncentral
from evalplatform.experiments.analysis.families import PlannedContrast, Row
from evalplatform.experiments.analysis.inference import COMPUTED, t_test
from evalplatform.experiments.analysis.observations import Observations
from evalplatform.experiments.analysis.samples import reduce_runs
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

    def unit_sd(self, repetitions: float) -> float:
        return math.hypot(self.sd, self.run_sd * math.sqrt((1 + self.paired) / repetitions))

    def power(self, units: int, repetitions: float, sd_factor: float = 1.0) -> float:
        effect = self.effect / (sd_factor * self.unit_sd(repetitions))
        return noncentral.t_power(effect, units, self.alpha, paired=self.paired)


def pilot_sds(
    observed: Observations, contrast: PlannedContrast, paired: bool
) -> tuple[float, float, int]:
    """`sd` and `run_sd` by the method of moments, and the units that they rest on.

    Ratings and censored times have no variance of a single run: all of theirs counts as `sd`.
    """
    outcome = observed.outcome
    a, b = (observed.conditions[name].analysed(outcome) for name in (contrast.a, contrast.b))
    sample = reduce_runs(a, b, outcome, paired=paired)
    if sample is None or t_test(0, sample.groups, sample.noise, 0.95).status != COMPUTED:
        raise InputError(
            "study.toml, key planning.pilot",
            f"the first contrast on {quote(outcome.name)} has no variation between units",
            "State sd instead, or add units.",
        )
    units = sum(map(len, sample.groups))
    squares = sum(float(group.var()) * len(group) for group in sample.groups)
    between, sides = squares / (units - len(sample.groups)), (sample.a, sample.b)
    df = sum(len(runs.value) - len(runs.units) for runs in sides)
    if not df or outcome.ratings or sample.estimand in ("dominance", "kaplan_meier"):
        return math.sqrt(between), 0.0, units
    within = sum(float(((r.value - r.unit_means()[r.index]) ** 2).sum()) for r in sides) / df
    share = float(np.concatenate([1 / runs.sizes for runs in sides]).mean()) * (1 + paired)
    return math.sqrt(max(0.0, between - share * within)), math.sqrt(within), units


def assumptions(
    settings: ExperimentSettings, pilot: tuple[float, float, int] | None = None
) -> Assumptions:
    """The effect is the plan's, never the one observed: power at that says nothing new."""
    plan = settings.planning
    assert plan
    effect = plan.effect or settings.outcome(plan.outcome or "").smallest_effect
    assert effect
    sd, run_sd, units = pilot or (plan.sd or 0.0, plan.run_sd, None)
    paired = bool(settings.design.paired) if plan.paired is None else plan.paired
    return Assumptions(effect, sd, run_sd, paired, settings.alpha / plan.comparisons, units)


def planning_table(
    assumed: Assumptions, plan: Planning, settings: ExperimentSettings
) -> pl.DataFrame:
    design, alpha, paired = settings.design, assumed.alpha, assumed.paired
    sizes = sorted({*(plan.units or (*_USUAL_UNITS, max(2, design.units or 5)))})
    repeats = sorted({*(plan.repetitions or [design.repetitions or 1])})
    detectable = {
        n: noncentral.detectable_in_sds(n, alpha, plan.power, paired=paired) for n in sizes
    }
    rows: list[Row] = []
    for repetitions, factor in product(repeats, sorted({*plan.sd_factors})):
        sd = factor * assumed.unit_sd(repetitions)
        needed = noncentral.units_needed(assumed.effect / sd, alpha, plan.power, paired=paired)
        rows += [
            {
                "units": units,
                "repetitions": repetitions,
                "sd_factor": factor,
                "sd": sd,
                "effect": assumed.effect,
                "alpha": alpha,
                "power": assumed.power(units, repetitions, factor),
                "half_width": sd
                * noncentral.half_width_in_sds(units, settings.level, paired=paired),
                "detectable_effect": sd * detectable[units],
                "units_needed": needed,
            }
            for units in sizes
        ]
    return tables.PLANNING.frame(rows)
