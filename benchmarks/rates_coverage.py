"""How often the leading interval and the safe bound hold a known truth, beside the paired t.

In every scenario one study also goes through `rates.answers` from its episodes, and must give the
same bounds. `--all` prints each scenario, and `--level L` asks for another level.
"""

import argparse
import warnings
from itertools import product

import numpy as np
import polars as pl
import rates_populations as populations
import rates_simulated as simulated
from timing import print_ratio

from evalplatform import StudyWarning, rates
from evalplatform.rates.analysis.scores import pass_estimate, pass_variance
from evalplatform.stats.between_units import Guards
from evalplatform.stats.means import t_interval
from evalplatform.stats.proportions import least_coverage
from evalplatform.stats.units import Arm, Repeats

STUDIES = 4000
TIE = 1e-12
HAS_COLLAPSE = pl.col("truth").str.contains("broken|fixed|jump|drop")
"""Some tasks or clusters lie at an end of the range, and a sample may hold none of them."""


def drawn_tasks(rng, population, tasks):
    """Each task's true mean, by arm, study and task."""
    return np.array(population)[:, rng.integers(populations.POPULATION, size=(STUDIES, tasks))]


def covered(bounds, truth):
    low, high = bounds
    return ((low - TIE <= truth) & (truth <= high + TIE)).mean()


def judged(scenario, studies, means, truths, stated, level):
    """A row per interval. `means` are the drawn tasks' true values, and `truths` the arms'."""
    for is_contrast, scope in product((True, False), ("new-tasks", "these-tasks")):
        chosen = studies if is_contrast else studies.of_first_arm()
        leading = chosen.spread(scope).bounds(level)
        safe = chosen.spread(scope, Guards.ENDS).bounds(level)
        row = stated.filter(
            pl.col("versus").is_not_null() == is_contrast, scope=scope, subject="new"
        )
        expected = [bound[0] for bound in (*leading, *safe)]
        assert np.allclose(row["low", "high", "safe_low", "safe_high"].row(0), expected), scenario
        arms = truths if scope == "new-tasks" else means.mean(axis=-1)
        truth = arms[0] - arms[1] if is_contrast else arms[0]
        paired_t = t_interval(chosen.units.groups[0], level)
        yield scenario | {
            "scope": scope,
            "contrast": is_contrast,
            "leading": covered(leading, truth),
            "safe": covered(safe, truth),
            "t": covered(paired_t, truth),
            # A limit that the truth only just breaks, on the side where it passes more often.
            "false_passes": max((safe[1] < truth - TIE).mean(), (safe[0] > truth + TIE).mean()),
            "width": (leading[1] - leading[0]).mean(),
            "safe_width": (safe[1] - safe[0]).mean(),
            "t_width": (paired_t[1] - paired_t[0]).mean(),
        }


def scenario_of(family, tasks, episodes, truth):
    return {"family": family, "tasks": tasks, "episodes": str(episodes), "truth": truth}


def failure_rates(rng, level):
    designs = product((4, 10, 16, 20, 40, 100, 500), (1, 2, 10, 50, "1 to 50"))
    for (tasks, each), (name, population) in product(
        designs, populations.failure_rates(rng).items()
    ):
        if each == "1 to 50":
            sizes = np.rint(50 ** rng.random((2, 1, tasks))).astype(int)
        else:
            sizes = np.full((2, 1, tasks), each)
        means = drawn_tasks(rng, population, tasks)
        failures = rng.binomial(sizes, means)
        studies = simulated.Studies.of(list(map(Arm.of_counts, failures, sizes)))
        episodes = simulated.outcome_episodes(failures[:, 0], sizes[:, 0])
        stated = rates.answers(episodes, baseline="old", level=level)
        scenario = scenario_of("failure rates", tasks, each, name)
        yield from judged(scenario, studies, means, np.mean(population, axis=1), stated, level)


def partial_credit(rng, level):
    designs = product((4, 10, 20, 40, 150), (1, 4), (0.1, 8))
    for (tasks, each, concentration), (name, population) in product(
        designs, populations.mean_scores(rng).items()
    ):
        means = drawn_tasks(rng, population, tasks)
        scores = populations.episode_scores(rng, means, each, concentration)
        studies = simulated.Studies.of(list(map(simulated.arm_of_scores, scores)))
        stated = rates.answers(simulated.score_episodes(scores[:, 0]), baseline="old", level=level)
        name += ", all or nothing" if concentration < 1 else ""
        scenario = scenario_of("partial credit", tasks, each, name)
        yield from judged(scenario, studies, means, np.mean(population, axis=1), stated, level)


def arm_of_passes(failures, each, reduce, k):
    counts = each - np.arange(each + 1.0), np.full(each + 1, each)
    values = pass_estimate(reduce, k, *counts)[failures]
    variances = pass_variance(reduce, k, *counts)[failures]
    draws = np.full(failures.shape[-1], each / k)
    return Arm(values, Repeats(draws, variances, (failures == 0) * 1.0, (failures < each) * 1.0))


def passes(rng, level):
    designs = product((4, 16, 30, 100), ((4, 2), (4, 4), (10, 4)), ("pass@k", "pass^k"))
    for (tasks, (each, k), reduce), (name, population) in product(
        designs, populations.failure_rates(rng).items()
    ):

        def chance(failure, reduce=reduce, k=k):
            return 1 - failure**k if reduce == "pass@k" else (1 - failure) ** k

        means = drawn_tasks(rng, population, tasks)
        failures = rng.binomial(each, means)
        studies = simulated.Studies.of([arm_of_passes(arm, each, reduce, k) for arm in failures])
        episodes = simulated.outcome_episodes(failures[:, 0], np.full((2, tasks), each))
        stated = rates.answers(episodes, baseline="old", level=level, reduce=reduce, k=k)
        scenario = scenario_of("pass@k and pass^k", tasks, each, f"{name}, {reduce[:-1]}{k}")
        truths = chance(np.array(population)).mean(axis=1)
        yield from judged(scenario, studies, chance(means), truths, stated, level)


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
        failures = rng.binomial(1, means)
        sizes = np.ones((2, len(labels)), int)
        studies = simulated.Studies.of(list(map(Arm.of_counts, failures, sizes)), labels)
        episodes = simulated.with_clusters(
            simulated.outcome_episodes(failures[:, 0], sizes), labels
        )
        stated = rates.answers(episodes, baseline="old", level=level, cluster="repo")
        family = "SWE-bench's clusters" if shape.startswith("SWE") else "equal clusters"
        scenario = scenario_of(family, len(labels), 1, f"{name}, {shape} clusters")
        yield from judged(scenario, studies, means, np.mean(population, axis=1), stated, level)


def summary(intervals):
    leading = pl.col("leading")
    return intervals.group_by("family", "scope", maintain_order=True).agg(
        contrasts=leading.filter(~HAS_COLLAPSE, "contrast").min(),
        own_values=leading.filter(~HAS_COLLAPSE, ~pl.col("contrast")).min(),
        with_collapse=leading.filter(HAS_COLLAPSE).min(),
        safe=pl.col("safe").min(),
        t=pl.col("t").min(),
        false_passes=pl.col("false_passes").max(),
    )


def widths(intervals):
    """In points, of the contrast where tasks vary in how much they move."""
    shifted = intervals.filter("contrast", family="failure rates", truth="shifted", episodes="10")
    by_scope = shifted.pivot("scope", index=["tasks", "t_width"], values=["width", "safe_width"])
    return by_scope.with_columns(pl.exclude("tasks") * 100)


def report(intervals, level):
    least = 93 if level == 0.95 else round(100 * least_coverage(level), 2)
    detail = f"{intervals.height:,} intervals, {STUDIES:,} studies each"
    leading = 100 * intervals.filter(~HAS_COLLAPSE)["leading"].min()
    print_ratio("least coverage of the leading interval", leading, detail, at_least=least)
    safe = 100 * intervals["safe"].min()
    print_ratio("least coverage of the safe bound", safe, detail, at_least=least)
    false_passes = 100 * intervals["false_passes"].max()
    print_ratio(
        "passes of a broken limit", false_passes, detail, at_most=round(100 * (1 - level), 2)
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", StudyWarning)
    parser = argparse.ArgumentParser()
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--level", type=float, default=0.95)
    arguments = parser.parse_args()
    families = (failure_rates, partial_credit, passes, clustered)
    intervals = pl.DataFrame(
        row
        for seed, family in enumerate(families)
        for row in family(np.random.default_rng(seed), arguments.level)
    )
    columns = pl.exclude("^.*width$")
    worst = pl.concat(
        [
            intervals.filter(~HAS_COLLAPSE).sort("leading").head(12),
            intervals.sort("safe").head(5),
            intervals.sort("false_passes").tail(5),
        ]
    )
    with pl.Config(
        tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, fmt_str_lengths=60, float_precision=3
    ):
        print((intervals if arguments.all else worst).select(columns))
        print(summary(intervals), widths(intervals))
    report(intervals, arguments.level)
