"""The newest run against the level before it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evalplatform.advice import Setting
from evalplatform.claims.answers import Answer, Assumption, Claim, decide
from evalplatform.claims.gates import Finding, Gate, Reason, refuse_wrong_side
from evalplatform.claims.parts import Part, family_level, judge_parts
from evalplatform.errors import InputError, quote
from evalplatform.reports.wording import capitalised, number, to_decimals
from evalplatform.stats.staircases import Contrast, Runs, Staircase, fit_staircase
from evalplatform.stats.student import Interval, Student
from evalplatform.trends.series import Series
from evalplatform.trends.settings import LEVEL_BEFORE

RECENT_RUNS = 10
"""What half of these had, the newest run must have too."""
_RUNS_ALIKE = Assumption(
    "trend_holds", None, "It assumes that runs scatter independently about their level."
)


def _earlier_staircase(runs: Runs, level: float) -> Staircase:
    """It is fitted without the newest run, which so has no say in what it is held against."""
    earlier = Runs(
        runs.values[:-1],
        runs.variances[:-1],
        runs.freedom,
        lambda weights, variance: runs.widen(np.r_[weights, 0.0], variance),
    )
    return fit_staircase(earlier, 1 - level)


def level_before(series: Series, newest_run: str, level: float) -> list[str]:
    """The runs since the last lasting change, without the newest and any odd one."""
    if series.names[-1] != newest_run:
        staircase = fit_staircase(series.runs, 1 - level)
    elif len(series.names) > 1:
        staircase = _earlier_staircase(series.runs, level)
    else:
        return []
    return [series.names[place] for place in staircase.levels[-1]]


@dataclass(frozen=True)
class Newest:
    """For a series without tasks. A logarithmic one gives a ratio, and any other a difference."""

    series: Series
    spread: Student | None
    value: float | None
    """None if the newest run, or every earlier one, lacks the series."""

    @classmethod
    def of(cls, series: Series, newest_run: str, level: float) -> Self:
        runs = series.runs
        if len(runs) < 2 or series.names[-1] != newest_run:
            return cls(series, None, None)
        staircase = _earlier_staircase(runs, level)
        before = staircase.runs.mean_of(staircase.levels[-1])
        contrast = Contrast.of(runs, np.r_[-before, 1.0], staircase.scatter)
        # An earlier run's scatter about its level is in the newest too.
        variance = staircase.scatter.factor / staircase.runs.weights[staircase.levels[-1]].mean()
        error = np.sqrt(variance * (1 + before @ before))
        spread = max(contrast.within, replace(contrast.between, error=error), key=lambda s: s.error)
        return cls(series, spread if spread.error else None, float(series.natural(contrast.value)))

    def interval(self, level: float) -> Interval | None:
        if self.spread is None:
            return None
        return Interval(*(float(self.series.natural(end)) for end in self.spread.bounds(level)))

    def answer(self, newest_run: str, level: float) -> Answer:
        low, high = self.interval(level) or (None, None)
        claim = Claim(
            subject=newest_run,
            versus=LEVEL_BEFORE,
            measure=self.series.measure,
            part=self.series.part,
            quantity="ratio" if self.series.is_logarithmic else "difference",
            estimate=self.value,
            low=low,
            high=high,
            method="trend-newest",
            level=level,
            rests_on=[_RUNS_ALIKE],
            why_undefined="It needs this run, an earlier one, and some noise to go by.",
        )
        return decide(claim)

    def part(self, level: float, family: int) -> Part:
        label = self.series.part or self.series.measure
        bound = self.interval(level)
        if self.value is not None:
            ends = " to ".join(to_decimals(end, 3) for end in bound or ()) or "no interval"
            label += f" ({to_decimals(self.value, 3)}, {ends})"
        adjusted = self.interval(family_level(level, family))
        return Part(label=label, estimate=self.value, bound=bound, adjusted=adjusted)


def newest_of_each(
    every_series: Sequence[Series], every_run: Sequence[str], level: float
) -> list[Newest]:
    """Without the series that have only just begun, and those that ended long ago."""
    *earlier, newest_run = every_run
    recent = set(earlier[-RECENT_RUNS:])

    def is_current(series: Series) -> bool:
        if series.names[-1] == newest_run:
            return len(series.names) > 1
        return 2 * len(recent.intersection(series.names)) >= len(recent)

    return [Newest.of(series, newest_run, level) for series in filter(is_current, every_series)]


def _refuse_idle_limits(gate: Gate, series: Series, place: Setting) -> None:
    """A limit in the wrong unit or on the wrong side would let any regression pass."""
    none, five_percent = (
        (1, "5% more is 1.05") if series.is_logarithmic else (0, "5 points are 0.05")
    )
    for limit in gate.limits:
        is_beyond_a_share = series.quantity == "share" and abs(limit.value) >= 1
        if is_beyond_a_share or (series.is_logarithmic and limit.value <= 0):
            what = "ratio" if series.is_logarithmic else "difference"
            cause = f"{limit.value:g} can't limit the {what} of {quote(series.measure)}"
            raise InputError(place, cause, f"{capitalised(five_percent)}.")
    if (is_higher := series.higher_is_better) is not None:
        what = quote(series.measure)
        refuse_wrong_side(gate, place, what, higher_is_better=is_higher, no_effect=none)


def judge_newest(
    gate: Gate, newest: Sequence[Newest], level: float, noun: str, place: Setting
) -> Iterator[Finding]:
    """The series must share a scale and a direction, since they share the limits."""
    if not newest:
        yield Finding(Reason.INCOMPLETE, f"no {noun} is in the newest run and in one before it")
        return
    series = newest[0].series
    _refuse_idle_limits(gate, series, place)
    parts = [each.part(level, len(newest)) for each in newest]
    for limit in gate.limits:
        is_bad_side = series.higher_is_better is (not limit.is_upper)
        text = f"{limit.value:g} times" if series.is_logarithmic else number(limit.value, 2)
        beyond = Reason.WORSE if is_bad_side else Reason.MISSED
        yield from judge_parts(limit, parts, noun, text, beyond=beyond)
