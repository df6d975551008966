"""The verdict on two runs that are known only by their figures and standard errors."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from evalplatform.claims.gates import RELEASE_GATES, Limit, Reason, Ruling
from evalplatform.claims.parts import Part, family_level, judge_parts
from evalplatform.rates.analysis.totals import Change
from evalplatform.rates.reading.totals import Compared
from evalplatform.reports.verdicts import GateResult, Verdict
from evalplatform.reports.wording import count, level_percent, listing, number, percent, points

_MOST_NAMED = 3
_MOST_ROWS = 20
_CHANGED_SHARE = 0.1


@dataclass(frozen=True)
class _Row:
    compared: Compared
    level: float
    figures: int

    @cached_property
    def part(self) -> Part:
        name = self.compared.name
        if (change := self.compared.change) is None:
            return Part(label=name, estimate=None, bound=None, adjusted=None)
        return Part(
            label=f"{name} ({self.levels(change)}; {self.worsening(change)})",
            estimate=change.estimate,
            bound=change.interval(self.level),
            adjusted=change.interval(family_level(self.level, self.figures)),
        )

    @property
    def side(self) -> int:
        """1 if it is shown to be worse, and -1 if better."""
        adjusted = self.part.adjusted
        return (adjusted.low > 0) - (adjusted.high < 0) if adjusted else 0

    @staticmethod
    def levels(change: Change) -> str:
        write = percent if change.is_share else number
        return f"{write(change.old.value)} to {write(change.new.value)}"

    def worsening(self, change: Change) -> str:
        """`8.6 points worse, 6.7 to 10.4`"""
        sign = -1 if change.estimate < 0 else 1

        def write(value: float) -> str:
            if change.is_relative:
                return f"{number(100 * sign * value, 3)}%"
            return points(sign * value).lstrip("+") if change.is_share else number(sign * value, 3)

        size = f"{write(change.estimate)}{' points' * change.is_share}"
        text = f"{size} {'better' if sign < 0 else 'worse'}"
        if (interval := change.interval(self.level)) is None:
            return f"{text}, without a standard error"
        return f"{text}, {' to '.join(map(write, interval[::sign]))}"

    def must_hold(self, limit: Limit) -> bool:
        """A task of a group may block a pass, but only the group has to be within the limit."""
        if not self.compared.is_summed_up or self.part.estimate is None:
            return True
        return self.side > 0 and not limit.allows(self.part.estimate)


def _verdict_line(rows: Sequence[_Row]) -> str:
    worse, better = ([row.part.label for row in rows if row.side == side] for side in (1, -1))
    figures = count(len(rows), "figure")
    if worse:
        named = listing(worse, _MOST_NAMED)
        also = f" It is better on {len(better):,}." if better else ""
        return f"new is worse than old on {len(worse):,} of {figures}: {named}.{also}"
    if better:
        return f"new is better than old on {len(better):,} of {figures}, and shown worse on none."
    return f"No difference is shown between new and old on {figures}."


def _what_samples_would_gain(rows: Sequence[_Row]) -> str:
    text = (
        "Without samples the documents can't be paired, so the runs are compared by their standard "
        "errors. With lm-eval's --log_samples, only the documents that changed would add noise"
    )
    changes = (row.compared.change for row in rows)
    gains = [each.narrowing_by_pairs(_CHANGED_SHARE) for each in changes if each and each.is_share]
    if not gains or (gain := statistics.median(gains)) < 1.2:
        return f"{text}."
    return f"{text}: if one in ten did, a typical interval would be {gain:.1f} times as narrow."


def _table(rows: Sequence[_Row], level: float) -> Iterator[list[str]]:
    yield ["figure", "old to new", f"change, with its {level_percent(level)} interval", "shown"]
    for row in rows[:_MOST_ROWS]:
        change = row.compared.change
        cells = [row.levels(change), row.worsening(change)] if change else ["", "not measured"]
        yield [row.compared.name, *cells, {1: "worse", -1: "better", 0: "~"}[row.side]]
    if len(rows) > _MOST_ROWS:
        yield [f"and {len(rows) - _MOST_ROWS:,} more", "", "", ""]


def _gate(rows: Sequence[_Row], max_worse: float) -> GateResult:
    limit = Limit(max_worse, is_upper=True)
    amount = f"{100 * max_worse:g} points"
    if any(row.compared.change and row.compared.change.is_relative for row in rows):
        amount += f" or {100 * max_worse:g}%"
    parts = [row.part for row in rows if row.must_hold(limit)]
    advice = "Use --log_samples, or put the limit on some tasks or metrics with --measure"
    ruling = Ruling.of(judge_parts(limit, parts, "figure", amount, advice))
    check = ruling.as_check(RELEASE_GATES)
    return GateResult(
        f"new is at most {amount} worse", ruling.reason is Reason.HOLDS, check.message
    )


def totals_verdict(
    name: str, compared: Sequence[Compared], max_worse: float | None, level: float
) -> Verdict:
    rows = [_Row(each, level, len(compared)) for each in compared]
    rows.sort(key=lambda row: (row.side != 1, row.side == 0, -(row.part.estimate or 0)))
    return Verdict(
        name,
        f"{_verdict_line(rows)}\n{_what_samples_would_gain(rows)}",
        [] if max_worse is None else [_gate(rows, max_worse)],
        table=list(_table(rows, level)),
    )
