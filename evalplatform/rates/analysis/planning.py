"""What the data in hand say about a larger study: what it could show, and what would settle it."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from evalplatform.rates.analysis.samples import Sample
from evalplatform.rates.analysis.spreads import Student, TaskSpread
from evalplatform.rates.settings import NEW_TASKS, THESE_TASKS, Scope
from evalplatform.reports.wording import count
from evalplatform.stats.means import Floats

POWER = 0.8
_MOST_GROWTH = 1000.0


def _half_width(spread: TaskSpread | Student, level: float) -> float:
    low, high = spread.bounds(level)
    return float(high - low) / 2


def _episode_variance(sample: Sample) -> float | None:
    """The part of the estimate's variance that more episodes would take away, if it is known."""
    if sample.obstacle(THESE_TASKS):
        variances = sample.sheet.variance[sample.shared[:, None], sample.sides]
        if np.isnan(variances).mean(axis=0).max() > 0.5:
            return None
    return float(sum(spread.variance for spread in sample.episode_spreads))


def _least_variance(sample: Sample, shifts: Floats) -> Floats:
    """Of a contrast's estimate. Outcomes can't shift without some episodes flipping by chance."""
    scale = sample.sheet.scale
    if not scale.in_points:
        return np.zeros_like(shifts)
    flipped, draws = shifts.clip(0, 1), sample.sheet.resolved[sample.shared, sample.arm] / scale.k
    return np.asarray(flipped * (1 - flipped) * (1 / draws).mean() / len(draws))


def _lows_at(sample: Sample, scope: Scope, estimates: Floats, level: float) -> Floats:
    """The lower bound that a contrast like this one would have at each estimate."""
    spread, least = sample.spread(scope), _least_variance(sample, estimates)
    if isinstance(spread, TaskSpread):
        squares = np.maximum(spread.squares, least * spread.tasks * (spread.tasks - 1))
        return replace(spread, estimate=estimates, squares=squares).bounds(level)[0]
    kept = min(float(own.episodes / (own.episodes + 2)) for own in sample.episode_spreads)
    added = np.maximum(least - (_episode_variance(sample) or 0), 0)
    error = np.sqrt(spread.error**2 + added)
    return replace(spread, centre=kept * estimates, error=error).bounds(level)[0]


def _detectable(sample: Sample, scope: Scope, level: float) -> float | None:
    """The shift at which the interval clears its null in 80% of studies with this spread.

    The guards widen the interval, but not the estimate's own scatter, so the two are kept apart.
    """
    spread, margin = sample.spread(scope), float(special.ndtri(POWER))
    if isinstance(spread, Student):
        variance = _episode_variance(sample) or 0
    elif spread.clusters:
        variance = float(spread.clusters.error) ** 2
    else:
        variance = float(spread.squares) / (spread.tasks * (spread.tasks - 1))
    if sample.baseline is None:
        return _half_width(spread, level) + margin * math.sqrt(variance)
    shifts = np.linspace(0, sample.sheet.scale.width, 201)
    for _ in range(3):  # each grid spans one step of the last
        unlucky = shifts - margin * np.sqrt(np.maximum(variance, _least_variance(sample, shifts)))
        lows = _lows_at(sample, scope, unlucky, level)
        if lows.max() <= 0:
            return None
        first = int(np.argmax(lows > 0))
        needed = float(np.interp(0, lows[first - 1 : first + 1], shifts[first - 1 : first + 1]))
        shifts = np.linspace(shifts[first - 1], shifts[first], len(shifts))
    return needed


def planning_row(sample: Sample, scope: Scope, level: float) -> dict[str, object]:
    """A row of `rate_planning`, for a sample that has an interval in this scope."""
    noise, twice_tasks, twice_episodes, share = _episode_variance(sample), None, None, None
    if scope == THESE_TASKS:
        twice_episodes, share = _half_width(sample.rerun_spread(2), level), 1.0
    else:
        spread = sample.task_spread
        twice_tasks = _half_width(spread.with_more_tasks(2), level)
        total = float(spread.squares) / (spread.tasks * (spread.tasks - 1))
        if noise is not None and total:
            noise = min(noise, total)
            twice_episodes = _half_width(spread.with_less_noise(noise / 2), level)
            share = noise / total
    return sample.key | {
        "scope": scope,
        "tasks": len(sample.shared),
        "detectable": _detectable(sample, scope, level),
        "half_width": _half_width(sample.spread(scope), level),
        "half_width_twice_tasks": twice_tasks,
        "half_width_twice_episodes": twice_episodes,
        "episode_share": share,
    }


def _least_growth(
    grown: Callable[[float], TaskSpread | Student], limit: float, level: float
) -> float | None:
    """The least factor at which the interval lies on one side of the limit."""

    def settles(factor: float) -> bool:
        low, high = grown(factor).bounds(level)
        return bool(high <= limit or low >= limit)

    lower, upper = 1.0, _MOST_GROWTH
    if not settles(upper):
        return None
    while upper > 1.001 * lower:
        middle = math.sqrt(lower * upper)
        lower, upper = (lower, middle) if settles(middle) else (middle, upper)
    return upper


def _rounded_up(amount: float) -> int:
    """To two digits: it is a projection."""
    step = int(10 ** max(0, int(math.log10(amount)) - 1))
    return math.ceil(amount / step) * step


def what_would_settle(
    sample: Sample, scope: Scope, limit: float, level: float, is_within: bool
) -> str:
    """A sentence on the tasks or episodes at which the interval would clear `limit`.

    `is_within` says whether the estimate is on the side that passes.
    """
    tasks, ways = len(sample.shared), []
    each = float(sample.sheet.resolved[sample.shared[:, None], sample.sides].mean())
    growths: list[Callable[[float], TaskSpread | Student]] = [sample.rerun_spread]
    if scope == NEW_TASKS:
        spread, noise = sample.task_spread, _episode_variance(sample)
        if factor := _least_growth(spread.with_more_tasks, limit, level):
            more = ", in as many more clusters" if spread.clusters else ""
            ways.append(f"about {count(_rounded_up(tasks * factor), 'task')} (now {tasks:,}{more})")
        growths = [lambda f: spread.with_less_noise(noise * (1 - 1 / f))] if noise else []
    for grown in growths:
        if factor := _least_growth(grown, limit, level):
            episodes = count(_rounded_up(each * factor), "episode")
            ways.append(f"about {episodes} a task (now {round(each, 1):g})")
    if not ways:
        return "The estimate is too near the limit for any likely amount of data to settle it"
    outcome = "pass" if is_within else "failure"
    return f"If the estimate stays, {' or '.join(ways)} would settle it as a {outcome}"
