"""What the data in hand say about a larger study: what it could show, and what would settle it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from evalplatform.claims.gates import Limit
from evalplatform.claims.scopes import NEW_TASKS, Scope
from evalplatform.rates.analysis.claims import ESTIMATORS, Question
from evalplatform.rates.analysis.comparisons import Comparison
from evalplatform.reports.wording import count
from evalplatform.stats.betting import Bets
from evalplatform.stats.between_units import BetweenUnits, GroupSpread, Guards
from evalplatform.stats.estimators import (
    Spreads,
    new_units_spreads,
    these_units_spreads,
    value_of,
    within_arms,
)
from evalplatform.stats.means import Floats
from evalplatform.stats.prediction_powered import Corrected
from evalplatform.stats.student import Spread, Student
from evalplatform.stats.within_units import WithinUnits, rerun_student, rests_on_repeats

POWER = 0.8
_MOST_GROWTH = 1000.0
_Projected = BetweenUnits | Student


@dataclass(frozen=True)
class _Projection:
    """A comparison's interval in one scope, as it is and as it would be with more data."""

    comparison: Comparison
    scope: Scope
    guards: Guards

    @cached_property
    def between(self) -> BetweenUnits:
        units = self.comparison.units
        if self.scope != NEW_TASKS:
            units = replace(units, clusters=None)
        return BetweenUnits.of(units, self.guards)

    @property
    def tasks(self) -> GroupSpread:
        return self.between.groups[0]

    @cached_property
    def within(self) -> list[WithinUnits]:
        return within_arms(self.comparison.units)

    @cached_property
    def is_from_repeats(self) -> bool:
        if self.scope == NEW_TASKS:
            return False
        return self.tasks.count == 1 or bool(rests_on_repeats(self.between, self.within))

    @cached_property
    def episode_variance(self) -> float | None:
        """The part of the estimate's variance that more episodes would take away, if known."""
        if not all(arm.is_repeated for arm in self.within):
            return None
        variance = float(sum(arm.variance(self.guards) for arm in self.within))
        return variance if self.is_from_repeats else min(variance, float(self.tasks.variance))

    @property
    def variance(self) -> float:
        """The estimate's own scatter. The guards widen the interval, but add nothing to this."""
        if self.is_from_repeats:
            return self.episode_variance or 0.0
        clusters = self.between.clusters
        return float(clusters.error**2 if clusters else self.tasks.variance)

    def now(self) -> _Projected:
        return self.with_more_episodes(1) if self.is_from_repeats else self.between

    def with_more_episodes(self, factor: float) -> _Projected:
        if self.is_from_repeats:
            return rerun_student([_repeated(arm, factor) for arm in self.within], self.guards)
        tasks = self.tasks
        removed = (self.episode_variance or 0) * (1 - 1 / factor)
        squares = np.maximum(tasks.squares - removed * tasks.count * (tasks.count - 1), 0)
        clusters = self.between.clusters
        if clusters:
            clusters = replace(clusters, error=np.sqrt(np.maximum(clusters.error**2 - removed, 0)))
        return replace(self.between, groups=(replace(tasks, squares=squares),), clusters=clusters)

    def least_variance(self, shifts: Floats) -> Floats:
        """Of a contrast's estimate. Outcomes can't shift without some episodes flipping."""
        repeats = self.comparison.units.arm.repeats
        if repeats is None or not self.comparison.matrix.scale.in_points:
            return np.zeros_like(shifts)
        flipped = shifts.clip(0, 1)
        return np.asarray(flipped * (1 - flipped) * (1 / repeats.draws).mean() / self.tasks.count)

    def at(self, estimates: Floats) -> _Projected:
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


def _repeated(arm: WithinUnits, factor: float) -> WithinUnits:
    return replace(
        arm,
        shown_variance=arm.shown_variance / factor,
        unshown_weight=arm.unshown_weight / factor,
        draws=arm.draws * factor,
        freedom=arm.freedom + arm.draws * (factor - 1),
    )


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
        _planning_row(_Projection(comparison, scope, Guards.SEEN), question.level)
        for scope, estimator in ESTIMATORS.items()
        if estimator(comparison.units, question.level).interval
    ]


def _least_growth(
    grown: Callable[[float], Spread | Bets], limit: float, level: float
) -> float | None:
    """The least factor at which the interval lies on one side of the limit."""

    def settles(factor: float) -> bool:
        low, high = grown(factor).bounds(level)
        return bool(high <= limit or low >= limit)

    lower = 1.0
    upper = _MOST_GROWTH
    if not settles(upper):
        return None
    while upper > 1.001 * lower:
        middle = math.sqrt(lower * upper)
        if settles(middle):
            upper = middle
        else:
            lower = middle
    return upper


def _rounded_up(amount: float) -> int:
    """To two digits: it is a projection."""
    step = int(10 ** max(0, int(math.log10(amount)) - 1))
    return math.ceil(amount / step) * step


def _more_labels(
    comparison: Comparison, scope: Scope, limit: Limit, level: float, *, would_pass: bool
) -> Iterator[str]:
    spreads = (new_units_spreads if scope == NEW_TASKS else these_units_spreads)(comparison.units)
    assert isinstance(spreads, Spreads)
    corrected = spreads.safe if would_pass else spreads.leading
    assert isinstance(corrected, Corrected)
    arms = comparison.basis.arms
    labels = sum(arm.labels or 0 for arm in arms)
    factor = _least_growth(corrected.with_more_labels, limit.value, level)
    if factor and labels * factor <= sum(arm.resolved for arm in arms):
        yield f"about {_rounded_up(labels * factor):,} labels (now {labels:,})"


def _more_tasks_in_sequence(comparison: Comparison, limit: Limit, level: float) -> Iterator[str]:
    bets = Bets.on(comparison.units)
    tasks = len(bets.values)
    if factor := _least_growth(lambda copies: replace(bets, copies=copies), limit.value, level):
        yield f"about {count(_rounded_up(tasks * factor), 'task')} (now {tasks:,})"


def _more_tasks_or_episodes(projection: _Projection, limit: Limit, level: float) -> Iterator[str]:
    basis = projection.comparison.basis
    if not projection.is_from_repeats and (
        factor := _least_growth(projection.between.grown, limit.value, level)
    ):
        tasks = count(_rounded_up(basis.shared_tasks * factor), "task")
        clusters = ", in as many more clusters" if projection.between.clusters else ""
        yield f"about {tasks} (now {basis.shared_tasks:,}{clusters})"
    if (projection.is_from_repeats or projection.episode_variance) and (
        factor := _least_growth(projection.with_more_episodes, limit.value, level)
    ):
        each = sum(arm.resolved for arm in basis.arms) / len(basis.arms) / basis.shared_tasks
        episodes = count(_rounded_up(each * factor), "episode")
        yield f"about {episodes} a task (now {round(each, 1):g})"


def what_would_settle(comparison: Comparison, scope: Scope, limit: Limit, level: float) -> str:
    """A sentence on the tasks, episodes or labels at which a gate would be decided."""
    scale = comparison.matrix.scale
    would_pass = limit.allows(value_of(comparison.units) or 0.0)
    data = "any likely amount of data"
    if comparison.is_sequential:
        ways = _more_tasks_in_sequence(comparison, limit, level)
    elif scale.is_audited:
        ways = _more_labels(comparison, scope, limit, level, would_pass=would_pass)
        data = "labels on these tasks alone"
    else:
        guards = Guards.ENDS if would_pass and not scale.is_open_ended else Guards.SEEN
        ways = _more_tasks_or_episodes(_Projection(comparison, scope, guards), limit, level)
    if not (either := " or ".join(ways)):
        return f"The estimate is too near the limit for {data} to settle it"
    outcome = "pass" if would_pass else "failure"
    return f"If the estimate stays, {either} would settle it as a {outcome}"
