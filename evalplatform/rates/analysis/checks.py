"""A rates study's warnings."""

from collections.abc import Sequence

import polars as pl

from evalplatform.advice import Setting
from evalplatform.claims.answers import Assumption
from evalplatform.claims.scopes import NEW_TASKS
from evalplatform.errors import quote
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.rates.analysis.claims import (
    COMPLETE,
    COVERS,
    RANDOM_LABELS,
    RANDOM_ORDER,
    ComparisonKey,
    Question,
)
from evalplatform.rates.analysis.conclusions import Conclusions
from evalplatform.rates.analysis.methods import COMPUTED
from evalplatform.rates.analysis.random_samples import NotRandom
from evalplatform.rates.settings import TASK_WEIGHTED, TASK_WEIGHTED_COMPLETE
from evalplatform.rates.tables import STATISTIC_KEY
from evalplatform.reports.wording import count, percent
from evalplatform.stats.proportions import least_coverage

# What these two find is told by RUNS_COMPLETE, with the worst case.
EPISODES_RESOLVED = AssetCheck(
    "episodes_resolved", "Every episode has an outcome.", could_change_verdict=False
)
TASKS_MATCHED = AssetCheck(
    "tasks_matched", "Every task has a resolved episode in every arm.", could_change_verdict=False
)
INTERVALS_COMPUTED = AssetCheck(
    "intervals_computed",
    "No percentile interval is null or degenerate.",
    could_change_verdict=False,
)
PERCENTILE_COVERS = AssetCheck(
    "percentile_covers",
    "The percentile interval held the truth often enough in simulation.",
    could_change_verdict=False,
)
LOG_SCORES_AGREE = AssetCheck(
    "log_scores_agree", "The study gives the scores that its logs report."
)
ANSWER_COVERS = AssetCheck(COVERS, "No simulation speaks against an answer's interval.")
RUNS_COMPLETE = AssetCheck(COMPLETE, "No answer leaves out a planned episode.")
LABELS_RANDOM = AssetCheck(
    RANDOM_LABELS, "The labelled episodes look like the rest.", is_in_headline=True
)
ORDER_RANDOM = AssetCheck(
    RANDOM_ORDER, "Nothing shows that the tasks ran in a chosen order.", is_in_headline=True
)
TASKS_INDEPENDENT = AssetCheck(
    "tasks_independent", "No column suggests clusters that the study doesn't declare."
)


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
    disagreement = disagreement_sentence(reconciliation)
    message = disagreement or f"The logs' {count(compared, 'figure')} and the study's agree."
    return [LOG_SCORES_AGREE.result(not disagreement, message)]


def disagreement_sentence(reconciliation: pl.DataFrame) -> str | None:
    """On the first figure of a log that the study doesn't give."""
    differing = reconciliation.filter(~pl.col("agrees"))
    if differing.is_empty():
        return None
    text = f"{differing['source_file'][0]}: {differing['reason'][0]}"
    if others := differing["source_file"].n_unique() - 1:
        text += f" {count(others, 'more log differs', 'more logs differ')} from the study too."
    return text


def interval_checks(intervals: pl.DataFrame) -> list[Check]:
    statuses = intervals.filter(method="percentile")["status"]
    lacking = int((statuses != COMPUTED).sum())
    intervals_in_all = count(len(statuses), "bootstrap interval")
    message = f"Of {intervals_in_all}, all were computed."
    if lacking:
        message = (
            f"Of {intervals_in_all}, {lacking:,} could not be computed, or had no width. The "
            "answer doesn't rest on them."
        )
    return [INTERVALS_COMPUTED.result(not lacking, message)] if len(statuses) else []


def coverage_checks(coverage: pl.DataFrame, level: float) -> list[Check]:
    by_interval = coverage.filter(method="percentile").group_by(STATISTIC_KEY)
    shares = by_interval.agg(pl.col("coverage").min())["coverage"].to_list()
    if not shares:
        return []
    least = least_coverage(level)
    message = (
        f"{sum(share >= least for share in shares)} of {len(shares)} percentile intervals covered "
        f"at least {percent(least, 0)} in both scenarios; the least was {percent(min(shares))}."
    )
    return [PERCENTILE_COVERS.result(min(shares) >= least, message)]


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


def answer_checks(concluded: Conclusions) -> list[Check]:
    answers = (answer for each in concluded.answered for answer in each.answers.values())
    against = [answer.reason for answer in answers if COVERS in (answer.failed_checks or "")]
    missing = [each.sentence for each in concluded.left_out]
    return [
        ANSWER_COVERS.result(not against, next(iter(against), ANSWER_COVERS.description)),
        RUNS_COMPLETE.result(not missing, next(iter(missing), RUNS_COMPLETE.description)),
    ]


def randomness_check(family: AssetCheck, doubts: Sequence[NotRandom]) -> Check:
    return family.result(not doubts, doubts[0].sentence if doubts else family.description)


def cluster_checks(likely: tuple[str, int] | None, question: Question) -> list[Check]:
    """`likely` is a column that seems to name clusters, and how many those are."""
    is_declared = question.population.task_independence == "declared-independent"
    if likely is None or is_declared or question.scope != NEW_TASKS:
        return []
    column, clusters = likely
    setting = question.spelling.mention(Setting("columns.cluster", column))
    message = (
        f"The tasks come from {clusters:,} values of {quote(column)}. If tasks that share one are "
        f"alike, the interval on similar tasks is too narrow: add {setting}."
    )
    return [TASKS_INDEPENDENT.result(False, message)]
