"""The sections of a rates report."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from evalplatform.errors import quote_list
from evalplatform.pipeline.steps import Results
from evalplatform.rates import tables
from evalplatform.rates.analysis.findings import Finding, gather_findings
from evalplatform.rates.analysis.simulation import MOST_TASKS, RESAMPLES
from evalplatform.rates.report import grids, plots
from evalplatform.rates.report.answer import Comparison, headline
from evalplatform.rates.settings import (
    EPISODE_WEIGHTED,
    TASK_WEIGHTED,
    TASK_WEIGHTED_COMPLETE,
    Matching,
    Population,
    RatesSettings,
)
from evalplatform.reports.blocks import Block, Bullets, Callout, Grid, Paragraph, Report, Section
from evalplatform.reports.wording import count, level_percent, listing, percent
from evalplatform.stats.proportions import least_coverage

_MOST_PANELS_WITH_FIGURES = 8
_NO_BASELINE = "\nThe arms are not contrasted: name a baseline under [arms] for that."
_MOST_FOREST_ROWS = 24
_MOST_DETAILED_COMPARISONS = 2


def _comparisons(findings: dict[tuple[Any, ...], Finding], arms: pl.DataFrame) -> list[Comparison]:
    by_panel = arms.partition_by("group_name", "measure", as_dict=True)
    return [
        Comparison(
            finding,
            findings[*key[:-1], EPISODE_WEIGHTED],
            findings.get((*key[:-1], TASK_WEIGHTED_COMPLETE)),
            by_panel[key[:2]],
        )
        for key, finding in findings.items()
        if key[-1] == TASK_WEIGHTED
    ]


def _leading(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """A panel's contrasts; without any, its arms' own rates."""
    return [c for c in comparisons if c.by_task.lead["baseline"] is not None] or list(comparisons)


def _findings_of(comparisons: Sequence[Comparison]) -> list[Finding]:
    return [f for c in comparisons for f in (c.by_task, c.by_episode, c.by_complete_task) if f]


def _unmatched(tasks: pl.DataFrame) -> list[Block]:
    empty = tasks.filter(pl.col("rate").is_null())
    if empty.is_empty():
        return []
    parts = []
    for (arm, never_ran), rows in empty.group_by("arm", pl.col("total") == 0, maintain_order=True):
        state = "never ran" if never_ran else "has only unresolved episodes in"
        names = listing(rows["task"].head(9).to_list(), 8) if rows.height < 9 else "listed below"
        parts.append(f"{arm} {state} {count(rows.height, 'task')} ({names})")
    complete = tasks["task"].n_unique() - empty["task"].n_unique()
    text = (
        f"The arms don't match on every task: {'; '.join(parts)}. No task was dropped, so the "
        "task-weighted values of those arms are undefined, and pooled episodes compare "
        "different sets of tasks. "
    )
    text += (
        f"As a sensitivity analysis, the estimand task_weighted_complete uses only the "
        f"{count(complete, 'task')} resolved in every arm."
        if complete
        else "No task is resolved in every arm."
    )
    return [Callout(text), grids.task_grid(empty, "Tasks without a rate", folded=empty.height < 9)]


def _figures(
    results: Results[RatesSettings], leading: Sequence[Comparison], tasks: pl.DataFrame
) -> list[Block]:
    blocks: list[Block] = []
    for comparison in leading[:_MOST_DETAILED_COMPARISONS]:
        finding = comparison.main
        name = f"{comparison.label} {finding.name}"
        arms = [row["arm"] for row in comparison.arm_rows]
        blocks.append(plots.task_plot(f"tasks {name}", tasks, arms))
        same = (pl.col(key).eq_missing(finding.lead[key]) for key in tables.STATISTIC_KEY)
        rows = results.scan(tables.RATE_DISTRIBUTIONS).filter(*same).collect()
        if finding.lead["estimate"] is not None and rows["value"].count() > 1:
            blocks.append(plots.distribution_plot(f"distribution {name}", rows, finding))
    return blocks


def _panel_section(
    results: Results[RatesSettings], comparisons: Sequence[Comparison], *, figures: bool
) -> Section:
    first, leading = comparisons[0], _leading(comparisons)
    panel = {key: first.by_task.lead[key] for key in ("group_name", "measure")}
    tasks = results.scan(tables.RATE_TASKS).filter(**panel).collect()
    values = results.facts["values"][panel["measure"]]
    findings = _findings_of(leading)
    blocks: list[Block] = [
        Paragraph(
            f"Values that counted as failure: {quote_list(values['failure'])}. As success: "
            f"{quote_list(values['success'])}. An episode with an error or without a value is "
            "unresolved."
        ),
        grids.arm_grid(first.arms),
        *_unmatched(tasks),
    ]
    if figures:
        shown = findings[:_MOST_FOREST_ROWS]
        blocks.append(plots.forest_plot(f"forest {first.label}", shown, len(findings) - len(shown)))
    unit = "Rates." if first.by_task.lead["baseline"] is None else "Differences, in points."
    caption = f"{unit} Coverage is the lower of the two simulated scenarios."
    blocks.append(grids.interval_grid(findings, caption))
    if figures:
        blocks += _figures(results, leading, tasks)
    if own := [c for c in comparisons if not any(c is other for other in leading)]:
        blocks.append(grids.interval_grid(_findings_of(own), "Each arm's own rate", folded=True))
    blocks += [
        grids.exact_grid(_findings_of(comparisons)),
        grids.coverage_grid(results.scan(tables.RATE_COVERAGE).filter(**panel).collect()),
        grids.task_grid(tasks, "Counts per task", folded=True),
    ]
    return Section(f"Results: {first.label}" if first.label else "Results", blocks)


def _method_section(intervals: pl.DataFrame, coverage: pl.DataFrame) -> Section:
    level = intervals["level"][0]
    simulated = "No coverage study was run, so every interval is nominal only."
    if coverage.height:
        sample = f" Each has a seeded sample of {MOST_TASKS} of the task sizes, not all of them."
        simulated = (
            f"Coverage comes from {coverage['replicates'][0]:,} simulated studies "
            f"with this design's tasks and episodes, under {RESAMPLES} resamples."
            + sample
            * (intervals["tasks"] > MOST_TASKS).any()
            + " In the scenario fitted, task rates vary as observed; in breaks, a tenth of the "
            "tasks also always fail in the contrasted arm. An interval is called approximate "
            f"{level_percent(level)} only if its method covered at least "
            f"{percent(least_coverage(level), 0)} in both."
        )
    items = [
        "Weighted by task, every task counts once. Weighted by episode, every resolved episode "
        "does, so larger tasks count for more.",
        "The task is the unit. A resample picks tasks with replacement, each with all its "
        "episodes in every arm, and recomputes the difference within the resample.",
        "percentile reads the bootstrap distribution at rank max(1, ceil(pB)), and bca adjusts "
        "that for bias and skew. t is Student's interval over tasks. guarded is the t interval "
        "after adding a pseudo-task at each end of the possible range.",
        simulated,
    ]
    if "monte-carlo" in intervals["mode"]:
        items.append(
            "The MC error is the larger Monte Carlo standard error of the two bounds, in points."
        )
    return Section("Method", [Bullets(items)])


def _declarations(results: Results[RatesSettings]) -> tuple[Population, Matching | None]:
    if contract := results.facts.get("contract"):
        return Population(**contract["population"]), Matching(**contract["matching"])
    return results.settings.population or Population(), results.settings.matching


def _declaration_section(population: Population, matching: Matching | None) -> Section:
    rows = [[name.replace("_", " ").capitalize(), text] for name, text in population if text]
    if matching and matching.outcome_criteria:
        rows.append(["Outcome criteria", matching.outcome_criteria])
    for name, arm in matching.arms.items() if matching else ():
        conditions = "; ".join(f"{key}: {value}" for key, value in arm.conditions.items())
        rows.append([f"Arm {name}", ". ".join(filter(None, [arm.intervention, conditions]))])
    caption = "The author's declarations. The data can't confirm them."
    return Section(
        "Population and matching", [Grid(["What", "Declared"], rows, caption)] if rows else []
    )


def _limits(population: Population, arms: pl.DataFrame, contrasts: int) -> list[str]:
    declared = population.task_independence
    limits = [
        "That the tasks are independent. The intervals assume it, and the study has "
        + (f"declared it as {declared}." if declared else "left independence undeclared."),
        "How the system does on tasks unlike these. More episodes of the same tasks would not "
        "show it either.",
        "That the intervals hold the truth at their level in reality: coverage was at most "
        "simulated, under two scenarios.",
    ]
    if contrasts:
        limits.append("What caused a difference, unless the arms differ in nothing else.")
    if contrasts > 1:
        limits.append(
            f"A joint statement: each of the {contrasts:,} contrasts has its own interval."
        )
    if arms["unresolved"].sum():
        limits.append(
            "What happened in the unresolved episodes. If they differ from the rest, only the "
            "worst-case bounds hold."
        )
    return limits


def build_report(results: Results[RatesSettings]) -> Report:
    arms, intervals, coverage = (
        results.read(table)
        for table in (tables.RATE_ARMS, tables.RATE_INTERVALS, tables.RATE_COVERAGE)
    )
    panels: dict[tuple[str, str], list[Comparison]] = {}
    for comparison in _comparisons(gather_findings(intervals, coverage), arms):
        lead = comparison.by_task.lead
        panels.setdefault((lead["group_name"], lead["measure"]), []).append(comparison)
    measures = list(results.facts["values"])
    ordered = [panels[key] for key in sorted(panels, key=lambda k: (k[0], measures.index(k[1])))]
    leading = [comparison for panel in ordered for comparison in _leading(panel)]
    population, matching = _declarations(results)
    contrasts = sum(comparison.by_task.lead["baseline"] is not None for comparison in leading)
    return Report(
        headline(leading) + _NO_BASELINE * (not contrasts and any(len(p) > 1 for p in ordered)),
        [
            *(
                _panel_section(results, panel, figures=index < _MOST_PANELS_WITH_FIGURES)
                for index, panel in enumerate(ordered)
            ),
            _method_section(intervals, coverage),
            _declaration_section(population, matching),
        ],
        _limits(population, arms, contrasts),
        lead=[
            Callout(f"Gate failed: {check.name}: {check.message}", "bad")
            for check in results.checks
            if check.severity == "gate" and not check.passed
        ],
    )
