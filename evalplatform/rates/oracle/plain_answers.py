"""The answers' statistics in plain loops and SciPy's tests. It imports nothing of production."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from statistics import fmean, pstdev, stdev, variance

import numpy as np
from scipy import optimize, stats

Arm = Sequence[Sequence[float]]
"""Each task's episodes."""
Bounds = list[float]
Reducer = Callable[[Sequence[float]], float]


def _padded(values: Sequence[float], guards: Sequence[float], least: float, level: float) -> Bounds:
    bounds = stats.ttest_1samp([*values, *guards], 0).confidence_interval(level)
    return [max(float(bounds.low), least), min(float(bounds.high), 1.0)]


def _with_tails(seen: Sequence[float], mean: float, deviation: float) -> list[float]:
    low = 0 if 1 - mean < 1.25 * deviation else seen[0]
    high = 1 if mean < 1.25 * deviation else seen[1]
    return [low, high]


def _seen(values: Sequence[float], least: float) -> list[float]:
    """The guards of the leading interval. Differences are those with a `least` of -1."""
    if len(values) < 20:
        return [least, 1]
    if least < 0:
        largest = max(map(abs, values))
        return [-largest, largest]
    return _with_tails([min(values), max(values)], fmean(values), pstdev(values))


def guarded(values: Sequence[float], least: float, level: float) -> Bounds:
    """The leading interval and then the safe bound, of values from `least` to 1."""
    leading = _padded(values, _seen(values, least), least, level)
    return [*leading, *_padded(values, [least, 1], least, level)]


def over_sets_of(k: int, passes: Callable[[Sequence[float]], bool]) -> Reducer:
    """pass@k with `any`, and pass^k with `all`."""
    return lambda episodes: fmean(passes(chosen) for chosen in combinations(episodes, k))


def _jackknife_variance(episodes: Sequence[float], reduce: Reducer) -> float:
    size = len(episodes)
    left_out = [reduce([*episodes[:n], *episodes[n + 1 :]]) for n in range(size)]
    return (size - 1) ** 2 / size * variance(left_out)


def _seen_in_episodes(arm: Arm, mean: float) -> list[float]:
    widest = max(max(task) - min(task) for task in arm)
    return [max(min(map(min, arm)), mean - widest), min(max(map(max, arm)), mean + widest)]


def _over_reruns(
    arms: Sequence[Arm], reduce: Reducer, k: int, level: float, *, is_safe: bool
) -> Bounds:
    centre = 0.0
    variances = []
    freedoms = []
    for sign, arm in zip((1, -1), arms, strict=False):
        each = len(arm[0]) / k
        mean = fmean(map(reduce, arm))
        draws = len(arm) * each
        guards = [0, 1] if is_safe else _seen_in_episodes(arm, mean)
        within = each**2 * sum(_jackknife_variance(task, reduce) for task in arm)
        if len(arms) == 1:
            guards = _with_tails(guards, mean, math.sqrt(within / draws))
        centre += sign * (draws * mean + sum(guards)) / (draws + 2)
        variances.append((within + sum((guard - mean) ** 2 for guard in guards)) / (draws + 2) ** 2)
        freedoms.append(len(arm) * max(each - 1, 1))
    total = sum(variances)
    freedom = total**2 / sum(v**2 / f for v, f in zip(variances, freedoms, strict=True))
    low, high = stats.t.interval(level, freedom, centre, math.sqrt(total))
    return [max(float(low), 1.0 - len(arms)), min(float(high), 1.0)]


def these_tasks(arms: Sequence[Arm], reduce: Reducer, k: int, level: float) -> Bounds:
    """Of an arm, or an arm minus a baseline. Values lie in [0, 1], in many tasks of one size."""
    leading = _over_reruns(arms, reduce, k, level, is_safe=False)
    return [*leading, *_over_reruns(arms, reduce, k, level, is_safe=True)]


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
    low, high, safe_low, safe_high = guarded(differences, -1, level)
    return [
        max(min(mean - seen, low), -1.0),
        min(max(mean + seen, high), 1.0),
        max(min(mean - math.hypot(seen, unseen * (1 + mean)), safe_low), -1.0),
        min(max(mean + math.hypot(seen, unseen * (1 - mean)), safe_high), 1.0),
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
    differences = ([*np.subtract(means[better], means[worse])] for better, worse in pairs)
    padded = ([*values, *_seen(values, -1)] for values in differences)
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
        made_up = [*(centre + deviation * stats.zscore(range(size), ddof=1))]
        return _padded(made_up, _seen(differences, -1), -1, level)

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
