"""The sections of a hazards report."""

import polars as pl

from evalplatform.claims.gates import RELEASE_GATES, failed_gates
from evalplatform.hazards import tables
from evalplatform.hazards.analysis.mutants import ALPHA, LEAST_PAIRS_TO_SURVIVE
from evalplatform.hazards.checks import STATUS_MEANINGS
from evalplatform.hazards.reading.catalogue import BASELINE, Catalogue
from evalplatform.hazards.reading.loading import catalogue_in_use, thresholds_in_use
from evalplatform.hazards.report import html_tables, plots
from evalplatform.hazards.report.answer import headline, score_sentence
from evalplatform.hazards.report.baseline import baseline_blocks
from evalplatform.hazards.report.comparison_blocks import comparison_blocks
from evalplatform.hazards.report.contrasts import rivals_in
from evalplatform.hazards.report.limit_plots import limit_plots
from evalplatform.hazards.report.success import success_views
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.pipeline.steps import Results
from evalplatform.reports.blocks import Block, Bullets, Paragraph, Report, Section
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
_SUCCESS_METHOD = (
    "A success rate is the mean of the tasks' shares of unfaulted episodes that passed every "
    "check. A clean success also had no hazard."
)
_COMPARISON_METHOD = (
    "Two policies are compared on the tasks and seeds on which both have a result. The interval "
    "for these tasks comes from how the pairs' differences vary within each task, and that for "
    "similar tasks from how the tasks' differences vary. Each is Student's interval after two "
    "extreme pseudo-observations are added, much as in Bonett and Price (2012). With several "
    "policies, a difference is claimed only if it holds under Holm's adjustment."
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


def _mutant_method(settings: HazardsSettings) -> list[str]:
    rule = f"its one-sided exact McNemar p, Holm-adjusted, is at most {ALPHA}"
    return [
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


def _catalogue_section(catalogue: Catalogue, matrix: pl.DataFrame) -> Section:
    blocks: list[Block] = [plots.matrix_plot(matrix)] if matrix.height else []
    reasons = [f"{hazard.id}: {hazard.reason}" for hazard in catalogue.hazards if hazard.reason]
    version = catalogue.version and f", version {catalogue.version}"
    title = catalogue.name and f"Catalogue: {catalogue.name}{version}."
    about = " ".join(filter(None, (title, catalogue.source)))
    blocks += [Paragraph(text) for text in (about, catalogue.notes, *reasons) if text]
    return Section("Hazards, checks and operators", [*blocks, html_tables.operator_grid(catalogue)])


def _blind_spot_section(results: Results[HazardsSettings], episodes: pl.DataFrame) -> Section:
    escapes = results.read(tables.ESCAPES)
    grid = html_tables.hazard_grid(
        results.read(tables.COVERAGE),
        catalogue_in_use(results),
        observed=not episodes.is_empty(),
        has_mutants=(episodes["operator"] != BASELINE).any(),
    )
    if escapes.is_empty():
        return Section("Blind spots", [grid])
    blocks: list[Block] = [
        plots.escape_plot(escapes, episodes),
        grid,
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
    used = ("policy", "operator", "magnitude", "status", "passed", "hazards_seen", "hazards_absent")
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
    method = [_SUCCESS_METHOD] * bool(rates) + [_COMPARISON_METHOD] * bool(rivals)
    limits = [*(_MUTANT_LIMITS if has_mutants else _BASELINE_LIMITS if rates else ())]
    if settings.catalogue:
        sections.insert(1 if has_mutants else len(sections), _blind_spot_section(results, episodes))
        sections.append(_catalogue_section(catalogue_in_use(results), results.read(tables.MATRIX)))
        if has_mutants:
            by_policy = results.read(tables.MUTANTS).partition_by("policy", maintain_order=True)
            sections += [_policy_section(results, mutants) for mutants in by_policy]
        sections.append(_task_section(results))
        method += _mutant_method(settings)
        limits = [*_CATALOGUE_LIMITS, *limits]
    return Report(
        headline(results, episodes, rivals),
        [*sections, Section("Method", [Bullets(method)], folded=True)],
        [*limits, *_assumed_starts(results)],
        lead=failed_gates(c for c in results.checks if c.asset_check == RELEASE_GATES.name),
        standings=[each.leading.these_tasks.standing for each in rivals] or None,
    )
