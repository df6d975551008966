"""Interquartile means, and Yuen's (1974) test of their difference."""

import math

import numpy as np

from evalplatform.experiments.analysis.inference import UNDEFINED, TestResult
from evalplatform.stats.means import Floats


def _kept(units: int) -> slice:
    return slice(units // 4, units - units // 4)


def interquartile_mean(values: Floats) -> Floats:
    """Along the last axis, with a whole number of units cut from each end, as rliable does."""
    return np.asarray(np.sort(values)[..., _kept(values.shape[-1])].mean(axis=-1))


def winsorised(values: Floats) -> Floats:
    """Scaled, so that the plain error of their mean is Yuen's of the interquartile mean."""
    units = len(values)
    middle = np.sort(values)[_kept(len(values))]
    scale = math.sqrt(units * (units - 1) / max(1, len(middle) * (len(middle) - 1)))
    pulled_in = values.clip(middle[0], middle[-1])
    return np.asarray((pulled_in - pulled_in.mean()) * scale + middle.mean())


def yuen_test(estimate: float, groups: list[Floats], noise: float, level: float) -> TestResult:
    """`groups` are winsorised: one of paired differences, or one for each condition."""
    freedoms = np.array([len(group[_kept(len(group))]) - 1 for group in groups])
    if freedoms.min() < 1:
        return TestResult(UNDEFINED)
    if (size := max(float(np.ptp(group)) for group in groups)) <= 8 * noise:
        return TestResult.without_variation(estimate)
    variances = np.array([(group / size).var(ddof=1) / len(group) for group in groups])
    freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum()
    return TestResult.students(estimate, size * math.sqrt(variances.sum()), float(freedom), level)
