"""A rates study's warnings."""

from collections.abc import Sequence

import polars as pl

from evalplatform.claims.answers import Assumption
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.rates.analysis.claims import COVERS, ComparisonKey
from evalplatform.rates.analysis.conclusions import Stated
from evalplatform.rates.analysis.findings import gather_findings
from evalplatform.rates.analysis.methods import COMPUTED
from evalplatform.rates.settings import TASK_WEIGHTED, TASK_WEIGHTED_COMPLETE
from evalplatform.reports.wording import count, percent
from evalplatform.stats.proportions import least_coverage

EPISODES_RESOLVED = AssetCheck("episodes_resolved", "Every episode has an outcome.")
TASKS_MATCHED = AssetCheck("tasks_matched", "Every task has a resolved episode in every arm.")
INTERVALS_COMPUTED = AssetCheck(
    "intervals_computed", "No percentile interval is null or degenerate."
)
PERCENTILE_COVERS = AssetCheck(
    "percentile_covers", "The percentile interval held the truth often enough in simulation."
)
LOG_SCORES_AGREE = AssetCheck(
    "log_scores_agree", "The study gives the scores that its logs report."
)
ANSWER_COVERS = AssetCheck(COVERS, "No simulation speaks against an answer's interval.")


def count_checks(arms: pl.DataFrame, scores: pl.DataFrame) -> list[Check]:
    unresolved, total, empty = (int(arms[n].sum()) for n in ("unresolved", "total", "empty_tasks"))
    unresolved += int((scores["planned"] - scores["resolved"]).sum())
    total += int(scores["planned"].sum())
    empty += scores["score"].null_count()
    return [
        EPISODES_RESOLVED.result(
            not unresolved, f"{unresolved:,} of {total:,} outcomes are unresolved."
        ),
        TASKS_MATCHED.result(
            not empty,
            f"In {count(empty, 'case')}, a task has no value in an arm."
            if empty
            else "Every task has a resolved episode in every arm.",
        ),
    ]


def reconciliation_checks(reconciliation: pl.DataFrame) -> list[Check]:
    """None if no log carries a score."""
    if not (compared := reconciliation["agrees"].count()):
        return []
    differing = disagreements(reconciliation)
    message = f"{reconciliation['agrees'].sum():,} of the logs' {count(compared, 'figure')} agree."
    if differing.height:
        message += " {source_file}: {reason}".format(**differing.row(0, named=True))
    return [LOG_SCORES_AGREE.result(differing.is_empty(), message)]


def disagreements(reconciliation: pl.DataFrame) -> pl.DataFrame:
    """For each log and measure, the first figure that differs."""
    differing = reconciliation.filter(~pl.col("agrees"))
    return differing.unique(["source_file", "measure"], keep="first", maintain_order=True)


def interval_checks(intervals: pl.DataFrame) -> list[Check]:
    statuses = intervals.filter(method="percentile")["status"]
    others = statuses.filter(statuses != COMPUTED).value_counts().sort("status").rows()
    found = "; ".join(f"{amount:,} {status}" for status, amount in others) or "all were computed"
    message = f"Of {count(len(statuses), 'percentile interval')}: {found}."
    return [INTERVALS_COMPUTED.result(not others, message)] if len(statuses) else []


def coverage_checks(intervals: pl.DataFrame, coverage: pl.DataFrame, level: float) -> list[Check]:
    findings = gather_findings(intervals, coverage).values()
    shares = [f.lead["worst_coverage"] for f in findings if f.lead["worst_coverage"] is not None]
    least = least_coverage(level)
    message = "No interval's coverage was simulated."
    if shares:
        message = (
            f"{sum(share >= least for share in shares)} of {len(shares)} percentile intervals "
            f"covered at least {percent(least, 0)} in both scenarios; the least was "
            f"{percent(min(shares))}."
        )
    passed = bool(shares) and min(shares) >= least
    return [PERCENTILE_COVERS.result(passed, message)] if findings else []


def simulated_assumptions(coverage: pl.DataFrame, level: float) -> dict[ComparisonKey, Assumption]:
    """What the study's own coverage study says of each guarded interval."""
    key = ["group_name", "measure", "arm", "baseline"]
    guarded = coverage.filter(
        pl.col("estimand").is_in([TASK_WEIGHTED, TASK_WEIGHTED_COMPLETE]), method="guarded"
    )
    found = {}
    for row in guarded.sort("coverage", descending=True).iter_rows(named=True):
        # Only a shortfall beyond the simulation's own noise speaks against the method.
        holds = row["wilson_high"] >= least_coverage(level)
        reason = f"Its method covered {percent(row['coverage'])} in simulations of this design."
        if not holds:
            reason += " That is too little: run more tasks."
        found[tuple(row[name] for name in key)] = Assumption(COVERS, holds, reason)
    return found


def answer_checks(stated: Sequence[Stated]) -> list[Check]:
    against = [a.reason for each in stated for a in each.answers.values() if a.failed_checks]
    message = against[0] if against else "No simulation speaks against an answer's interval."
    return [ANSWER_COVERS.result(not against, message)]
