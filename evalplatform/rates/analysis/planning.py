"""What the data in hand say about a larger study: what it could show, and what would settle it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from evalplatform.claims.gates import Limit
from evalplatform.claims.scopes import NEW_TASKS, THESE_TASKS, Scope
from evalplatform.claims.settling import more_tasks_or_episodes, rounded_up, settling_sentence
from evalplatform.rates.analysis.claims import ESTIMATORS, Question
from evalplatform.rates.analysis.comparisons import Comparison
from evalplatform.reports.wording import count
from evalplatform.stats.betting import Bets
from evalplatform.stats.between_units import Guards
from evalplatform.stats.estimators import (
    Spreads,
    new_units_spreads,
    these_units_spreads,
    value_of,
)
from evalplatform.stats.means import Floats
from evalplatform.stats.prediction_powered import Corrected
from evalplatform.stats.projections import Projected, Projection, least_growth
from evalplatform.stats.student import Spread, Student

POWER = 0.8


@dataclass(frozen=True)
class _Projection(Projection):
    """Of a comparison, which may also be shifted to find what it could show."""

    comparison: Comparison

    @property
    def scope(self) -> Scope:
        return NEW_TASKS if self.are_new else THESE_TASKS

    def least_variance(self, shifts: Floats) -> Floats:
        """Of a contrast's estimate. Outcomes can't shift without some episodes flipping."""
        repeats = self.comparison.units.arm.repeats
        if repeats is None or not self.comparison.matrix.scale.in_points:
            return np.zeros_like(shifts)
        flipped = shifts.clip(0, 1)
        return np.asarray(flipped * (1 - flipped) * (1 / repeats.draws).mean() / self.tasks.count)

    def at(self, estimates: Floats) -> Projected:
        """As it would be for a contrast like this one with each of these estimates."""
        least_variance = self.least_variance(estimates)
        spread = self.now()
        if isinstance(spread, Student):
            shrinkage = min(float(arm.draws / (arm.draws + 2)) for arm in self.within)
            error = np.sqrt(spread.error**2 + np.maximum(least_variance - self.variance, 0))
            return replace(spread, centre=shrinkage * estimates, error=error)
        tasks = self.tasks
        squares = np.maximum(tasks.squares, least_variance * tasks.count * (tasks.count - 1))
        return replace(spread, groups=(replace(tasks, mean=estimates, squares=squares),))


def _half_width(spread: Spread, level: float) -> float:
    low, high = spread.bounds(level)
    return float(high - low) / 2


def _detectable(projection: _Projection, level: float) -> float | None:
    """The shift at which the interval clears its null in 80% of studies with this spread."""
    margin = float(special.ndtri(POWER))
    if projection.comparison.baseline is None:
        return _half_width(projection.now(), level) + margin * math.sqrt(projection.variance)
    shifts = np.linspace(0, projection.comparison.matrix.scale.width, 201)
    for _ in range(3):  # each grid spans one step of the last
        variances = np.maximum(projection.variance, projection.least_variance(shifts))
        lows, _ = projection.at(shifts - margin * np.sqrt(variances)).bounds(level)
        if lows.max() <= 0:
            return None
        first = int(np.argmax(lows > 0))
        needed = float(np.interp(0, lows[first - 1 : first + 1], shifts[first - 1 : first + 1]))
        shifts = np.linspace(shifts[first - 1], shifts[first], len(shifts))
    return needed


def _planning_row(projection: _Projection, level: float) -> dict[str, object]:
    row: dict[str, object] = {
        **projection.comparison.basis.key,
        "scope": projection.scope,
        "tasks": projection.comparison.basis.shared_tasks,
        "detectable": _detectable(projection, level),
        "half_width": _half_width(projection.now(), level),
    }
    if projection.scope == NEW_TASKS:
        row["half_width_twice_tasks"] = _half_width(projection.between.grown(2), level)
    noise = projection.episode_variance
    if projection.is_from_repeats or (noise is not None and projection.tasks.variance):
        row["half_width_twice_episodes"] = _half_width(projection.with_more_episodes(2), level)
        is_all = projection.is_from_repeats
        row["episode_share"] = 1.0 if is_all else (noise or 0) / float(projection.tasks.variance)
    return row


def planning_rows(comparison: Comparison, question: Question) -> list[dict[str, object]]:
    """A row of `rate_planning` for each scope that has an interval."""
    return [
        _planning_row(
            _Projection(comparison.units, scope == NEW_TASKS, Guards.SEEN, comparison),
            question.level,
        )
        for scope, estimator in ESTIMATORS.items()
        if estimator(comparison.units, question.level).interval
    ]


def _more_labels(
    comparison: Comparison, scope: Scope, limit: Limit, level: float, *, would_pass: bool
) -> Iterator[str]:
    spreads = (new_units_spreads if scope == NEW_TASKS else these_units_spreads)(comparison.units)
    assert isinstance(spreads, Spreads)
    corrected = spreads.safe if would_pass else spreads.leading
    assert isinstance(corrected, Corrected)
    arms = comparison.basis.arms
    labels = sum(arm.labels or 0 for arm in arms)
    factor = least_growth(corrected.with_more_labels, limit.value, level)
    if factor and labels * factor <= sum(arm.resolved for arm in arms):
        yield f"about {rounded_up(labels * factor):,} labels (now {labels:,})"


def _more_tasks_in_sequence(comparison: Comparison, limit: Limit, level: float) -> Iterator[str]:
    bets = Bets.on(comparison.units)
    tasks = len(bets.values)
    if factor := least_growth(lambda copies: replace(bets, copies=copies), limit.value, level):
        yield f"about {count(rounded_up(tasks * factor), 'task')} (now {tasks:,})"


def what_would_settle(comparison: Comparison, scope: Scope, limit: Limit, level: float) -> str:
    """A sentence on the tasks, episodes or labels at which a gate would be decided."""
    scale = comparison.matrix.scale
    would_pass = limit.allows(value_of(comparison.units) or 0.0)
    if comparison.is_sequential:
        ways = _more_tasks_in_sequence(comparison, limit, level)
    elif scale.is_audited:
        ways = _more_labels(comparison, scope, limit, level, would_pass=would_pass)
        return settling_sentence(ways, would_pass=would_pass, data="labels on these tasks alone")
    else:
        basis = comparison.basis
        each = sum(arm.resolved for arm in basis.arms) / len(basis.arms) / basis.shared_tasks
        guards = Guards.ENDS if would_pass and not scale.is_open_ended else Guards.SEEN
        projection = Projection(comparison.units, scope == NEW_TASKS, guards)
        ways = more_tasks_or_episodes(projection, each, limit, level)
    return settling_sentence(ways, would_pass=would_pass)
