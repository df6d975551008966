"""The sections of a rates report."""

from collections.abc import Sequence

from evalplatform.claims.gates import failed_gates
from evalplatform.claims.scopes import THESE_TASKS
from evalplatform.errors import quote_list
from evalplatform.pipeline.steps import Results
from evalplatform.rates import tables
from evalplatform.rates.analysis.basis import Basis
from evalplatform.rates.analysis.bootstrap_results import gather_bootstrap_results
from evalplatform.rates.report import (
    advice,
    answer_blocks,
    audit_blocks,
    bootstrap_blocks,
    declarations,
    html_tables,
    leaderboard,
    paper,
    sequence_plots,
)
from evalplatform.rates.report.answer import headline, terminal_table
from evalplatform.rates.report.panels import Panel, panels
from evalplatform.rates.report.task_plots import task_plot
from evalplatform.rates.report.terms import TERMS
from evalplatform.rates.report.trend_page import build_trend_report
from evalplatform.rates.settings import Gate, RatesSettings
from evalplatform.reports.blocks import Block, Paragraph, Plot, Report, Section

_MOST_PANELS_WITH_FIGURES = 8
_MOST_CHANGE_GRIDS = 4
_MOST_TASK_PLOTS = 2
_SAFE_BOUND = "The safe bound also allows for rare extreme tasks, and alone passes a gate"
_NO_SAFE_BOUND = "A score with an open end has no safe bound, unless it is given a range"


def _meaning(results: Results[RatesSettings], panel: Panel) -> Paragraph:
    scale, values = panel.scale, results.facts["values"][panel.measure]
    text = (
        f"Values that counted as failure: {quote_list(values['failure'])}. As success: "
        f"{quote_list(values['success'])}."
    )
    if scale.reduce:
        some = "any" if scale.reduce == "pass@k" else "all"
        text += f" A task's {scale.noun} is the chance that {some} of {scale.k} episodes succeed."
    elif scale.is_score:
        better = "higher" if scale.higher_is_better else "lower"
        ends = "with an open end, seen " if scale.is_open_ended else ""
        text = f"A score {ends}from {scale.least:g} to {scale.greatest:g}; {better} is better."
    missing = results.settings.missing
    words = {"unresolved": "is left out", "failure": "counts as a failure"}
    return Paragraph(
        f"{text} An episode with an error or without a value {words[missing.errors]}, and one "
        f"that was planned and never ran {words[missing.absent]}."
    )


def _titled(title: str, panel: Panel, blocks: Sequence[Block], *, folded: bool = False) -> Section:
    return Section(f"{title}: {panel.label}" if panel.label else title, blocks, folded)


def _leaderboard_plots(panel: Panel, *, in_lead: bool) -> list[Plot]:
    matrix = leaderboard.matrix_plot(panel)
    if in_lead and panel.ranks["rank"].count() <= leaderboard.MOST_OPENING_ARMS:
        return [matrix]
    return [leaderboard.leaderboard_plot(panel, "leaderboard"), matrix]


def _has_rates_by_task(basis: Basis) -> bool:
    """With one episode a task, every point would lie at 0% or at 100%."""
    return basis.shared_tasks > 1 and any(arm.planned > basis.tasks for arm in basis.arms)


def _task_plots(panel: Panel) -> list[Plot]:
    """A judge's rates by task are uncorrected, so they don't stand among the results."""
    if panel.is_ranked or panel.scale.is_score or panel.scale.is_audited:
        return []
    shown = panel.leading[:_MOST_TASK_PLOTS]
    return [task_plot(panel, result) for result in shown if _has_rates_by_task(result.basis)]


def _answer_section(
    results: Results[RatesSettings], panel: Panel, *, figures: bool, in_lead: bool
) -> Section:
    blocks: list[Block] = []
    ranked = panel.is_ranked
    contrasts = panel.contrasts
    if ranked:
        ranks, pairs = leaderboard.leaderboard_grids(panel)
        blocks += [ranks, *_leaderboard_plots(panel, in_lead=in_lead)] if figures else [ranks]
        blocks.append(pairs)
    unit = " in points" if panel.scale.in_points else ""
    own = f"Each arm's {panel.scale.told_noun}, on all its tasks"
    if contrasts:
        safe = _NO_SAFE_BOUND if panel.scale.is_open_ended else _SAFE_BOUND
        caption = f"Differences in {panel.scale.told_noun}{unit}. {safe}"
        blocks.append(answer_blocks.answer_grid(panel, contrasts, caption, folded=ranked))
    blocks.append(answer_blocks.answer_grid(panel, panel.own_values, own, folded=ranked))
    blocks += audit_blocks.blocks(panel)
    blocks += [_meaning(results, panel), *answer_blocks.planning_blocks(panel)]
    blocks += _task_plots(panel) if figures else []
    for contrast in contrasts[:_MOST_CHANGE_GRIDS]:
        blocks += answer_blocks.change_grid(panel, contrast)
    if panel.scale.is_score:
        blocks.append(html_tables.score_grid(panel.rows(tables.RATE_TASK_SCORES).collect()))
    return _titled("Leaderboard" if ranked else "Results", panel, blocks)


def _lead_picture(every: Sequence[Panel], gates: Sequence[Gate]) -> Plot:
    if drawn := sequence_plots.sequence_plot(every, gates):
        return drawn
    if every[0].is_ranked:
        most_arms = leaderboard.MOST_OPENING_ARMS
        name = "leaders" if every[0].ranks["rank"].count() > most_arms else "leaderboard"
        return leaderboard.leaderboard_plot(every[0], name, most_arms)
    return answer_blocks.answers_plot("answers", [p for p in every if not p.is_ranked])


def _standings(panel: Panel) -> list[str]:
    """Those of the claims that lead: the ranks and the contrasts, or else each arm's value."""
    ranks = panel.ranks["standing"].to_list()
    standings = [*dict.fromkeys(ranks)]
    for result in panel.contrasts if ranks else panel.leading:
        answer = result.answers[panel.scope]
        # One task says nothing of others, but the headline still has an answer about it.
        is_undefined = answer.standing == "undefined"
        standings.append((result.answers[THESE_TASKS] if is_undefined else answer).standing)
    return standings


def build_report(results: Results[RatesSettings]) -> Report:
    if results.settings.trend:
        return build_trend_report(results)
    intervals, coverage, reconciliation = (
        results.read(table)
        for table in (tables.RATE_INTERVALS, tables.RATE_COVERAGE, tables.RATE_RECONCILIATION)
    )
    every = list(panels(results.scan, results.facts, results.settings))
    bootstraps, sections = gather_bootstrap_results(intervals, coverage), []
    for index, panel in enumerate(every):
        figures = index < _MOST_PANELS_WITH_FIGURES
        sections.append(_answer_section(results, panel, figures=figures, in_lead=index == 0))
        if not panel.scale.is_score:
            blocks = bootstrap_blocks.blocks(panel, bootstraps)
            title = "The judge's own counts" if panel.scale.is_audited else "Counts"
            sections.append(_titled(f"{title} and bootstraps", panel, blocks, folded=True))
    population, matching = declarations.declared(results)
    return Report(
        headline(every, reconciliation),
        [
            *sections,
            Section("The logs' own scores", answer_blocks.reconciliation_blocks(reconciliation)),
            declarations.declaration_section(population, matching),
        ],
        declarations.limits(population, every),
        lead=[*failed_gates(results.checks), _lead_picture(every, results.settings.gates)],
        standings=[standing for panel in every for standing in _standings(panel)],
        table=terminal_table(every),
        next_step=advice.next_step(advice.on_answers(every), results.checks),
        methods=paper.methods(every, results.settings, intervals, coverage),
        terms=TERMS,
    )
