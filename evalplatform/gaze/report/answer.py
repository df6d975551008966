"""The verdict, and what undermines it. That comes first where the verdict is "Ready"."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from evalplatform.errors import quote
from evalplatform.gaze import checks
from evalplatform.gaze.analysis.balance import FACTORS
from evalplatform.gaze.analysis.flags import READY
from evalplatform.gaze.analysis.pooling import pooled_loss
from evalplatform.gaze.report.screening import Screening
from evalplatform.pipeline.steps import Check
from evalplatform.reports.wording import count, level_percent, listing, percent, points

_MOST_IN_HEADLINE = 3
_IN_THE_ANSWER = (
    checks.READ_AS_MEANT,
    checks.LOSS_DECLARED,
    checks.LOSS_VISIBLE,
    checks.DESIGN_FOUND,
    checks.RULES_ATTAINABLE,
)


def size(both: dict[str, Any], state: str) -> str:
    return (
        f"{count(both[f'{state}_rows'], 'sample')} in "
        f"{count(both[f'{state}_trial_units'], 'trial')} of "
        f"{count(both[f'{state}_participant_units'], 'participant')}"
    )


def lost_share(trials: pl.DataFrame) -> str:
    gone, due = trials.select(**pooled_loss()).row(0)
    return percent(gone / due if due else None)


def unknown_causes(units: pl.DataFrame) -> str:
    """`no onset (3) and no validation (1)`"""
    causes = units["unknown_because"].drop_nulls().str.split("|").explode().drop_nulls()
    counted = causes.value_counts().sort("count", causes.name, descending=[True, False])
    if counted.height == 1:
        return str(causes[0])
    return listing([f"{cause} ({amount:,})" for cause, amount in counted.iter_rows()])


def _verdict(screening: Screening) -> str:
    both, policy = screening.both, f"policy {quote(screening.name)}"
    if not screening.limits:
        return f"Unassessed under the {policy}, which has no rule."
    if both["status"] == READY:
        return f"Ready under the {policy}: it excludes none of the {size(both, 'baseline')}."
    sentence = (
        f"The {policy} excludes {both['excluded_participant_units']:,} of "
        f"{count(both['baseline_participant_units'], 'participant')} and "
        f"{both['excluded_trial_units']:,} of {count(both['baseline_trial_units'], 'trial')}, "
        f"which leaves {percent(both['retained_row_fraction'])} of the samples."
    )
    for noun, units in (
        ("trial", screening.trials.filter(pl.col("samples").ne_missing(0))),
        ("participant", screening.participants.filter(pl.col("n_rows") > 0)),
    ):
        if unknown := units["unknown_because"].count():
            sentence += (
                f" For {count(unknown, noun)}, a measure is unknown: {unknown_causes(units)}."
            )
    return sentence


def balance_sentence(balance: pl.DataFrame, factor: str, level: float) -> str | None:
    """For the condition or group that stands out most. None unless there are two."""
    rows = balance.drop_nulls(factor)
    if rows.height < 2 or not rows["excluded"].sum():
        return None
    shown = checks.differing(rows)
    bounded = (shown if shown.height else rows).drop_nulls("low")
    if bounded.is_empty():
        return (
            f"There are too few participants to tell whether exclusion differs between {factor}s."
        )
    size = pl.col("difference").abs() if rows.height > 2 else pl.col("difference")
    row = bounded.sort(size, descending=True, maintain_order=True).row(0, named=True)
    others = rows.filter(pl.col(factor) != row[factor])
    verb = "differs" if shown.height else "is not shown to differ"
    return (
        f"Exclusion {verb} between {factor}s: {row['excluded']:,} of "
        f"{count(row['trials'], 'trial')} in {quote(row[factor])}, and "
        f"{others['excluded'].sum():,} of {others['trials'].sum():,} in "
        f"{quote(others[factor][0]) if others.height == 1 else 'the others'} "
        f"(by participant, {points(row['difference'], 0)} points; approximate "
        f"{level_percent(level)} interval {points(row['low'], 0)} to {points(row['high'], 0)})."
    )


def headline(screenings: Sequence[Screening], found: Sequence[Check], level: float) -> str:
    failed = {check.asset_check: check.message for check in found if not check.passed}
    trials, lines = screenings[0].trials, []
    doubts = [failed[check.name] for check in _IN_THE_ANSWER if check.name in failed]
    if empty := (trials["samples"] == 0).sum():
        where = "" if empty == (trials["n_rows"] == 0).sum() else " in the window"
        verb = "is" if empty == 1 else "are"
        doubts.insert(0, f"{empty:,} of {count(trials.height, 'trial')} {verb} empty{where}.")
    if not any(screening.limits for screening in screenings):
        lines.append(
            f"Unassessed: no rule is declared. Over {size(screenings[0].both, 'baseline')}, "
            f"loss is {lost_share(trials)}."
        )
        screenings = []
    for screening in screenings[:_MOST_IN_HEADLINE]:
        uneven = checks.differing(screening.balance)
        factors = [factor for factor in FACTORS if uneven[factor].count()]
        lines.append(_verdict(screening))
        lines += filter(None, (balance_sentence(screening.balance, f, level) for f in factors))
    if (more := len(screenings) - _MOST_IN_HEADLINE) > 0:
        lines.append(f"The report has {count(more, 'more policy', 'more policies')}.")
    if any(screening.both["status"] == READY for screening in screenings):
        return "\n".join([*doubts, *lines])
    return "\n".join([*lines, *doubts])
