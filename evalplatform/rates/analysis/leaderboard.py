"""All pairs of arms under Holm's method, and ranges of ranks that hold together.

The ranges are those of Mogstad, Romano, Shaikh and Wilhelm (2024): an arm ranks below every arm
that is shown to be better, and above every one that is shown to be worse.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from evalplatform.claims.answers import Answer, Assumption, Claim, decide
from evalplatform.rates.analysis.claims import COMPLETE, COVERS, Question, method_assumptions
from evalplatform.rates.analysis.samples import Sample
from evalplatform.rates.analysis.sheets import Rows, Sheet
from evalplatform.rates.analysis.spreads import ClusterSpread, Student, TaskSpread, difference
from evalplatform.rates.answer_tables import RATE_PAIRS, RATE_RANKS
from evalplatform.rates.settings import NEW_TASKS, Leaderboard
from evalplatform.reports.wording import count
from evalplatform.stats.means import Floats
from evalplatform.stats.multiplicity import adjust_p

LEAST_ARMS = 3


def is_wanted(sheet: Sheet, question: Question) -> bool:
    if question.leaderboard is None:
        return len(sheet.arms) >= LEAST_ARMS
    return question.leaderboard.enabled and len(sheet.arms) > 1


def _is_guarded(question: Question) -> bool:
    return (question.leaderboard or Leaderboard()).method == "guarded"


def _pair_squares(rows: Floats, first: Rows, second: Rows) -> Floats:
    """The sum of squares of each pair of rows' difference, from one product. `rows` is used up."""
    rows -= rows.mean(axis=0)  # what all arms share cancels, and would only cost digits
    products = rows @ rows.T
    squares = products[first, first] + products[second, second] - 2 * products[first, second]
    return np.asarray(np.maximum(squares, 0))


def _pair_spread(
    arms: Sequence[Sample], first: Rows, second: Rows, question: Question
) -> TaskSpread | Student:
    if question.scope != NEW_TASKS:
        limits = arms[0].sheet.scale.limits(contrast=False)
        own = [None if arm.obstacle(question.scope) else arm.rerun_spread() for arm in arms]
        parts = np.array([(s.centre, s.error, s.freedom) if s else (np.nan,) * 3 for s in own]).T
        return difference(
            *(Student(parts[0, i], parts[1, i], parts[2, i], limits) for i in (first, second))
        )
    values = np.array([arm.values for arm in arms])
    means, spread = values.mean(axis=1), None
    if (clusters := arms[0].clusters) is not None:
        error = np.sqrt(_pair_squares(clusters.influences(values), first, second))
        spread = ClusterSpread(error, clusters.degrees_of_freedom, len(clusters))
    values -= means[:, None]
    squares = _pair_squares(values, first, second)
    limits = arms[0].sheet.scale.limits(contrast=True)
    estimates = means[first] - means[second]
    return TaskSpread(estimates, squares, values.shape[1], limits, spread, _is_guarded(question))


def _pairs(arms: Sequence[Sample], question: Question) -> pl.DataFrame:
    """`arms` is in order of rank. Values are as in the sheet: failure rates, or scores."""
    first, second = np.triu_indices(len(arms), 1)
    low = high = p = np.full(len(first), np.nan)
    if question.scope != NEW_TASKS or not arms[0].obstacle(NEW_TASKS):
        spread = _pair_spread(arms, first, second, question)
        (low, high), p = spread.bounds(question.level), spread.p_value()
    names = pl.Series([arm.names[0] for arm in arms])
    estimates = np.array([arm.estimate for arm in arms])
    columns = {"estimate": estimates[first] - estimates[second], "low": low, "high": high, "p": p}
    pairs = pl.DataFrame({"arm": names.gather(first), "baseline": names.gather(second), **columns})
    pairs = pairs.fill_nan(None)
    adjusted = pl.Series(adjust_p(pairs["p"].to_list(), "holm"), dtype=pl.Float64)
    differs = (adjusted <= 1 - question.level).fill_null(False) & (pairs["estimate"] != 0)
    return pairs.with_columns(p_adjusted=adjusted, differs=differs)


def _own_answer(arm: Sample, question: Question, shared: Sequence[Assumption]) -> Answer:
    obstacle, low, high = arm.obstacle(question.scope), None, None
    if not obstacle:
        spread = arm.spread(question.scope)
        if isinstance(spread, TaskSpread):
            spread = replace(spread, guarded=_is_guarded(question))
        low, high = (None if np.isnan(b) else float(b) for b in spread.bounds(question.level))
    own = method_assumptions(arm, question, question.scope)
    return decide(
        Claim(
            subject=arm.names[0],
            quantity=arm.sheet.scale.quantity,
            estimate=arm.estimate,
            low=low,
            high=high,
            method=None,
            level=question.level,
            rests_on=() if obstacle else [*shared, *own],
            why_undefined=obstacle or "Its tasks don't vary, which gives no t interval.",
        )
    )


def _shared_assumptions(arms: Sequence[Sample], question: Question) -> list[Assumption]:
    sheet, common, found = arms[0].sheet, arms[0].shared, []
    ranked, in_common = [arm.arm for arm in arms], np.isin(np.arange(len(sheet.tasks)), common)
    lacking = int(
        (sheet.planned - sheet.resolved).sum(axis=0, where=in_common[:, None])[ranked].sum()
    )
    left_out = len(sheet.tasks) + sheet.unlisted_tasks - len(common)
    gaps = []
    if left_out:
        empty = np.isnan(sheet.value[:, ranked]).sum(axis=0)
        most = f" ({arms[empty.argmax()].names[0]} lacks {empty.max():,})" if empty.any() else ""
        gaps.append(f"{count(left_out, 'task')} that not every arm resolved{most}")
    if lacking:
        gaps.append(f"{count(lacking, 'episode')} without an outcome")
    if gaps:
        reason = (
            f"Left out: {', and '.join(gaps)}. The ranks hold if those are like the rest. To count "
            'them as failures, set errors and absent to "failure" under [missing].'
        )
        found.append(Assumption(COMPLETE, None, reason))
    if question.scope == NEW_TASKS and not _is_guarded(question):
        reason = "The t interval falls short of its level where a few tasks differ from the rest."
        found.append(Assumption(COVERS, None, reason))
    return found


def _as_shown(frame: pl.DataFrame, sheet: Sheet, whole: float) -> pl.DataFrame:
    """Failure rates as success rates, which is what a leaderboard's readers expect."""
    if sheet.scale.is_score:
        return frame.with_columns(quantity=pl.lit("score"))
    return frame.with_columns(
        estimate=(whole - pl.col("estimate")).round(14),
        low=whole - pl.col("high"),
        high=whole - pl.col("low"),
        quantity=pl.lit("success_rate"),
    )


def ranked_arms(sheet: Sheet) -> list[Sample]:
    """The arms that resolved any task, best first, on the tasks that all of them resolved."""
    known = ~np.isnan(sheet.value)
    ranked = np.flatnonzero(known.any(axis=0))
    common = np.flatnonzero(known[:, ranked].all(axis=1))
    arms = [Sample(sheet, arm, within=common) for arm in ranked.tolist()] if len(common) else []
    sign = -1 if sheet.scale.higher_is_better else 1
    return sorted(arms, key=lambda arm: sign * (arm.estimate or 0))


def leaderboard(sheet: Sheet, question: Question) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The sheet's rows of `rate_ranks` and `rate_pairs`."""
    arms, rows, pairs = ranked_arms(sheet), [], RATE_PAIRS.frame([])
    if arms:
        pairs, shared = _pairs(arms, question), _shared_assumptions(arms, question)
        answers = [_own_answer(arm, question, shared) for arm in arms]
        barred = [each.subject for each in answers if each.standing == "contradicted"]
        usable = ~(pl.col("arm").is_in(barred) | pl.col("baseline").is_in(barred))
        pairs = pairs.with_columns(pl.col("differs") & usable)
        beats, beaten = (
            dict(pairs.filter("differs")[side].value_counts().rows())
            for side in ("arm", "baseline")
        )
        estimates = [each.estimate for each in answers]
        rows = [
            {
                name: getattr(each, name)
                for name in ("estimate", "low", "high", "standing", "reason")
            }
            | {
                "arm": each.subject,
                "rank": 1 + estimates.index(each.estimate),
                "rank_low": 1 + beaten.get(each.subject, 0),
                "rank_high": len(arms) - beats.get(each.subject, 0),
            }
            for each in answers
        ]
    why = "It has no resolved task." if arms else "No task is resolved in every arm."
    unranked = sorted(set(sheet.arms) - {arm.names[0] for arm in arms})
    rows += [{"arm": arm, "standing": "undefined", "reason": why} for arm in unranked]
    common = sheet.key | {"scope": question.scope, "tasks": len(arms[0].shared) if arms else 0}
    ranks, pairs = (
        _as_shown(frame, sheet, whole)
        .with_columns(pl.lit(value).alias(name) for name, value in common.items())
        .select(*table.polars_schema)
        .cast(table.polars_schema)
        for table, frame, whole in ((RATE_RANKS, RATE_RANKS.frame(rows), 1), (RATE_PAIRS, pairs, 0))
    )
    return ranks, pairs
