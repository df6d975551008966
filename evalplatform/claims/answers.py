"""The one way to make a claim: state what it rests on, and `decide` gives its standing."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

import polars as pl

from evalplatform.pipeline.schema import Column, Table, Tolerance
from evalplatform.stats.estimators import Estimate
from evalplatform.stats.student import Interval

Standing = Literal["supported", "conditional", "contradicted", "undefined"]


@dataclass(frozen=True)
class Assumption:
    """Something that a claim rests on, and what its check found."""

    check: str
    """The name of the check, as in the table `checks`."""
    holds: bool | None
    """False if the data speak against it. None if they can't tell, or it wasn't simulated."""
    reason: str
    """A sentence with the evidence, and what to do unless it holds."""


@dataclass(frozen=True, kw_only=True)
class _Statement:
    subject: str
    quantity: str
    versus: str | None = None
    measure: str | None = None
    part: str | None = None
    scope: str | None = None
    estimate: float | None
    low: float | None
    high: float | None
    safe_low: float | None = None
    safe_high: float | None = None
    """The safe bound, where the values have a range. Without it, gates read `low` and `high`."""
    method: str | None
    level: float


@dataclass(frozen=True, kw_only=True)
class Claim(_Statement):
    """An estimate and its interval, before anything is said of them. One side may be open."""

    rests_on: Sequence[Assumption]
    why_undefined: str = "There is no estimate or no interval."
    """The sentence for when the estimate, or both bounds, are None."""

    @classmethod
    def of(cls, estimate: Estimate, **description: Any) -> "Claim":
        """`description` is every other field: the subject, the quantity, what it rests on."""
        low, high = estimate.interval or (None, None)
        safe_low, safe_high = estimate.safe or (None, None)
        bounds = {"low": low, "high": high, "safe_low": safe_low, "safe_high": safe_high}
        numbers: dict[str, Any] = {"estimate": estimate.value, "method": estimate.method, **bounds}
        return cls(**(numbers | description))


@dataclass(frozen=True, kw_only=True)
class Answer(_Statement):
    """A row of `answers`. The terminal, the report and the gates say no more than it allows."""

    standing: Standing
    reason: str
    failed_checks: str | None

    @property
    def is_usable(self) -> bool:
        """Whether its interval may show a difference or pass a gate."""
        return self.standing in ("supported", "conditional")

    @property
    def interval(self) -> Interval | None:
        """The one that leads; None unless it is usable."""
        if not self.is_usable:
            return None
        low = -math.inf if self.low is None else self.low
        high = math.inf if self.high is None else self.high
        return Interval(low, high)

    @property
    def safe_bound(self) -> Interval | None:
        """What has to be within a limit for a gate to pass, or a margin for equivalence."""
        if not self.is_usable or self.safe_low is None or self.safe_high is None:
            return self.interval
        return Interval(self.safe_low, self.safe_high)

    def excludes(self, value: float) -> bool:
        """Whether it shows that the truth is not `value`, such as a difference of zero."""
        return self.interval is not None and self.interval.excludes(value)


def _is_known(value: float | None) -> bool:
    return value is not None and not math.isnan(value)


def decide(claim: Claim) -> Answer:
    """A claim's standing. Evidence against it comes first: that may be why there is no interval.

    Args:
        claim: The estimate, its interval, and what they rest on.

    Returns:
        The same numbers, with `standing`, `reason` and `failed_checks`.

    Raises:
        Nothing: a missing estimate is `undefined`.

    Example:
        >>> level = Assumption("level_noise", False, "The noise grows. Use weights.")
        >>> numbers = {"estimate": 2.0, "low": 1.0, "high": 3.0, "method": "t", "level": 0.95}
        >>> answer = decide(Claim(subject="a", quantity="mean", rests_on=[level], **numbers))
        >>> answer.standing, answer.excludes(0)
        ('contradicted', False)
    """
    against = [each for each in claim.rests_on if each.holds is not None and not each.holds]
    unchecked = [each for each in claim.rests_on if each.holds is None]
    standing: Standing
    if against:
        standing, reasons = "contradicted", [each.reason for each in against]
    elif not _is_known(claim.estimate) or not (_is_known(claim.low) or _is_known(claim.high)):
        standing, reasons = "undefined", [claim.why_undefined]
    elif unchecked or not claim.rests_on:
        standing = "conditional"
        reasons = [each.reason for each in unchecked] or ["Nothing that it rests on was checked."]
    else:
        standing, reasons = "supported", [each.reason for each in claim.rests_on]
    return Answer(
        **{field.name: getattr(claim, field.name) for field in fields(_Statement)},
        standing=standing,
        reason=" ".join(dict.fromkeys(filter(None, reasons))),
        failed_checks="|".join(dict.fromkeys(each.check for each in against)) or None,
    )


# A kind's own tables hold these numbers to its tighter classes. Near zero, the other bound scales.
_STATED = Tolerance("stated", 1e-6, scale_column="high")
ANSWERS = Table(
    "answers",
    "Each claim of a study, and how far the data supports it.",
    (
        Column("subject", "VARCHAR", "The arm, policy, series or condition."),
        Column("versus", "VARCHAR", "What it is compared with; else null."),
        Column("measure", "VARCHAR", "The measure, outcome or policy, if there is one."),
        Column("part", "VARCHAR", "The group or slice; null for the whole."),
        Column(
            "quantity", "VARCHAR", "Such as `failure_rate`, `score`, a parameter or an estimand."
        ),
        Column(
            "scope", "VARCHAR", "In rates and hazards, `new-tasks` or `these-tasks`; else null."
        ),
        Column("estimate", "DOUBLE", "The estimate that the headline gives.", _STATED),
        Column("low", "DOUBLE", "Its lower bound; null if open or undefined.", _STATED),
        Column("high", "DOUBLE", "Its upper bound.", Tolerance("stated", 1e-6, scale_column="low")),
        Column("method", "VARCHAR", "The interval's method."),
        Column("level", "DOUBLE", "The level that was asked for, whether or not it is earned."),
        Column("standing", "VARCHAR", "`supported`, `conditional`, `contradicted` or `undefined`."),
        Column("reason", "VARCHAR", "The evidence for that standing, and what to do.", prose=True),
        Column("failed_checks", "VARCHAR", "The checks that contradict it, joined by `|`."),
        Column(
            "safe_low",
            "DOUBLE",
            "The lower end of the safe bound, which allows for unseen units at the ends of the "
            "range, and alone passes a gate. Null where the values have no range.",
            Tolerance("stated", 1e-6, scale_column="safe_high"),
        ),
        Column(
            "safe_high",
            "DOUBLE",
            "Its upper end.",
            Tolerance("stated", 1e-6, scale_column="safe_low"),
        ),
    ),
    key=("subject", "versus", "measure", "part", "quantity", "scope"),
    shared=True,
)


def answers_frame(answers: Iterable[Answer]) -> pl.DataFrame:
    """What a step writes to `ANSWERS`.

    Args:
        answers: Results of `decide`.

    Returns:
        A row for each.

    Raises:
        KeyError: One is a claim that was never decided.

    Example:
        >>> answers_frame([]).columns[:2]
        ['subject', 'versus']
    """
    return ANSWERS.frame([vars(answer) for answer in answers])


def answers_in(frame: pl.DataFrame) -> list[Answer]:
    """The answers that a step wrote, for gates and the report.

    Args:
        frame: Rows of `ANSWERS`, as `read` gives them.

    Returns:
        An answer for each row.

    Raises:
        TypeError: The frame has other columns.

    Example:
        >>> answers_in(answers_frame([]))
        []
    """
    return [Answer(**row) for row in frame.iter_rows(named=True)]
