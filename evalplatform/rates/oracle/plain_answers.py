"""The answers' statistics in plain loops and SciPy's tests. It imports nothing of production."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from statistics import fmean, stdev, variance

import numpy as np
from scipy import optimize, stats

Arm = Sequence[Sequence[float]]
"""Each task's episodes."""
Reducer = Callable[[Sequence[float]], float]


def guarded(values: Sequence[float], least: float, greatest: float, level: float) -> list[float]:
    bounds = stats.ttest_1samp([*values, least, greatest], 0).confidence_interval(level)
    return [max(float(bounds.low), least), min(float(bounds.high), greatest)]


def over_sets_of(k: int, passes: Callable[[Sequence[float]], bool]) -> Reducer:
    """pass@k with `any`, and pass^k with `all`."""
    return lambda episodes: fmean(passes(chosen) for chosen in combinations(episodes, k))


def _jackknife_variance(episodes: Sequence[float], reduce: Reducer) -> float:
    size = len(episodes)
    left_out = [reduce([*episodes[:n], *episodes[n + 1 :]]) for n in range(size)]
    return (size - 1) ** 2 / size * variance(left_out)


def these_tasks(arms: Sequence[Arm], reduce: Reducer, k: int, level: float) -> list[float]:
    """Of an arm, or an arm minus a baseline. Values lie in [0, 1], in tasks of one size."""
    centre, parts = 0.0, []
    for sign, arm in zip((1, -1), arms, strict=False):
        tasks, each = len(arm), len(arm[0]) / k
        mean, draws = fmean(map(reduce, arm)), tasks * each
        within = each**2 * sum(_jackknife_variance(task, reduce) for task in arm)
        centre += sign * (draws * mean + 1) / (draws + 2)
        own = (within + mean**2 + (1 - mean) ** 2) / (draws + 2) ** 2
        parts.append((own, tasks * max(each - 1, 1)))
    total = sum(own for own, _ in parts)
    freedom = total**2 / sum(own**2 / own_freedom for own, own_freedom in parts)
    low, high = stats.t.interval(level, freedom, centre, math.sqrt(total))
    return [max(float(low), 1.0 - len(arms)), min(float(high), 1.0)]


def _satterthwaite(labels: Sequence[str]) -> float:
    """Bell and McCaffrey's degrees of freedom for the jackknife, from the full matrices."""
    size = len(labels)
    residual_maker = np.eye(size) - 1 / size
    members = [np.array([own == label for own in labels], float) for label in sorted(set(labels))]
    weights = np.array([residual_maker @ member / (size - member.sum()) for member in members])
    eigenvalues = np.linalg.eigvalsh(weights @ weights.T)
    return float(eigenvalues.sum() ** 2 / (eigenvalues**2).sum())


def clustered(differences: Sequence[float], labels: Sequence[str], level: float) -> list[float]:
    mean, names = fmean(differences), set(labels)
    shifts = [
        fmean(value for value, own in zip(differences, labels, strict=True) if own != name) - mean
        for name in sorted(names)
    ]
    seen = stats.t.ppf((1 + level) / 2, _satterthwaite(labels)) * math.hypot(*shifts)
    unseen = 1.25 * stats.norm.ppf((1 + level) / 2) / len(names)
    low, high = guarded(differences, -1, 1, level)
    return [
        max(min(mean - math.hypot(seen, unseen * (1 + mean)), low), -1.0),
        min(max(mean + math.hypot(seen, unseen * (1 - mean)), high), 1.0),
    ]


def holm(p_values: Sequence[float]) -> list[float]:
    ordered = sorted(p_values)
    steps = [(p, (len(ordered) - place) * p) for place, p in enumerate(ordered)]
    return [min(1.0, max(step for p, step in steps if p <= own)) for own in p_values]


def task_p_values(arm: Arm, baseline: Arm) -> list[float]:
    tables = (
        [[own.count(0), own.count(1)] for own in task] for task in zip(arm, baseline, strict=True)
    )
    return holm([float(stats.fisher_exact(np.array(table)).pvalue) for table in tables])


def leaderboard(
    means: Mapping[str, Sequence[float]], level: float
) -> tuple[dict[str, float], dict[str, list[int]]]:
    """Each pair's adjusted p, and each arm's ranks. Higher is better."""
    pairs = list(combinations(sorted(means, key=lambda arm: -fmean(means[arm])), 2))
    padded = ([*np.subtract(means[better], means[worse]), -1, 1] for better, worse in pairs)
    adjusted = holm([float(stats.ttest_1samp(values, 0).pvalue) for values in padded])
    shown = [pair for pair, p in zip(pairs, adjusted, strict=True) if p <= 1 - level]
    ranks = {
        arm: [1 + sum(w == arm for _, w in shown), len(means) - sum(b == arm for b, _ in shown)]
        for arm in means
    }
    return {" over ".join(pair): p for pair, p in zip(pairs, adjusted, strict=True)}, ranks


def planning(differences: Sequence[float], arms: Sequence[Arm], level: float) -> dict[str, float]:
    """From made-up samples that have the mean and spread that more data would have."""
    mean, spread, tasks = fmean(differences), stdev(differences), len(differences)

    def bounds(centre: float, deviation: float, size: int) -> list[float]:
        return guarded([*(centre + deviation * stats.zscore(range(size), ddof=1))], -1, 1, level)

    def half_width(deviation: float, size: int) -> float:
        low, high = bounds(mean, deviation, size)
        return (high - low) / 2

    noise = sum(fmean(variance(task) / len(task) for task in arm) for arm in arms)
    clears_zero = optimize.brentq(lambda shift: bounds(shift, spread, tasks)[0], 0, 1, xtol=1e-13)
    return {
        "detectable": float(clears_zero + stats.norm.ppf(0.8) * spread / math.sqrt(tasks)),
        "half_width": half_width(spread, tasks),
        "half_width_twice_tasks": half_width(spread, 2 * tasks),
        "half_width_twice_episodes": half_width(math.sqrt(spread**2 - noise / 2), tasks),
        "episode_share": noise / spread**2,
    }
