"""The answer in plain sentences, claiming no more than the coverage study supports."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from evalplatform.rates.analysis import methods
from evalplatform.rates.analysis.findings import Finding, Row, panel_label
from evalplatform.rates.settings import UNGROUPED
from evalplatform.reports.wording import count, level_percent, percent, points, span

MOST_HEADLINE_COMPARISONS = 4


@dataclass(frozen=True)
class Comparison:
    """An arm's rate, or a contrast, under each estimand that it has."""

    by_task: Finding
    by_episode: Finding
    by_complete_task: Finding | None
    arms: pl.DataFrame
    """Its panel's rows of `rate_arms`."""

    @property
    def main(self) -> Finding:
        """Task-weighted, unless an empty arm leaves only the episode-weighted estimate."""
        return self.by_task if self.by_task.lead["estimate"] is not None else self.by_episode

    @property
    def label(self) -> str:
        return panel_label(self.by_task.lead["group_name"], self.by_task.lead["measure"])

    @property
    def arm_rows(self) -> list[Row]:
        names = (self.by_task.lead["arm"], self.by_task.lead["baseline"])
        return [self.arms.filter(arm=name).row(0, named=True) for name in names if name is not None]


def writer(row: Row) -> Callable[[float | None], str]:
    return percent if row["baseline"] is None else points


def _bounds(row: Row) -> str:
    return span(row["low"], row["high"], writer(row))


def interval_phrase(finding: Finding) -> str:
    """The percentile interval, and the one to rely on where that is another."""
    lead, trusted = finding.lead, finding.trusted
    level = level_percent(lead["level"])
    if lead["status"] == methods.ONE_TASK:
        return "one task gives no interval"
    if lead["low"] is None:
        return "no interval, as some resamples of the tasks have no resolved episode"
    if trusted is lead:
        return f"approximate {level} interval {_bounds(lead)}"
    if lead["status"] == methods.DEGENERATE:
        phrase = "the percentile interval is degenerate, which is not certainty"
    elif lead["worst_coverage"] is None:
        phrase = f"nominal {level} percentile interval {_bounds(lead)}, coverage not simulated"
    else:
        phrase = (
            f"percentile interval {_bounds(lead)}, which covered only "
            f"{percent(lead['worst_coverage'])} in simulation"
        )
    if trusted is None:
        return phrase
    return f"{phrase}; the {trusted['method']} interval, {_bounds(trusted)}, is approximate {level}"


def _claim(finding: Finding, weighting: str) -> str:
    lead, trusted = finding.lead, finding.trusted
    arm, baseline, estimate = lead["arm"], lead["baseline"], lead["estimate"]
    interval = interval_phrase(finding)
    if baseline is None:
        subject = "the failure rate" if arm == UNGROUPED else f"the failure rate of {arm}"
        return f"{weighting}, {subject} is {percent(estimate)} ({interval})."
    if trusted and (trusted["low"] > 0 or trusted["high"] < 0):
        size = points(abs(estimate)).removeprefix("+")
        direction = "more" if estimate > 0 else "less"
        claim = f"{arm} fails {size} points {direction} often than {baseline}"
        return f"{weighting}, {claim} ({interval})."
    return (
        f"{weighting}, the data doesn't establish that {arm} and {baseline} differ: "
        f"{finding.name} is {points(estimate)} points ({interval})."
    )


def _failures(row: Row) -> str:
    unresolved = f" ({row['unresolved']:,} more unresolved)" if row["unresolved"] else ""
    return f"{row['failure']}/{row['failure'] + row['success']}{unresolved}"


def answer(comparison: Comparison) -> str:
    pooled, rows = comparison.by_episode.lead, comparison.arm_rows
    counts = " against ".join(map(_failures, rows))
    prefix = f"{comparison.label}: " if comparison.label else ""
    if pooled["estimate"] is None:
        empty = " or ".join(row["arm"] for row in rows if row["rate"] is None)
        return f"{prefix}{comparison.main.name} is undefined: no episode of {empty} is resolved."
    tasks = count(pooled["tasks"], "task")
    if comparison.main is comparison.by_episode:
        return (
            f"{prefix}{_claim(comparison.main, f'Over the pooled episodes of {tasks}')} "
            f"Failed episodes: {counts}. The task-weighted value is undefined, as some tasks have "
            "no resolved episode in an arm."
        )
    sentences = prefix + _claim(
        comparison.main, f"Over {tasks}" + ", each weighted equally" * (pooled["tasks"] > 1)
    )
    if pooled["estimate_exact"] == comparison.main.lead["estimate_exact"]:
        return f"{sentences} Failed episodes: {counts}."
    unit = "" if pooled["baseline"] is None else " points"
    bounds = f" (percentile interval {_bounds(pooled)})" * (pooled["status"] == methods.COMPUTED)
    estimate = writer(pooled)(pooled["estimate"])
    return f"{sentences} Pooling episodes, {counts} failed: {estimate}{unit}{bounds}."


def headline(comparisons: list[Comparison]) -> str:
    lines = [answer(comparison) for comparison in comparisons[:MOST_HEADLINE_COMPARISONS]]
    if (others := len(comparisons) - len(lines)) > 0:
        lines.append(f"The report has {others:,} more.")
    return "\n".join(lines)
