"""Any rate law and weights by SciPy, one rate at a time: slow, and sharing no code with production.

Inhibition constants are held as reciprocals, so that a refit can reach no inhibition and leave it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

Floats = NDArray[np.float64]
Document = dict[str, Any]
LEVEL = 0.95
LAWS: dict[str, tuple[tuple[str, ...], Callable[..., Any]]] = {
    "michaelis-menten": (("km",), lambda s, i, km: s / (km + s)),
    "hill": (("k_half", "hill"), lambda s, i, k, h: expit(h * np.log(s / k))),
    "substrate-inhibition": (("km", "ki"), lambda s, i, km, a: s / (km + s + a * s * s)),
    "competitive": (("km", "ki"), lambda s, i, km, a: s / (km * (1 + a * i) + s)),
    "uncompetitive": (("km", "ki"), lambda s, i, km, a: s / (km + s * (1 + a * i))),
    "noncompetitive": (("km", "ki"), lambda s, i, km, a: s / ((km + s) * (1 + a * i))),
    "mixed": (
        ("km", "kic", "kiu"),
        lambda s, i, km, a, b: s / (km * (1 + a * i) + s * (1 + b * i)),
    ),
}
_NO_INHIBITION, _STEP, _MOST_STEPS = 1e-9, 1.25, 60


@dataclass(frozen=True)
class _Problem:
    shape: Callable[..., Any]
    substrate: Floats
    inhibitor: Floats
    rate: Floats
    scale: Floats
    by_efficiency: bool = False

    def curve(self, values: Floats) -> Floats:
        vmax = values[0] * values[1] if self.by_efficiency else values[0]
        return np.asarray(vmax * self.shape(self.substrate, self.inhibitor, *values[1:]))

    def refit(self, start: Floats, held: Sequence[int] = ()) -> tuple[float, Floats]:
        from scipy.optimize import least_squares

        free, values = np.delete(np.arange(len(start)), list(held)), start.copy()

        def residuals(trial: Floats) -> Floats:
            values[free] = trial
            return (self.curve(values) - self.rate) / self.scale

        tight: Document = dict.fromkeys(("ftol", "xtol", "gtol"), 1e-14)
        found = least_squares(
            residuals, start[free].clip(min=1e-4), bounds=(0, np.inf), x_scale="jac", **tight
        )
        values[free] = found.x
        return 2 * found.cost, values

    def crossing(
        self, best: Floats, row: int, step: float, threshold: float, *, may_be_zero: bool
    ) -> float | None:
        from scipy.optimize import brentq

        @cache
        def excess(value: float) -> float:
            start = np.where(np.arange(len(best)) == row, value, best)
            return self.refit(start, [row])[0] - threshold

        if may_be_zero and step < 1 and excess(_NO_INHIBITION) < 0:
            return None
        inside = best[row]
        for _ in range(_MOST_STEPS):
            outside = max(inside * step, 1e-4) if step > 1 else inside * step
            if excess(outside) > 0:
                return float(brentq(excess, inside, outside, xtol=1e-16, rtol=1e-10))
            inside = outside
        return None


def _interval(problem: _Problem, best: Floats, row: int, name: str, threshold: float) -> Document:
    is_inverse = name.startswith("ki")
    low, high = (
        problem.crossing(best, row, step, threshold, may_be_zero=is_inverse)
        for step in (1 / _STEP, _STEP)
    )
    if not is_inverse:
        return {"estimate": float(best[row]), "low": low, "high": high}
    estimate = float(1 / best[row]) if best[row] > _NO_INHIBITION else None
    return {"estimate": estimate, "low": high and 1 / high, "high": low and 1 / low}


def solve_case(case: Document) -> Document:
    """From `model`, `weights`, `start`, and `substrate`, `inhibitor`, `rate` and `sd` as lists."""
    from scipy.stats import f

    constants, shape = LAWS[case["model"]]
    substrate, inhibitor, rate = (np.array(case[n]) for n in ("substrate", "inhibitor", "rate"))
    scale = np.array(case["sd"]) if case["weights"] == "sd" else np.ones(len(rate))
    problem = _Problem(shape, substrate, inhibitor, rate, scale)
    starts = (np.array(case["start"]) * fold for fold in (0.5, 1, 2))
    rss, best = min(map(problem.refit, starts), key=lambda found: found[0])
    for _ in range(20 if case["weights"] == "relative" else 0):
        problem = replace(problem, scale=problem.curve(best))
        rss, best = problem.refit(best)
    degrees = len(rate) - len(best)
    threshold = float(rss * (1 + f.ppf(LEVEL, 1, degrees) / degrees))
    found: Document = {"rss": float(rss), "threshold": threshold}
    for row, name in enumerate(("vmax", *constants)):
        found[name] = _interval(problem, best, row, name, threshold)
    if "km" in constants:
        best[0] /= best[1]
        efficiency = replace(problem, by_efficiency=True)
        found["vmax_over_km"] = _interval(efficiency, best, 0, "vmax_over_km", threshold)
    return found
