"""Experiments: contrasts against the same analysis in SciPy, and whole studies at two sizes.

python benchmarks/experiments.py
"""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from experiments_example import generate
from scipy import stats
from timing import best_seconds, print_machine, print_ratio, run_measured

from evalplatform import experiments

EXAMPLE = Path(__file__).parents[1] / "data/experiments-crash-recovery/study.toml"
DESIGN = {"unit": "task", "condition": "system", "repetition": "rep", "paired": True}
SYSTEMS, REPETITIONS = 13, 5


def leaderboard(tasks):
    """Synthetic verdicts of 13 systems on the same tasks."""
    rng = np.random.default_rng(1)
    system, task, rep = np.indices((SYSTEMS, tasks, REPETITIONS)).reshape(3, -1)
    solved = rng.normal(size=tasks)[task] + 0.02 * system + rng.normal(size=len(task)) > 0
    return pl.DataFrame({"system": system, "task": task, "rep": rep, "solved": solved})


def ours(runs):
    outcome = {"name": "solved", "type": "binary"}
    return experiments.contrasts(runs, design=DESIGN, outcome=outcome, a="*", b="0")["p"].sort()


def with_scipy(runs):
    """The t test, both bootstrap intervals and a sign-flip test, with 10,000 draws each."""
    means = runs.group_by("system", "task").agg(pl.col("solved").mean()).sort("system", "task")
    baseline, *others = means["solved"].to_numpy().reshape(SYSTEMS, -1)
    p_values = []
    for other in others:
        sample = (other - baseline,)
        drawn = stats.bootstrap(sample, np.mean, n_resamples=10_000, rng=1)
        stats.bootstrap(sample, np.mean, n_resamples=0, bootstrap_result=drawn, method="percentile")
        stats.permutation_test(
            sample, np.mean, permutation_type="samples", n_resamples=10_000, rng=1
        )
        p_values.append(stats.ttest_rel(other, baseline).pvalue)
    return sorted(p_values)


def whole_study(scenarios):
    """The crash-recovery example, with 200 scenarios repeated under new names."""
    with tempfile.TemporaryDirectory() as workspace:
        folder = Path(workspace, "data/study")
        folder.mkdir(parents=True)
        shutil.copy(EXAMPLE, folder)
        plan = folder / EXAMPLE.name
        plan.write_text(plan.read_text().replace("units = 20\n", f"units = {scenarios}\n"))
        sizes = []
        for name, rows in zip(("runs", "ratings"), generate(200), strict=True):
            copies = pl.concat(
                rows.with_columns(pl.col("scenario") + f"-{n}") for n in range(scenarios // 200)
            )
            copies.write_csv(folder / f"{name}.csv")
            sizes.append(f"{copies.height:,} {name}")
        command = [sys.executable, "-m", "evalplatform", "run", "--workspace", workspace]
        seconds, megabytes = run_measured(command)
    print(f"run, {scenarios:,} units ({', '.join(sizes)}): {seconds:.1f} s, {megabytes:,.0f} MB")
    return seconds


if __name__ == "__main__":
    print_machine()
    np.testing.assert_allclose(ours(leaderboard(80)), with_scipy(leaderboard(80)))
    for tasks in (80, 800):
        runs = leaderboard(tasks)
        own, peer = best_seconds(partial(ours, runs), 3), best_seconds(partial(with_scipy, runs), 1)
        name = f"SciPy's time over ours, 12 contrasts of {tasks} tasks"
        print_ratio(name, peer / own, f"{peer:.2f} s against {own:.2f} s", at_least=1)
    usual, tenfold = whole_study(2000), whole_study(20_000)
    print_ratio("ten times the units, time", tenfold / usual, "a whole run", at_most=10)
