"""The verdict, and what undermines it."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from evalplatform.claims.answers import Answer
from evalplatform.errors import quote
from evalplatform.gaze import checks
from evalplatform.gaze.analysis.balance import FACTORS
from evalplatform.gaze.analysis.flags import READY
from evalplatform.gaze.analysis.pooling import pooled_loss
from evalplatform.gaze.report.screening import Screening
from evalplatform.pipeline.steps import Check
from evalplatform.reports.wording import count, level_percent, listing, percent, points, span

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


def lost_share(screening: Screening) -> str:
    """Of the samples that are known to have been due. Empty trials are told apart."""
    measured = screening.trials.filter(pl.col("samples") + pl.col("absent").fill_null(0) > 0)
    gone, due = measured.select(**pooled_loss(screening.unrecorded_is_loss)).row(0)
    return percent(gone / due if due else None)


def unknown_causes(units: pl.DataFrame) -> str:
    """`no onset (3) and no validation (1)`"""
    causes = units["unknown_because"].drop_nulls().str.split("|").explode().drop_nulls()
    counted = causes.value_counts().sort("count", causes.name, descending=[True, False])
    if counted.height == 1:
        return str(causes[0])
    return listing([f"{cause} ({amount:,})" for cause, amount in counted.iter_rows()])


def _verdict(screening: Screening, *, is_in_doubt: bool) -> str:
    both, policy = screening.both, f"policy {quote(screening.name)}"
    if not screening.limits:
        return f"Unassessed under the {policy}, which has no rule."
    if both["status"] == READY and is_in_doubt:
        everything = size(both, "baseline")
        return f"The {policy} excludes none of the {everything}, but the data leaves a doubt."
    if both["status"] == READY:
        return f"Ready under the {policy}: it excludes none of the {size(both, 'baseline')}."
    return (
        f"The {policy} excludes {both['excluded_participant_units']:,} of "
        f"{count(both['baseline_participant_units'], 'participant')} and "
        f"{both['excluded_trial_units']:,} of {count(both['baseline_trial_units'], 'trial')}, "
        f"which leaves {percent(both['retained_row_fraction'])} of the samples."
    )


def _unknown_measures(screening: Screening) -> Iterator[str]:
    for noun, units in (
        ("trial", screening.trials.filter(pl.col("samples").ne_missing(0))),
        ("participant", screening.participants.filter(pl.col("n_rows") > 0)),
    ):
        if unknown := units["unknown_because"].count():
            yield f"For {count(unknown, noun)}, a measure is unknown: {unknown_causes(units)}."


def outlook_sentence(screening: Screening) -> str | None:
    """What carries over to other participants. None without an interval."""
    answer = screening.mean_share
    if answer.interval is None:
        return None
    what = "trials" if screening.limits else "samples"
    bounds = span(*answer.interval, lambda bound: percent(bound, 0))
    return (
        f"Similar participants would lose {percent(answer.estimate, 0)} of their {what} on "
        f"average ({level_percent(answer.level)} interval {bounds})."
    )


def _standing_out(differences: Sequence[Answer]) -> Answer | None:
    """The largest of those that are shown, or else of those that have an interval."""
    shown = [answer for answer in differences if answer.excludes(0)]
    candidates = shown or [answer for answer in differences if answer.is_usable]
    if len(differences) == 2:  # one is the other's negative
        return max(candidates, key=lambda answer: answer.estimate or 0, default=None)
    return max(candidates, key=lambda answer: abs(answer.estimate or 0), default=None)


def balance_sentence(screening: Screening, factor: str, *, in_past: bool = False) -> str | None:
    """For the condition or group that stands out most. None unless there are two."""
    differences = screening.differences_between(factor)
    counts = screening.balance.drop_nulls(factor)
    if not differences or not counts["excluded"].sum():
        return None
    answer = _standing_out(differences)
    if answer is None:
        if in_past:
            return f"There were too few participants to compare exclusion between {factor}s."
        return (
            f"There are too few participants to tell whether exclusion differs between {factor}s."
        )
    inside = counts.filter(pl.col(factor) == answer.subject).row(0, named=True)
    outside = counts.filter(pl.col(factor) != answer.subject)
    verb = "differs" if answer.excludes(0) else "is not shown to differ"
    if in_past:
        verb = "differed" if answer.excludes(0) else "was not shown to differ"
    bounds = span(answer.low, answer.high, lambda bound: points(bound, 0))
    return (
        f"Exclusion {verb} between {factor}s: {inside['excluded']:,} of "
        f"{count(inside['trials'], 'trial')} in {quote(answer.subject)}, and "
        f"{outside['excluded'].sum():,} of {outside['trials'].sum():,} in "
        f"{quote(answer.versus) if outside.height == 1 else answer.versus} "
        f"(by participant, {points(answer.estimate, 0)} points; "
        f"{level_percent(answer.level)} interval {bounds})."
    )


def unevenly_excluded(screening: Screening) -> list[str]:
    """The factors between whose levels exclusion is shown to differ."""
    return [
        factor
        for factor in FACTORS
        if any(answer.excludes(0) for answer in screening.differences_between(factor))
    ]


def _policy_lines(screening: Screening, *, is_in_doubt: bool) -> list[str]:
    excludes_trials = screening.both["excluded_trial_units"] > 0
    lines = [
        _verdict(screening, is_in_doubt=is_in_doubt),
        " ".join(_unknown_measures(screening)),
        outlook_sentence(screening) if excludes_trials else None,
        *(balance_sentence(screening, factor) for factor in unevenly_excluded(screening)),
    ]
    return list(filter(None, lines))


def _unassessed_lines(screening: Screening) -> list[str]:
    observed = (
        f"Unassessed: no rule is declared. Over {size(screening.both, 'baseline')}, "
        f"loss is {lost_share(screening)}."
    )
    return list(filter(None, [observed, outlook_sentence(screening)]))


def _doubts(screening: Screening, results: Sequence[Check]) -> list[str]:
    failed = {check.asset_check: check.message for check in results if not check.passed}
    trials = screening.trials
    doubts = [failed[check.name] for check in _IN_THE_ANSWER if check.name in failed]
    if empty := (trials["samples"] == 0).sum():
        where = "" if empty == (trials["n_rows"] == 0).sum() else " in the window"
        verb = "is" if empty == 1 else "are"
        weight = "" if screening.limits else "; in a participant's loss, each is wholly lost"
        doubts.insert(
            0, f"{empty:,} of {count(trials.height, 'trial')} {verb} empty{where}{weight}."
        )
    return doubts


def headline(
    screenings: Sequence[Screening], results: Sequence[Check], reversals: Sequence[str]
) -> str:
    """`reversals` say where the exclusions change what the conditions seem to show."""
    doubts = _doubts(screenings[0], results)
    if not any(screening.limits for screening in screenings):
        return "\n".join([*_unassessed_lines(screenings[0]), *doubts])
    first, *others = (
        _policy_lines(shown, is_in_doubt=bool(doubts)) for shown in screenings[:_MOST_IN_HEADLINE]
    )
    lines = [*first, *doubts, *map(" ".join, others)]
    if (more := len(screenings) - _MOST_IN_HEADLINE) > 0:
        lines.append(f"The report has {count(more, 'more policy', 'more policies')}.")
    return "\n".join([*lines, *reversals[:1]])
