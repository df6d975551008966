"""A corrected judge beside ppi_py: coverage, width, power and speed; and the test of the sample."""

import numpy as np
import polars as pl
from ppi_py import ppi_mean_ci
from threadpoolctl import threadpool_limits
from timing import best_in_turns, print_machine, print_ratio

from evalplatform.rates.analysis.labelled_samples import unrandom_labels
from evalplatform.rates.analysis.scales import MeasureScale
from evalplatform.rates.tables import RATE_TASK_LABELS
from evalplatform.stats.clusters import Clustering
from evalplatform.stats.estimators import for_new_units, for_these_units
from evalplatform.stats.student import Interval
from evalplatform.stats.units import Arm, Labels, Scale, Units

TASKS = 2000
STUDIES = 2000
DROP = 0.1
JUDGES = {  # the true success rate, and the shares of failures and of successes that it gets wrong
    "seldom errs": (0.7, 0.03, 0.03),
    "only flatters": (0.7, 0.1, 0.0),
    "errs often": (0.7, 0.3, 0.1),
    "rare failures": (0.95, 0.5, 0.01),
    "tosses a coin": (0.5, 0.5, 0.5),
}
rng = np.random.default_rng(0)


def judge(true, flatters, wrongs):
    draws = rng.random(true.shape)
    return np.where(true > 0, draws > wrongs, draws < flatters).astype(float)


def level(rate, *errors):
    true = (rng.random(TASKS) < rate).astype(float)
    return rate, [(judge(true, *errors), true)]


def contrast(rate, flatters, wrongs):
    """The judge flatters the worse arm half as much again."""
    ease = rng.random(TASKS)
    old = (ease < rate).astype(float)
    new = (np.where(rng.random(TASKS) < 0.7, ease, rng.random(TASKS)) < rate - DROP).astype(float)
    return -DROP, [(judge(new, 1.5 * flatters, wrongs), new), (judge(old, flatters, wrongs), old)]


def score(rate, flatters, wrongs):
    true = rng.beta(20 * rate, 20 * (1 - rate), TASKS)
    blunders = (rng.random(TASKS) < 0.02) * rng.normal(0, 0.2, TASKS)
    noise = rng.normal(wrongs / 10, flatters / 3, TASKS)
    return rate, [(np.clip(true + noise + blunders, 0, 1), true)]


def audited(arms, labels):
    places = np.arange(labels)
    return Units(Scale(), *(Arm(j, None, Labels(places, j[:labels], t[:labels])) for j, t in arms))


def by_ppi_py(arms, labels):
    judged, true = np.subtract(*arms) if len(arms) == 2 else arms[0]
    with np.errstate(all="ignore"):
        low, high = ppi_mean_ci(true[:labels], judged[:labels], judged[labels:], alpha=0.05)
    return Interval(*np.nan_to_num([low[0], high[0]], nan=true[:labels].mean()))


def simulate(draw, errors, labels):
    """For ours, its safe bound, ppi_py and the labels alone: coverage, width and power."""
    rows = []
    for _ in range(STUDIES):
        truth, arms = draw(*errors)
        ours = for_new_units(audited(arms, labels), 0.95)
        alone = for_new_units(Units(Scale(), *(Arm(true[:labels]) for _, true in arms)), 0.95)
        intervals = (ours.interval, ours.safe, by_ppi_py(arms, labels), alone.interval)
        rows.append([(not i.excludes(truth), i.high - i.low, i.high < 0) for i in intervals])
    return np.mean(rows, axis=0)


def coverage():
    for labels in (30, 100, 300):
        for draw in (level, contrast, score):
            found = np.array([simulate(draw, errors, labels) for errors in JUDGES.values()])
            ours, safe, peer, _ = found[:, :, 0].min(axis=0)
            widths = found[:, 0, 1, None] / found[:, 2:, 1]
            spans = [f"{column.min():.2f} to {column.max():.2f}" for column in widths.T]
            detail = f"safe {safe:.3f}, ppi_py {peer:.3f}; width over ppi_py's {spans[0]}, "
            detail += f"over the labels' {spans[1]}"
            if draw is contrast:
                detail += "; power {:.2f}, ppi_py {:.2f}, labels {:.2f}".format(
                    *found[0, [0, 2, 3], 2]
                )
            print_ratio(f"{labels} labels, {draw.__name__}: coverage", ours, detail, at_least=0.93)


def repeated_episodes(tasks, episodes, clusters, estimator):
    """Each task, or cluster, has its own rate and its own share of flattered failures."""
    covered = 0
    cluster = np.arange(tasks) % (clusters or tasks)
    for _ in range(STUDIES):
        rates, flattery = (rng.beta(a, b, tasks)[cluster, None] for a, b in ((4, 2), (1, 3)))
        true = (rng.random((tasks, episodes)) < rates).astype(float)
        judged = judge(true, flattery, 0.03)
        chosen = np.divmod(rng.choice(true.size, 100, replace=False), episodes)
        counted = Arm.of_counts(judged.sum(axis=1), np.full(tasks, episodes))
        arm = Arm(counted.values, counted.repeats, Labels(chosen[0], judged[chosen], true[chosen]))
        units = Units(Scale(), arm, clusters=Clustering.of(cluster) if clusters else None)
        truth = 4 / 6 if estimator is for_new_units else rates.mean()
        covered += not estimator(units, 0.95).interval.excludes(truth)
    name = f"100 labels in {tasks} tasks of {episodes}, {clusters} clusters, {estimator.__name__}"
    print_ratio(name, covered / STUDIES, "coverage", at_least=0.93)


def share_called_unrandom(odds_of_a_failure):
    called = 0
    for _ in range(STUDIES):
        judged = (rng.random(TASKS) < 0.3).astype(float)
        odds = np.where(judged > 0, odds_of_a_failure, 1.0)
        is_labelled = np.isin(np.arange(TASKS), rng.choice(TASKS, 100, False, odds / odds.sum()))
        columns = {"task": np.arange(TASKS).astype(str), "judged": judged}
        episodes = pl.DataFrame(columns).with_columns(
            group_name=pl.lit(""), arm=pl.lit(""), labelled=pl.when(pl.Series(is_labelled)).then(0)
        )
        called += any(unrandom_labels(episodes, RATE_TASK_LABELS.frame([]), "", MeasureScale()))
    return called / STUDIES


def speed(episodes):
    true = (rng.random(episodes) < 0.7).astype(float)
    arms = [(judge(true, 0.1, 0.05), true)]
    ours, peer = best_in_turns(
        lambda: for_new_units(audited(arms, episodes // 10), 0.95),
        lambda: by_ppi_py(arms, episodes // 10),
        repeats=50,
    )
    detail = f"{1000 * ours:.2f} ms against {1000 * peer:.2f} ms"
    print_ratio(f"{episodes:,} episodes: time over ppi_py's", ours / peer, detail, at_most=1)


print_machine()
with threadpool_limits(1):
    for size in (3500, 100_000, 1_000_000):
        speed(size)
    coverage()
    for design in ((10, 100, 0), (60, 10, 0), (600, 1, 15)):
        for each in (for_new_units, for_these_units):
            repeated_episodes(*design, each)
    for odds in (1, 2, 4):
        print(f"failures {odds} times as likely to be labelled: {share_called_unrandom(odds):.3f}")
