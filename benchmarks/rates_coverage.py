"""How often the headline's interval holds a known truth, and its width beside the paired t's.

Thousands of studies are computed at once by the classes behind `answers`. In every scenario one of
them also goes through `rates.answers` from its episodes, and must give the same bounds.
`--all` prints each scenario, and `--level L` asks for another level.
"""

import argparse
from itertools import product

import numpy as np
import polars as pl
import rates_populations as populations
from timing import print_ratio

from evalplatform import rates
from evalplatform.rates.analysis.scores import pass_estimate, pass_variance
from evalplatform.rates.analysis.spreads import EpisodeSpread, TaskSpread, difference
from evalplatform.stats.clusters import Clusters
from evalplatform.stats.means import t_interval
from evalplatform.stats.proportions import least_coverage

STUDIES = 4000
ARMS = ("new", "old")


def drawn_tasks(rng, population, tasks):
    """Each task's true mean, by arm, study and task."""
    return np.array(population)[:, rng.integers(populations.POPULATION, size=(STUDIES, tasks))]


def outcome_rows(failures, sizes):
    """The first study's episodes."""
    return [
        (task, name, float(episode >= failures[arm, 0, task]))
        for arm, name in enumerate(ARMS)
        for task, size in enumerate(sizes[arm, 0])
        for episode in range(size)
    ]


def intervals(values, variances, draws, clusters, level):
    """By scope, and by whether it is the contrast: the bounds, and where they are withheld."""
    for is_contrast, own, limits in (
        (True, values[0] - values[1], (-1, 1)),
        (False, values[0], (0, 1)),
    ):
        yield "new-tasks", is_contrast, TaskSpread.of(own, limits, clusters).bounds(level), False
    if (np.isnan(variances[:, 0]).mean(axis=-1) > 0.5).any():
        return
    draws = np.broadcast_to(draws, values.shape)
    arms = [
        EpisodeSpread.of(*own, (0, 1)).student()
        for own in zip(values, variances, draws, strict=True)
    ]
    copies = (np.nanmax(variances, axis=-1) == 0) & (np.ptp(values, axis=-1) > 0)
    yield "these-tasks", True, difference(*arms).bounds(level), copies.any(axis=0)
    yield "these-tasks", False, arms[0].bounds(level), copies[0]


def judged(scenario, values, variances, draws, means, truths, rows, level, labels=None, **options):
    """A row per interval. `means` are the drawn tasks' true values, and `truths` the arms'."""
    episodes = pl.DataFrame(rows, ["task", "arm", options.pop("column", "outcome")], orient="row")
    clusters = None
    if labels is not None:
        clusters, options["cluster"] = Clusters.of(labels), "repo"
        episodes = episodes.with_columns(repo=pl.Series(labels).gather(episodes["task"]))
    stated = rates.answers(episodes, baseline="old", level=level, **options).filter(subject="new")
    for scope, is_contrast, (low, high), withheld in intervals(
        values, variances, draws, clusters, level
    ):
        given = ~np.broadcast_to(withheld, low.shape)
        first = stated.filter(pl.col("versus").is_not_null() == is_contrast, scope=scope)
        if given[0]:
            assert np.allclose(first.select("low", "high").row(0), (low[0], high[0])), scenario
        else:
            assert first["low"][0] is None, scenario
        arms = truths if scope == "new-tasks" else means.mean(axis=-1)
        truth = arms[0] - arms[1] if is_contrast else arms[0]
        t_low, t_high = t_interval(values[0] - values[1] if is_contrast else values[0], level)
        misses = given & ((truth < low - 1e-12) | (truth > high + 1e-12))
        yield scenario | {
            "scope": scope,
            "contrast": is_contrast,
            "coverage": 1 - misses.mean(),
            "withheld": 1 - given.mean(),
            "width": (high - low).mean(),
            "t_coverage": ((t_low <= truth) & (truth <= t_high)).mean(),
            "t_width": (t_high - t_low).mean(),
        }


def rate_variances(values, sizes):
    return np.where(sizes > 1, values * (1 - values) / np.maximum(sizes - 1, 1), np.nan)


def failure_rates(rng, level):
    designs = product((4, 10, 16, 40, 100, 500), (1, 2, 10, 50, "1 to 50"))
    for (tasks, each), (name, population) in product(
        designs, populations.failure_rates(rng).items()
    ):
        if each == "1 to 50":
            sizes = np.rint(50 ** rng.random((2, 1, tasks))).astype(int)
        else:
            sizes = np.full((2, 1, tasks), each)
        means = drawn_tasks(rng, population, tasks)
        failures = rng.binomial(sizes, means)
        values, truths = failures / sizes, np.mean(population, axis=1)
        scenario = {"family": "failure rates", "tasks": tasks, "episodes": str(each), "truth": name}
        rows = outcome_rows(failures, sizes)
        yield from judged(
            scenario, values, rate_variances(values, sizes), sizes, means, truths, rows, level
        )


def partial_credit(rng, level):
    designs = product((4, 10, 40, 150), (1, 4), (0.1, 8))
    for (tasks, each, concentration), (name, population) in product(
        designs, populations.mean_scores(rng).items()
    ):
        means = drawn_tasks(rng, population, tasks)
        scores = populations.episode_scores(rng, means, each, concentration)
        values = scores.mean(axis=-1)
        variances = scores.var(axis=-1, ddof=1) / each if each > 1 else values * np.nan
        rows = [(task, ARMS[arm], score) for (arm, task, _), score in np.ndenumerate(scores[:, 0])]
        name += ", all or nothing" if concentration < 1 else ""
        scenario = {
            "family": "partial credit",
            "tasks": tasks,
            "episodes": str(each),
            "truth": name,
        }
        truths = np.mean(population, axis=1)
        yield from judged(
            scenario, values, variances, each, means, truths, rows, level, column="score"
        )


def passes(rng, level):
    designs = product((4, 16, 100), ((4, 2), (4, 4), (10, 4)), ("pass@k", "pass^k"))
    for (tasks, (each, k), reduce), (name, population) in product(
        designs, populations.failure_rates(rng).items()
    ):

        def chance(failure, reduce=reduce, k=k):
            return 1 - failure**k if reduce == "pass@k" else (1 - failure) ** k

        means, sizes = drawn_tasks(rng, population, tasks), np.full((2, 1, tasks), each)
        failures = rng.binomial(sizes, means)
        counts = each - np.arange(each + 1.0), np.full(each + 1, each)
        values, variances = (
            of(reduce, k, *counts)[failures] for of in (pass_estimate, pass_variance)
        )
        scenario = {"family": "pass@k and pass^k", "tasks": tasks, "episodes": str(each)}
        scenario["truth"] = f"{name}, {reduce[:-1]}{k}"
        truths, rows = chance(np.array(population)).mean(axis=1), outcome_rows(failures, sizes)
        yield from judged(
            scenario,
            values,
            variances,
            each / k,
            chance(means),
            truths,
            rows,
            level,
            reduce=reduce,
            k=k,
        )


def clustered(rng, level):
    shapes = {
        "SWE-bench's 12": populations.SWE_BENCH_VERIFIED,
        "5": [20] * 5,
        "12": [20] * 12,
        "60": [5] * 60,
    }
    for (shape, members), (name, population) in product(
        shapes.items(), populations.cluster_rates(rng).items()
    ):
        labels = np.repeat(np.arange(len(members)), members)
        means = drawn_tasks(rng, population, len(members))[..., labels]
        values, sizes = (rng.random(means.shape) < means) * 1.0, np.ones((2, 1, len(labels)), int)
        family = "SWE-bench's clusters" if shape.startswith("SWE") else "equal clusters"
        scenario = {"family": family, "tasks": len(labels), "episodes": "1"}
        scenario["truth"] = f"{name}, {shape} clusters"
        truths, rows = np.mean(population, axis=1), outcome_rows(values, sizes)
        yield from judged(
            scenario, values, values * np.nan, sizes, means, truths, rows, level, labels
        )


def summary(found):
    ratio = pl.col("width") / pl.col("t_width")
    return found.group_by("family", "scope", maintain_order=True).agg(
        intervals=pl.len(),
        least=pl.col("coverage").min(),
        t_least=pl.col("t_coverage").min(),
        width_over_t=ratio.filter("contrast").median(),
    )


def widths(found):
    """In points, of the contrast where tasks vary in how much they move."""
    own = found.filter("contrast", family="failure rates", truth="shifted", episodes="10")
    by_scope = own.pivot("scope", index=["tasks", "t_width"], values="width")
    return by_scope.with_columns(pl.exclude("tasks") * 100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--level", type=float, default=0.95)
    arguments = parser.parse_args()
    families = (failure_rates, partial_credit, passes, clustered)
    found = pl.DataFrame(
        row
        for seed, family in enumerate(families)
        for row in family(np.random.default_rng(seed), arguments.level)
    )
    with pl.Config(
        tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, fmt_str_lengths=60, float_precision=3
    ):
        print(
            found if arguments.all else found.sort("coverage").head(12),
            summary(found),
            widths(found),
        )
    detail = f"{found.height:,} intervals, {STUDIES:,} studies each"
    print_ratio(
        "least coverage, in percent",
        100 * found["coverage"].min(),
        detail,
        at_least=93 if arguments.level == 0.95 else round(100 * least_coverage(arguments.level), 2),
    )
