"""The sections of a hazards report."""

import polars as pl

from evalplatform.hazards import tables
from evalplatform.hazards.analysis.mutants import ALPHA, LEAST_PAIRS_TO_SURVIVE
from evalplatform.hazards.checks import STATUS_MEANINGS
from evalplatform.hazards.reading.catalogue import BASELINE, Catalogue
from evalplatform.hazards.report import html_tables, plots
from evalplatform.hazards.report.answer import headline, score_sentence
from evalplatform.hazards.report.baseline import baseline_blocks
from evalplatform.hazards.report.success import success_views
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.hazards.steps import catalogue_of
from evalplatform.pipeline.steps import Results
from evalplatform.reports.blocks import Block, Bullets, Paragraph, Report, Section
from evalplatform.reports.wording import count, listing

_LIMITS = (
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


def _method_section(settings: HazardsSettings) -> Section:
    rule = f"its one-sided exact McNemar p, Holm-adjusted, is at most {ALPHA}"
    items = [
        "A mutant is an operator at one magnitude. Each of its episodes is paired with the "
        "baseline of the same task and seed. A pair is lost if only the baseline passed every "
        "check, and gained if only the mutant did.",
        f"A mutant is killed if {'any pair is lost' if settings.kill == 'any' else rule}. It has "
        f"survived if no more are lost than gained, over at least {LEAST_PAIRS_TO_SURVIVE} pairs "
        "whose baseline passed. It is refused if it changed nothing. A crash is never a kill.",
        "The score is killed over killed and survived.",
        "A hazard is "
        + "; ".join(f"{status} if {meaning}" for status, meaning in STATUS_MEANINGS.items())
        + ". A hazard that the catalogue gates with fail must be caught.",
    ]
    return Section("Method", [Bullets(items)], folded=True)


def _catalogue_section(catalogue: Catalogue, matrix: pl.DataFrame) -> Section:
    blocks: list[Block] = [plots.matrix_plot(matrix)] if matrix.height else []
    reasons = [f"{hazard.id}: {hazard.reason}" for hazard in catalogue.hazards if hazard.reason]
    version = catalogue.version and f", version {catalogue.version}"
    title = catalogue.name and f"Catalogue: {catalogue.name}{version}."
    about = " ".join(filter(None, (title, catalogue.source)))
    blocks += [Paragraph(text) for text in (about, catalogue.notes, *reasons) if text]
    return Section("Hazards, checks and operators", [*blocks, html_tables.operator_grid(catalogue)])


def build_report(results: Results[HazardsSettings]) -> Report:
    catalogue = catalogue_of(results)
    coverage, mutants, escapes, goals = map(
        results.read, (tables.COVERAGE, tables.MUTANTS, tables.ESCAPES, tables.TASKS)
    )
    used = ("operator", "magnitude", "status", "passed", "hazards_seen", "hazards_absent")
    episodes = results.scan(tables.EPISODES).select(used).collect()
    has_mutants = (episodes["operator"] != BASELINE).any()
    observed = not episodes.is_empty()
    blind_spots: list[Block] = [
        html_tables.hazard_grid(coverage, catalogue, observed=observed, has_mutants=has_mutants)
    ]
    blind_spots += html_tables.escape_grids(escapes) if escapes.height else []
    policies = mutants.partition_by("policy", maintain_order=True) if has_mutants else []
    suites = (
        html_tables.suite_grids(goals, results.read(tables.TASK_COVERAGE)) if goals.height else []
    )
    hazards = results.read(tables.BASELINE_HAZARDS)
    blocks = baseline_blocks(hazards, success_views(results)) if observed else []
    first = [Section("Blind spots", blind_spots), Section("Unfaulted episodes", blocks)]
    if escapes.height:
        blind_spots.insert(0, plots.escape_plot(escapes, episodes))
    sections = [
        *(first if has_mutants else reversed(first)),
        _catalogue_section(catalogue, results.read(tables.MATRIX)),
        *(_policy_section(results, own) for own in policies),
        Section("Tasks and suites", suites),
        _method_section(results.settings),
    ]
    limits = [*_LIMITS, *(_MUTANT_LIMITS if has_mutants else _BASELINE_LIMITS if observed else ())]
    return Report(headline(results, episodes), sections, limits)
