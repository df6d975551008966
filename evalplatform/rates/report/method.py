"""How a rates report was computed, what its author declared, and what it doesn't show."""

from collections.abc import Iterator, Sequence

import polars as pl

from evalplatform.pipeline.steps import Results
from evalplatform.rates.analysis.basis import Basis
from evalplatform.rates.analysis.simulation import MOST_TASKS, RESAMPLES
from evalplatform.rates.report.panels import Panel
from evalplatform.rates.settings import Matching, Population, RatesSettings
from evalplatform.reports.blocks import Bullets, Grid, Section
from evalplatform.reports.wording import percent
from evalplatform.stats.proportions import least_coverage


def _bootstrap_method(intervals: pl.DataFrame, coverage: pl.DataFrame) -> Iterator[str]:
    yield (
        "The bootstraps stand beside the answers. A resample picks tasks with replacement, each "
        "with all its episodes in every arm. Weighted by episode, larger tasks count for more. "
        "percentile reads the distribution at rank max(1, ceil(pB)), bca adjusts that for bias and "
        "skew, and t is Student's interval over tasks."
    )
    if "monte-carlo" in intervals["mode"]:
        yield "The MC error is the larger Monte Carlo standard error of the two bounds, in points."
    if coverage.is_empty():
        yield "No coverage study was run."
        return
    text = (
        f"Coverage comes from {coverage['replicates'][0]:,} simulated studies with this design's "
        f"tasks and episodes, under {RESAMPLES} resamples."
    )
    if (intervals["tasks"] > MOST_TASKS).any():
        text += f" Each has a seeded sample of {MOST_TASKS} of the task sizes, not all of them."
    yield (
        f"{text} In the scenario fitted, task rates vary as observed; in breaks, a tenth of the "
        "tasks also always fail in the contrasted arm. A method falls short if it covered under "
        f"{percent(least_coverage(intervals['level'][0]), 0)} in either."
    )


def _bases(panels: Sequence[Panel]) -> list[Basis]:
    return [result.basis for panel in panels for result in panel.results]


def method_section(
    panels: Sequence[Panel], intervals: pl.DataFrame, coverage: pl.DataFrame
) -> Section:
    items = [
        "Every task counts once, and a contrast is taken over the tasks that both arms resolved. "
        "The worst case puts every missing episode at one end of the range, then at the other.",
        "On these tasks, the interval rests on how episodes vary within each task. With one "
        "episode a task it rests on how tasks vary, which is at least as much. On similar tasks it "
        "is Student's over tasks.",
        "Each interval first adds two extreme tasks or episodes: at the extremes that were seen, "
        "or with fewer than 20, at the ends of the possible range. The safe bound always puts them "
        "at the ends, and only it can pass a gate.",
    ]
    if any(basis.clusters for basis in _bases(panels)):
        items.append(
            "With clusters, the interval on similar tasks rests on the cluster jackknife with "
            "Satterthwaite's degrees of freedom. The safe bound also allows for unseen, extreme "
            "clusters."
        )
    if any(basis.is_audited for basis in _bases(panels)):
        items.append(
            "A judge's mean is corrected by its mean error on the episodes that people labelled, "
            "by prediction-powered inference (PPI++; Angelopoulos, Duchi and Zrnic, 2023). The "
            "interval for that error is guarded like any other."
        )
    if any(basis.is_sequential for basis in _bases(panels)):
        items.append(
            "Where a gate is sequential, one interval takes the place of those above: a betting "
            "confidence sequence (Waudby-Smith and Ramdas, 2024), mixed over fixed stakes. It "
            "holds after every task at once."
        )
    if any(basis.slice for basis in _bases(panels)):
        items.append(
            "Slices are exploratory. Their intervals hold together, by Bonferroni's method."
        )
    if any(panel.ranks.height for panel in panels):
        items.append(
            "Every pair of arms is tested on the tasks common to all, under Holm's adjustment. An "
            "arm's ranks run from 1 plus the arms shown to be better, to the number of arms minus "
            "those shown to be worse."
        )
    if intervals.height:
        items += _bootstrap_method(intervals, coverage)
    return Section("Method", [Bullets(items)], folded=True)


def declarations(results: Results[RatesSettings]) -> tuple[Population, Matching | None]:
    contract = results.facts.get("contract")
    matching = Matching(**contract["matching"]) if contract else results.settings.matching
    return results.settings.population_in(results.facts), matching


def declaration_section(population: Population, matching: Matching | None) -> Section:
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


def limits(population: Population, panels: Sequence[Panel]) -> list[str]:
    declared = population.task_independence
    units = "clusters" if any(basis.clusters for basis in _bases(panels)) else "tasks"
    contrasts = sum(len(panel.contrasts) for panel in panels)
    found = [
        f"That the {units} are independent. What carries over rests on it, and the study has "
        + (f"declared it as {declared}." if declared else "left independence undeclared."),
        "How the system does on tasks unlike these.",
        "A rare collapse that none of these episodes had. Only the safe bound allows for one.",
        "That the intervals hold the truth at their level in reality: coverage was only simulated.",
    ]
    if contrasts or any(panel.ranks.height for panel in panels):
        found.append("What caused a difference, unless the arms differ in nothing else.")
    if contrasts > 1:
        found.append(
            f"A joint statement of the {contrasts:,} contrasts: each has its own interval."
        )
    if not all(basis.is_complete for basis in _bases(panels)):
        found.append(
            "What happened in the unresolved and absent episodes. If they differ from the rest, "
            "only the worst-case bounds hold."
        )
    return found
