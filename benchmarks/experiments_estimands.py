"""Each estimand against the same analysis in SciPy; early censoring against the first release.

python benchmarks/experiments_estimands.py
"""

import json
import subprocess
import sys
import time
from functools import partial

import numpy as np
import polars as pl

from evalplatform import experiments

DRAWS = {"n_resamples": 10_000, "rng": 1, "batch": 100}
PLAIN = {"name": "y", "type": "continuous", "better": "higher"}
CENSORED = PLAIN | {"type": "time", "horizon": 100, "event": "done", "non_event": "censored"}


def synthetic(units, paired):
    a, b = np.random.default_rng(1).lognormal([[0.05], [0]], size=(2, units))
    task = np.arange(2 * units) % (units if paired else 2 * units)
    return pl.DataFrame({"system": ["a"] * units + ["b"] * units, "task": task, "y": [*a, *b]})


def ours(runs, paired, estimand):
    design = {"unit": "task", "condition": "system", "paired": paired}
    return experiments.contrasts(runs, design=design, outcome=PLAIN, a="a", estimand=estimand)


def with_scipy(runs, paired, estimand):
    """The estimate, its test and interval, and a randomisation test, as the product gives them."""
    from scipy import stats

    a, b = runs["y"].to_numpy().reshape(2, -1)
    kind = "samples" if paired else "independent"

    def randomise(first, second, centre=np.mean):
        def gap(x, y, axis):
            return centre(x, axis=axis) - centre(y, axis=axis)

        stats.permutation_test((first, second), gap, permutation_type=kind, **DRAWS)
        return gap

    if estimand == "ratio":
        a, b = np.log(a), np.log(b)
        test = stats.ttest_rel(a, b) if paired else stats.ttest_ind(a, b, equal_var=False)
        stats.bootstrap((a, b), randomise(a, b), paired=paired, **DRAWS)
        return test.pvalue
    if estimand == "trimmed":
        randomise(a, b, partial(stats.trim_mean, proportiontocut=0.25))
        return None if paired else stats.ttest_ind(a, b, equal_var=False, trim=0.25).pvalue
    if paired:
        scores = np.sign(a - b) * (stats.rankdata(abs(a - b)) if estimand == "shift" else 1)
        stats.permutation_test((scores,), np.sum, permutation_type="samples", **DRAWS)
    else:
        randomise(*stats.rankdata([*a, *b]).reshape(2, -1))
    if estimand == "superiority":
        test = stats.binomtest((a > b).sum(), len(a)) if paired else stats.brunnermunzel(a, b)
        return test.pvalue
    pairs = np.add.outer(a - b, a - b)[np.triu_indices(len(a))] if paired else a[:, None] - b
    np.quantile(pairs, [0.48, 0.5, 0.52])
    return (stats.wilcoxon(a, b, correction=True) if paired else stats.mannwhitneyu(a, b)).pvalue


def censored():
    """2,000 units of 5 runs, of which about a tenth are cut short before the horizon."""
    rng = np.random.default_rng(1)
    system, task, rep = np.indices((2, 2000, 5)).reshape(3, -1)
    needed, followed = rng.exponential(40, len(task)), rng.exponential(300, len(task)).clip(0, 100)
    columns = {"y": np.minimum(needed, followed), "done": needed <= followed}
    runs = pl.DataFrame({"system": system, "task": task, "rep": rep} | columns)
    design = {"unit": "task", "condition": "system", "repetition": "rep", "paired": True}
    work = partial(experiments.contrasts, design=design, outcome=CENSORED, a="1", method="bca")
    work(runs.filter(pl.col("task") < 20))
    start = time.process_time()
    numbers = work(runs).select("estimate", "low", "high", "p", "p_randomisation").row(0)
    print(json.dumps([time.process_time() - start, *numbers]))


def main():
    from release import released
    from timing import best_in_turns, print_machine, print_ratio, run_measured

    print_machine()
    for estimand in ("ratio", "shift", "superiority", "trimmed"):
        for units, paired in ((60, True), (60, False), (2000, True), (2000, False)):
            arguments = synthetic(units, paired), paired, estimand
            if units > 100 and (p := with_scipy(*arguments)):
                np.testing.assert_allclose(ours(*arguments)["p"].item(), p, rtol=1e-6)
            works = (partial(work, *arguments) for work in (ours, with_scipy))
            own, peer = best_in_turns(*works, repeats=3)
            name = f"SciPy's time over ours, {estimand}, {units:,} {'' if paired else 'un'}paired"
            print_ratio(name, peer / own, f"{peer:.3f} s against {own:.3f} s", at_least=1)
    seconds, megabytes = run_measured([sys.executable, __file__, "shift"])
    print_ratio("shift of 100,000 paired units, MB", megabytes, f"{seconds:.1f} s", at_most=500)
    with released() as (_, environment):
        own, peer = (
            json.loads(subprocess.check_output([sys.executable, __file__, "censored"], env=env))
            for env in (None, environment)
        )
    np.testing.assert_allclose(own[1:], peer[1:], rtol=1e-9)
    detail = f"{peer[0]:.1f} against {own[0]:.2f} CPU s, with the same numbers"
    print_ratio(
        "early censoring, the release's time over ours", peer[0] / own[0], detail, at_least=20
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["shift"]:
        ours(synthetic(100_000, True), True, "shift")
    else:
        censored() if sys.argv[1:] else main()
