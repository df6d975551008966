"""What a rates study's author declared, and what its result doesn't show."""

from collections.abc import Sequence

from evalplatform.pipeline.steps import Results
from evalplatform.rates.analysis.basis import Basis
from evalplatform.rates.report.panels import Panel
from evalplatform.rates.settings import Matching, Population, RatesSettings
from evalplatform.reports.blocks import Grid, Section


def _bases(panels: Sequence[Panel]) -> list[Basis]:
    return [result.basis for panel in panels for result in panel.results]


def declared(results: Results[RatesSettings]) -> tuple[Population, Matching | None]:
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
