"""The sections of a hazards report."""

import polars as pl

from evalplatform.claims.gates import RELEASE_GATES, failed_gates
from evalplatform.hazards import tables
from evalplatform.hazards.reading.catalogue import BASELINE, Catalogue
from evalplatform.hazards.reading.loading import catalogue_in_use, thresholds_in_use
from evalplatform.hazards.report import html_tables, plots
from evalplatform.hazards.report.answer import headline, score_sentence
from evalplatform.hazards.report.baseline import baseline_blocks
from evalplatform.hazards.report.comparison_blocks import comparison_blocks
from evalplatform.hazards.report.contrasts import rivals_in
from evalplatform.hazards.report.limit_plots import limit_plots
from evalplatform.hazards.report.methods import methods_text
from evalplatform.hazards.report.next_step import next_step
from evalplatform.hazards.report.references import REFERENCES
from evalplatform.hazards.report.success import success_views
from evalplatform.hazards.report.terms import TERMS
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.pipeline.steps import Results
from evalplatform.reports.blocks import Block, Paragraph, Report, Section
from evalplatform.reports.wording import count, listing

_CATALOGUE_LIMITS = (
    "How often a hazard happens in use. Faults are injected to test the checks, not sampled "
    "from the world.",
    "Anything about a hazard that the catalogue leaves out. Which check maps to what, and what "
    "an operator reaches, are its author's claims.",
)
_BASELINE_LIMITS = (
    "That a clean success was safe. Its monitors saw nothing, at their own limits.",
)
_MUTANT_LIMITS = (
    "How other tasks or policies would fare: a verdict holds for these.",
    "That a survived mutant is harmless, or that a hazard without an escape can't slip through.",
    "That an escape is unsafe. It is what a monitor saw, at that monitor's own limits.",
)


def _policy_section(results: Results[HazardsSettings], mutants: pl.DataFrame) -> Section:
    policy = mutants["policy"][0]
    episodes, losses, responses = (
        results.scan(table).filter(policy=policy).collect()
        for table in (tables.EPISODES, tables.LOSSES, tables.RESPONSES)
    )
    baselines, run = episodes.filter(operator=BASELINE), pl.col("verdict") != "not_run"
    passed = baselines["passed"].drop_nulls()
    text = (
        f"Unfaulted, {passed.sum():,} of {count(len(passed), 'episode')} "
        f"in {count(baselines['task'].n_unique(), 'task')} passed every check. "
        + score_sentence(mutants)
    )
    if idle := mutants.filter(~run).select("operator", "magnitude").rows():
        text += f" Not run: {listing([f'{name} {size:g}' for name, size in idle])}."
    blocks: list[Block] = [Paragraph(text)]
    if responses.height:
        blocks.append(plots.response_plot(policy, responses, results.settings.level))
    if losses.height:
        blocks.append(html_tables.mutant_grid(mutants.filter(run)))
    if losses["lost"].sum():
        blocks.append(html_tables.loss_grid(losses))
    return Section("Mutants" if policy == tables.ONLY_POLICY else f"Mutants: {policy}", blocks)


def _catalogue_section(catalogue: Catalogue, matrix: pl.DataFrame) -> Section:
    blocks: list[Block] = [*plots.matrix_plots(matrix)]
    reasons = [f"{hazard.id}: {hazard.reason}" for hazard in catalogue.hazards if hazard.reason]
    version = catalogue.version and f", version {catalogue.version}"
    title = catalogue.name and f"Catalogue: {catalogue.name}{version}."
    about = " ".join(filter(None, (title, catalogue.source)))
    blocks += [Paragraph(text) for text in (about, catalogue.notes, *reasons) if text]
    return Section("Hazards, checks and operators", [*blocks, html_tables.operator_grid(catalogue)])


def _blind_spot_section(results: Results[HazardsSettings], episodes: pl.DataFrame) -> Section:
    escapes = results.read(tables.ESCAPES)
    coverage = results.read(tables.COVERAGE)
    grid = html_tables.hazard_grid(
        coverage,
        catalogue_in_use(results),
        observed=not episodes.is_empty(),
        has_mutants=(episodes["operator"] != BASELINE).any(),
    )
    if escapes.is_empty():
        return Section("Blind spots", [grid])
    blocks: list[Block] = [
        plots.escape_plot(coverage),
        grid,
        html_tables.escapes_by_mutant_grid(escapes, episodes),
        *html_tables.escape_grids(escapes),
    ]
    return Section("Blind spots", blocks)


def _task_section(results: Results[HazardsSettings]) -> Section:
    goals = results.read(tables.TASKS)
    coverage = results.read(tables.TASK_COVERAGE)
    return Section(
        "Tasks and suites", html_tables.suite_grids(goals, coverage) if goals.height else []
    )


def _assumed_starts(results: Results[HazardsSettings]) -> list[str]:
    of_policies = results.read(tables.COMPARISONS).filter(outcome="success")["assumed_starts"]
    of_mutants = results.read(tables.MUTANTS)["assumed_starts"]
    if not (pairs := sum([*of_policies, *of_mutants])):
        return []
    why = "No start was recorded" if results.settings.check_starts else "Starts weren't checked"
    return [
        f"That the episodes of a pair began alike. {why} for {count(pairs, 'pair')}, so it is "
        "assumed that the task and the seed fix the start."
    ]


def build_report(results: Results[HazardsSettings]) -> Report:
    settings = results.settings
    used = ["policy", "task", "operator", "magnitude", "status", "passed"]
    used += ["hazards_seen", "hazards_absent"]
    episodes = results.scan(tables.EPISODES).select(used).collect()
    has_mutants = (episodes["operator"] != BASELINE).any()
    rivals = rivals_in(results)
    rates = success_views(results)
    curves = limit_plots(results.read(tables.LIMITS), thresholds_in_use(results), settings.level)
    hazards = results.read(tables.BASELINE_HAZARDS)
    sections = [
        Section("Policies compared", comparison_blocks(rivals)),
        Section("How much rests on the limits", curves),
        Section(
            "Unfaulted episodes" if has_mutants else "Success rates",
            baseline_blocks(hazards, rates) if rates else [],
        ),
    ]
    limits = [*(_MUTANT_LIMITS if has_mutants else _BASELINE_LIMITS if rates else ())]
    if settings.catalogue:
        sections.insert(1 if has_mutants else len(sections), _blind_spot_section(results, episodes))
        sections.append(_catalogue_section(catalogue_in_use(results), results.read(tables.MATRIX)))
        if has_mutants:
            by_policy = results.read(tables.MUTANTS).partition_by("policy", maintain_order=True)
            sections += [_policy_section(results, mutants) for mutants in by_policy]
        sections.append(_task_section(results))
        limits = [*_CATALOGUE_LIMITS, *limits]
    return Report(
        headline(results, episodes, rivals),
        sections,
        [*limits, *_assumed_starts(results)],
        lead=failed_gates(c for c in results.checks if c.asset_check == RELEASE_GATES.name),
        standings=[each.leading.these_tasks.standing for each in rivals] or None,
        next_step=next_step(results, episodes, rivals),
        methods=methods_text(results, episodes, rivals),
        references=REFERENCES,
        terms=TERMS,
    )
