"""The one judge of gates, for studies of every kind and for `compare`.

A gate passes only if the estimate and its safe bound are within its limits, and nothing missing
could break them. It says "worse" as soon as a leading interval is beyond a limit.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction

from evalplatform.advice import Setting
from evalplatform.claims.answers import Answer
from evalplatform.errors import InputError
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.reports.blocks import Callout
from evalplatform.reports.wording import count, percent, sentences
from evalplatform.stats.student import Interval
from evalplatform.stats.units import NO_GAPS, Gaps

RELEASE_GATES = AssetCheck(
    "release_gates", "The limits that the study's [[gates]] set.", is_of_gates=True
)


class Reason(StrEnum):
    """Why a gate passes or fails. A message that fails starts with these words."""

    HOLDS = "holds"
    WORSE = "worse"
    MISSED = "missed"
    """A limit is broken, in a way that isn't one arm being worse than another."""
    UNDECIDED = "can't tell yet"
    GO_ON = "go on"
    """Undecided, by bounds that allow for looking again."""
    INCOMPLETE = "incomplete"


@dataclass(frozen=True)
class Finding:
    reason: Reason
    text: str
    """A sentence without its capital and full stop."""
    where: str | None = None
    """Which of several things under one gate it is about, as in `in gpt-4o`."""

    def __str__(self) -> str:
        text = f"{self.where}, {self.text}" if self.where else self.text
        return text if self.reason is Reason.HOLDS else f"{self.reason}: {text}"


@dataclass(frozen=True)
class Ruling:
    """A gate's findings. It passes if there are some, and all of them hold."""

    findings: tuple[Finding, ...]

    @classmethod
    def of(cls, findings: Iterable[Finding]) -> "Ruling":
        nothing = Finding(Reason.INCOMPLETE, "nothing has been measured")
        return cls(tuple(findings) or (nothing,))

    @property
    def deciding(self) -> list[Finding]:
        against = [finding for finding in self.findings if finding.reason is not Reason.HOLDS]
        # What is still open comes last, or it would hide what is shown to be broken.
        against.sort(key=lambda finding: finding.reason in (Reason.UNDECIDED, Reason.GO_ON))
        return against or list(self.findings)

    @property
    def reason(self) -> Reason:
        return self.deciding[0].reason

    def as_check(self, family: AssetCheck, name: str | None = None, most: int = 8) -> Check:
        texts = [str(finding) for finding in self.deciding[:most]]
        if (unsaid := len(self.deciding) - most) > 0:
            texts.append(f"there {'is' if unsaid == 1 else 'are'} {unsaid:,} more like that")
        passed = self.reason is Reason.HOLDS
        return family.result(passed, sentences(texts), severity="gate", name=name)


@dataclass(frozen=True)
class Limit:
    value: float
    is_upper: bool

    def allows(self, value: float) -> bool:
        return value <= self.value if self.is_upper else value >= self.value

    def allows_all(self, interval: Interval) -> bool:
        return all(map(self.allows, interval))

    def allows_none(self, interval: Interval) -> bool:
        return not any(map(self.allows, interval))

    def nearest_mark(self, estimate: float, interval: Interval) -> float:
        """The estimate or the limit: the one that an end needs the most digits to be told from."""
        marks = (estimate, self.value)
        return min(marks, key=lambda mark: min(abs(mark - end) for end in interval))


@dataclass(frozen=True, kw_only=True)
class Gate:
    """The user's limits, in the units of the answer that they are on."""

    max_high: float | None = None
    min_low: float | None = None
    max_unresolved: float | None = None
    """With it, the gate is judged on what is there, if no arm lacks a greater share."""

    @property
    def limits(self) -> list[Limit]:
        given = ((self.max_high, True), (self.min_low, False))
        return [Limit(value, is_upper) for value, is_upper in given if value is not None]


def refuse_wrong_side(
    gate: Gate, place: Setting, what: str, *, higher_is_better: bool, no_effect: float = 0.0
) -> None:
    """For a comparison. A lone limit on its good side would pass any worse result."""
    if len(gate.limits) != 1:
        return
    (limit,) = gate.limits
    if limit.is_upper == higher_is_better and limit.allows(no_effect):
        mirrored = 2 * no_effect - limit.value + 0.0
        meant = f"{'min_low' if higher_is_better else 'max_high'} = {mirrored:.6g}"
        better = "higher" if higher_is_better else "lower"
        raise InputError(
            place,
            f"a {better} {what} is better, so this gate limits only how much better it gets, and "
            "any worse result would pass",
            f'For "no worse", write a limit such as {meant}. Or correct `better`.',
        )


@dataclass(frozen=True, kw_only=True)
class Wording:
    """A kind's own words for what the judge finds."""

    interval: Callable[[Interval, Limit], str]
    """`+1.2 to +3.4 points`, with the digits to show on which side of the limit each end lies."""
    limit: Callable[[float], str]
    unit: str = "unit"
    run: str = "run"
    how_to_allow_gaps: str = ""
    how_to_settle: Callable[[Limit], str] = lambda _: ""
    undecided: Reason = Reason.UNDECIDED


@dataclass(frozen=True, kw_only=True)
class Evidence:
    answer: Answer
    name: str
    """Of the answer's interval, as in `the difference in score for new tasks`."""
    wording: Wording
    higher_is_better: bool | None = None
    """None unless one arm is compared with another."""
    gaps: Gaps = NO_GAPS
    observed: "Evidence | None" = None
    """The same on these very units. It can show that a limit is broken, and never that it holds."""


def _breach(limit: Limit, evidence: Evidence) -> Finding | None:
    interval, wording = evidence.answer.interval, evidence.wording
    if interval is None or not limit.allows_none(interval):
        return None
    is_bad_side = evidence.higher_is_better is (not limit.is_upper)
    return Finding(
        Reason.WORSE if is_bad_side else Reason.MISSED,
        f"{evidence.name}, {wording.interval(interval, limit)}, is wholly beyond the limit of "
        f"{wording.limit(limit.value)}",
    )


def _against_limit(limit: Limit, evidence: Evidence) -> Finding:
    answer, wording = evidence.answer, evidence.wording
    for shown in filter(None, (evidence, evidence.observed)):
        if breach := _breach(limit, shown):
            return breach
    if answer.safe_bound is None:
        reason = Reason.INCOMPLETE if answer.estimate is None else Reason.UNDECIDED
        why = f"{evidence.name} has no usable interval. {answer.reason.removesuffix('.')}"
        return Finding(reason, ". ".join(filter(None, [why, wording.how_to_settle(limit)])))
    bound = wording.interval(answer.safe_bound, limit)
    if answer.safe_bound != answer.interval:
        bound += f" allowing for rare extreme {wording.unit}s"
    the_limit = f"the limit of {wording.limit(limit.value)}"
    if limit.allows_all(answer.safe_bound):
        if limit.allows(answer.estimate or 0.0):
            return Finding(Reason.HOLDS, f"{evidence.name}, {bound}, is within {the_limit}")
        # At a low level, the guards can pull the whole bound to one side of the estimate.
        return Finding(Reason.UNDECIDED, f"the estimate of {evidence.name} is beyond {the_limit}")
    why = f"{evidence.name}, {bound}, reaches beyond {the_limit}"
    return Finding(wording.undecided, ". ".join(filter(None, [why, wording.how_to_settle(limit)])))


def least_allowance(gaps: Gaps) -> str:
    """For `max_unresolved`. Rounded up, so that the share as it is printed is enough."""
    return percent(math.ceil(1000 * max(arm.share for arm in gaps.arms)) / 1000)


def against_allowance(allowed: float, gaps: Gaps) -> Iterator[Finding]:
    for arm in gaps.arms:
        lacks = f"{percent(float(arm.share))} of {arm.name} is unresolved or absent"
        if arm.share <= Fraction(repr(allowed)):
            yield Finding(Reason.HOLDS, f"{lacks}, within {percent(allowed)}")
        else:
            counts = f"{arm.unresolved:,} of {arm.planned:,}"
            yield Finding(Reason.INCOMPLETE, f"{lacks} ({counts}), beyond {percent(allowed)}")


def _unallowed_gaps(gate: Gate, evidence: Evidence, *, holds: bool) -> Iterator[Finding]:
    """Where the user has not said how much may be missing."""
    gaps, wording = evidence.gaps, evidence.wording
    worst_case = gaps.worst_case
    if gaps.units_left_out:
        planned = count(gaps.planned_units, wording.unit)
        cause = f"{gaps.units_left_out:,} of {planned} can't be judged"
    elif holds and worst_case and not all(limit.allows_all(worst_case) for limit in gate.limits):
        cause = f"the {wording.run}s without an outcome could put it beyond the limit"
    else:
        for arm in (arm for arm in gaps.arms if arm.unresolved):
            lacking = f"{arm.unresolved:,} of {count(arm.planned, wording.run)}"
            yield Finding(Reason.HOLDS, f"{arm.name} lacks {lacking}")
        return
    yield Finding(Reason.INCOMPLETE, f"{cause}. {wording.how_to_allow_gaps}")


def judge(gate: Gate, evidence: Evidence) -> list[Finding]:
    on_limits = [_against_limit(limit, evidence) for limit in gate.limits]
    if gate.max_unresolved is not None:
        on_gaps = list(against_allowance(gate.max_unresolved, evidence.gaps))
    elif evidence.answer.estimate is None:
        on_gaps = []
    else:
        holds = all(finding.reason is Reason.HOLDS for finding in on_limits)
        on_gaps = list(_unallowed_gaps(gate, evidence, holds=holds))
    incomplete = [finding for finding in on_gaps if finding.reason is Reason.INCOMPLETE]
    # More data can't be planned until the gaps are settled, so those are said first.
    return [*incomplete, *on_limits] if incomplete else [*on_limits, *on_gaps]


def failed_gates(checks: Iterable[Check]) -> list[Callout]:
    """For the top of a report."""
    failed = (check for check in checks if check.severity == "gate" and not check.passed)
    return [Callout(f"Gate failed: {check.name}: {check.message}", "bad") for check in failed]


def requirement(is_met: bool, text: str, reason: Reason = Reason.MISSED) -> Finding:
    """For a gate on something that has no interval, such as a verdict or a count."""
    return Finding(Reason.HOLDS if is_met else reason, text)
