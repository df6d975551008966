"""Gaze flags against GazeAudit on 100,000 rows, and against a bare read of 5 million."""

import tempfile
import uuid
from pathlib import Path

import gazeaudit
import numpy as np
import pandas as pd
import polars as pl
from timing import best_in_turns, best_seconds, print_machine, print_ratio

from evalplatform import gaze
from evalplatform.engine.attempt import open_attempt
from evalplatform.engine.compute import Compute, available_cores
from evalplatform.workspace import Workspace

ROWS_PER_TRIAL, TRIALS_PER_PARTICIPANT = 1000, 50
POLICY = {
    "max_coordinate_issue_fraction": 0.06,
    "max_timestamp_issue_fraction": 0.01,
    "max_identifier_issue_fraction": 0.0,
    "max_duplicate_timestamp_fraction": 0.01,
    "max_flagged_trial_fraction": 0.15,
    "min_rows_per_trial": 100,
    "min_trials_per_participant": 10,
    "require_monotonic_time": True,
}


def synthetic_samples(rows):
    """500 Hz in milliseconds, 5% lost, with now and then a time that repeats or steps back."""
    rng, index = np.random.default_rng(1), np.arange(rows)
    seen = pl.Series(rng.random(rows) > 0.05)
    steps = rng.choice([2, 0, -2], rows, p=[0.998995, 0.001, 0.000005])
    return pl.select(
        participant="P" + pl.Series(index // (ROWS_PER_TRIAL * TRIALS_PER_PARTICIPANT)).cast(str),
        trial=pl.Series(index // ROWS_PER_TRIAL % TRIALS_PER_PARTICIPANT).cast(str),
        timestamp=pl.Series(1_000_000 + steps.cumsum()),
        x=pl.when(seen).then(pl.Series(rng.normal(960, 200, rows).round(1))),
        y=pl.when(seen).then(pl.Series(rng.normal(540, 120, rows).round(1))),
    )


def write_study(root):
    folder = root / "data" / "study"
    folder.mkdir(parents=True)
    rules = "".join(f"{name} = {str(limit).lower()}\n" for name, limit in POLICY.items())
    (folder / "study.toml").write_text(f'kind = "gaze"\ntime_unit = "ms"\n[policies.main]\n{rules}')
    return folder


def against_gazeaudit():
    samples = synthetic_samples(100_000)
    study = gazeaudit.GazeStudy(pd.DataFrame({c.name: c.to_numpy() for c in samples}))
    limits = gazeaudit.ReadinessThresholds(**POLICY)
    # Once only: it takes tens of seconds.
    reports = []
    peer = best_seconds(
        lambda: reports.append(gazeaudit.evaluate_analysis_readiness(study, limits)), 1
    )
    theirs = reports[0].trial_summary["failed_rules"].tolist()
    assert theirs == gaze.readiness(samples, **POLICY).trials["failed_rules"].to_list()
    ours = best_seconds(lambda: gaze.readiness(samples, **POLICY), 30)
    detail = f"GazeAudit {peer:.2f} s, evalplatform {1000 * ours:.1f} ms"
    print_ratio("100,000 rows, times as fast as GazeAudit", peer / ours, detail, at_least=100)


def through_the_warehouse(root):
    """The steps up to the flags, which also hash the file and store and reread every sample."""
    compute = Compute(available_cores(), None, lambda _: None)
    with open_attempt(Workspace.at(root), "study", str(uuid.uuid4()), None, compute) as attempt:
        for step in attempt.stager.study.plan.kind.steps[:3]:
            attempt.run_step(step, reuse=False)


def against_a_bare_read():
    with tempfile.TemporaryDirectory() as scratch:
        path = write_study(Path(scratch)) / "samples.csv"
        synthetic_samples(5_000_000).write_csv(path)
        bare, ours, stored = best_in_turns(
            lambda: pl.read_csv(path),
            lambda: gaze.readiness(gaze.read_samples(path), **POLICY),
            lambda: through_the_warehouse(Path(scratch)),
            repeats=10,
        )
    detail = f"polars.read_csv {bare:.2f} s, evalplatform {ours:.2f} s"
    print_ratio("5 million rows, CSV to flags over a bare read", ours / bare, detail, at_most=2.5)
    print(
        f"The same with every sample stored in the warehouse: {stored / bare:.2f}; {stored:.2f} s"
    )


if __name__ == "__main__":
    print_machine()
    against_gazeaudit()
    against_a_bare_read()
