"""What the estimator of each estimand is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from evalplatform.experiments.analysis.effect_scales import EffectScale
from evalplatform.experiments.analysis.inference import TestResult
from evalplatform.experiments.analysis.randomisation import Randomisation
from evalplatform.experiments.analysis.reduction import ReducedRuns
from evalplatform.stats.means import Floats
from evalplatform.stats.student import Interval

GUARDED = "guarded"
LEAVE_ONE_OUT = "leave_one_out"


@dataclass(frozen=True)
class EstimatorOptions:
    scale: EffectScale
    method: str
    exact_level: Fraction
    draws: int
    bootstrap_rng: np.random.Generator
    randomisation_rng: np.random.Generator

    @property
    def level(self) -> float:
        return float(self.exact_level)


@dataclass(frozen=True)
class EffectSize:
    """A standardised effect."""

    name: str
    value: float | None = None
    interval: Interval | None = None


@dataclass(frozen=True)
class Alternative:
    """The same contrast by another method, or without its most influential unit."""

    method: str
    estimate: float
    status: str
    interval: Interval | None
    agrees: bool | None


@dataclass(frozen=True, kw_only=True)
class Effect:
    estimate: float
    method: str
    test: TestResult
    """The interval that decides, with the test that goes with it."""
    randomisation: Randomisation
    safe: Interval | None = None
    """The safe bound. Where there is one, it alone can show equivalence."""
    size: EffectSize | None = None
    shape: str | None = None
    alternatives: tuple[Alternative, ...] = ()
    differences: Floats | None = None
    """Each unit's part in a paired estimate."""
    estimates_without: Floats | None = None
    """The estimate without each unit in turn: the pairs, or those of `a` and then of `b`."""
    most_influential: int | None = None
    """A place in `estimates_without`."""


EffectEstimator = Callable[[ReducedRuns, EstimatorOptions], Effect]
