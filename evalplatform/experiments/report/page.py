"""An experiment's report, in the seven parts that a reviewer expects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import polars as pl

from evalplatform.claims.answers import ANSWERS, answers_in
from evalplatform.experiments import phrases, tables
from evalplatform.experiments.analysis.benchmarks import Suite, read_suites
from evalplatform.experiments.analysis.checklist import FAIL
from evalplatform.experiments.analysis.effect_scales import SHIFT, SUPERIORITY, TRIMMED
from evalplatform.experiments.analysis.gates import USER_GATES
from evalplatform.experiments.analysis.observations import SOURCES, observe
from evalplatform.experiments.analysis.readings import ContrastReading, as_answered, read_contrasts
from evalplatform.experiments.plan_sections import Outcome
from evalplatform.experiments.report import (
    advice,
    exports,
    html_tables,
    method,
    outcome_tables,
    paper,
    plots,
    task_plots,
)
from evalplatform.experiments.report.benchmark_blocks import (
    BENCHMARK_LIMIT,
    benchmark_forest,
    benchmark_grid,
)
from evalplatform.experiments.report.benchmark_text import benchmark_rows
from evalplatform.experiments.report.discussion import discussion
from evalplatform.experiments.report.headline import Study, headline
from evalplatform.experiments.report.sentences import levels_by_contrast
from evalplatform.experiments.report.summary_plots import summary_plot
from evalplatform.experiments.report.terms import TERMS
from evalplatform.experiments.report.trend_page import build_trend_report
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.reports.blocks import Block, Callout, Paragraph, Report, Section, Tone
from evalplatform.reports.wording import capitalised, count, listing

_MOST_UNIT_PANELS = 24
_MOST_UNIT_POINTS = 400_000
_MOST_COSTS = 3
_MOST_SUITES = 24
_MOST_SUITE_PANELS = 4
_MOST_TERMINAL_BENCHMARKS = 10
_LEAST_PROFILE_UNITS = 20
_BLIND_SPOTS = {
    SHIFT: "A shift is no difference of medians, and its test is no test of them.",
    SUPERIORITY: "A share of wins says nothing of how large a win is.",
    TRIMMED: "A trimmed contrast is blind to the highest and the lowest quarter of the units.",
}


def _contrast_blocks(results: Study, readings: Sequence[ContrastReading]) -> Iterator[Block]:
    families: dict[tuple[str, str], list[ContrastReading]] = {}
    for reading in readings:
        families.setdefault((reading.row["role"], reading.row["family"]), []).append(reading)
    yield from (
        html_tables.contrast_grid(members, results.settings) for members in families.values()
    )
    measured = [reading for reading in readings if reading.row["estimate"] is not None]
    if not measured:
        return
    yield from plots.whole_forest(readings)
    largest = max(reading.row["units"] for reading in measured)
    shown = measured[: min(_MOST_UNIT_PANELS, max(1, _MOST_UNIT_POINTS // largest))]
    units = results.scan(tables.UNITS)
    panels = [(f, units.filter(contrast=f.row["contrast"]).collect()) for f in shown]
    yield from plots.units_plots(
        panels, bool(results.settings.design.paired), len(measured) - len(shown)
    )
    if standing := [reading for reading in measured if not reading.is_contradicted]:
        yield html_tables.effect_grid(standing)
    if of_means := [reading for reading in standing if reading.alternatives]:
        yield html_tables.sensitivity_grid(of_means)
        yield html_tables.influence_grid(of_means)


def _distributions(results: Study, outcome: Outcome) -> Iterator[Block]:
    frames = {
        table: results.scan(table).filter(outcome=outcome.name).collect() for table in SOURCES
    }
    conditions = observe(outcome, frames).conditions.values()
    if curves := {own.name: own.analysed(outcome) for own in conditions if len(own.observed.unit)}:
        if outcome.horizon:
            yield plots.survival_plot(curves, outcome)
        elif min(len(runs.units) for runs in curves.values()) >= _LEAST_PROFILE_UNITS:
            yield task_plots.profile_plot(curves, outcome, results.settings.level)


def _trade_offs(results: Study) -> Iterator[Block]:
    outcomes = results.settings.outcomes
    summaries = results.read(tables.SUMMARIES)
    qualities = [o for o in outcomes if o.better == "higher" and o.type in ("binary", "continuous")]
    costs = [o for o in outcomes if o.better == "lower" and o.type in ("continuous", "time")]
    pairs = product(qualities[:1], costs[:_MOST_COSTS])
    yield from filter(None, (task_plots.trade_off_plot(summaries, *pair) for pair in pairs))


def _outcome_blocks(results: Study, outcome: Outcome) -> Iterator[Block]:
    summaries = results.read(tables.SUMMARIES)
    disagreement = results.read(tables.DISAGREEMENT)
    yield from outcome_tables.summary_grid(summaries, outcome, by_stratum=False)
    yield from outcome_tables.summary_grid(summaries, outcome, by_stratum=True)
    if outcome.categories:
        yield outcome_tables.rating_counts_grid(results.read(tables.RATING_COUNTS), outcome)
    if outcome.type in ("time", "continuous"):
        yield from _distributions(results, outcome)
    if outcome.ratings:
        yield outcome_tables.agreement_grid(
            results.read(tables.AGREEMENT), outcome, results.settings.level
        )
    if outcome.name in disagreement["outcome"]:
        yield outcome_tables.disagreement_grid(disagreement, outcome)


def _result_blocks(
    results: Study, readings: Sequence[ContrastReading], suites: Sequence[Suite]
) -> Iterator[Block]:
    if not results.facts["has_data"]:
        yield Paragraph("There is no data yet.")
        yield from _contrast_blocks(results, readings)
        return
    yield from map(benchmark_grid, suites[:_MOST_SUITES])
    yield from _contrast_blocks(results, readings)
    yield from _trade_offs(results)
    for outcome in results.settings.outcomes:
        yield from _outcome_blocks(results, outcome)
    yield html_tables.ledger_grid(results.scan(tables.LEDGER))
    if (failures := results.read(tables.FAILURES)).height:
        yield html_tables.failures_grid(failures)
    if (controls := results.read(tables.CONTROLS)).height:
        yield html_tables.controls_grid(controls)


def _limits(results: Study, readings: Sequence[ContrastReading]) -> Iterator[str]:
    settings = results.settings
    if results.facts["has_data"]:
        yield (
            "Intervals describe units like these, drawn independently. They don't repair a biased "
            "design, and say nothing of other workloads."
        )
    if readings:
        yield "Unlike the adjusted p, the intervals don't allow for the number of comparisons."
        yield "An inconclusive contrast doesn't show that the conditions are equal."
        yield (
            "With few units, every interval covers less than its level on skewed or rare outcomes, "
            "and the bootstrap intervals do so on any outcome."
        )
        yield (
            "That the plan preceded the data is the author's word: its changes are tracked only "
            "from its first run here."
        )
    estimands = {reading.row["estimand"] for reading in readings}
    yield from (text for estimand, text in _BLIND_SPOTS.items() if estimand in estimands)
    if any(outcome.non_event == "censored" for outcome in settings.outcomes):
        yield "Censoring is assumed to be unrelated to how long a run would have taken."
    if any(outcome.ratings for outcome in settings.outcomes):
        yield "Ratings are those of these raters. Agreement doesn't show that they are right."
    if settings.planning:
        yield "Power assumes normal unit summaries with the given SD, which is itself uncertain."


def _lead(
    results: Study,
    readings: Sequence[ContrastReading],
    suites: Sequence[Suite],
    gates: pl.DataFrame,
) -> Iterator[Block]:
    for check in (c for c in results.checks if c.asset_check == USER_GATES.name):
        outcome: tuple[str, Tone] = ("passed", "good") if check.passed else ("failed", "bad")
        yield Callout(
            f"The gate “{check.name}” {outcome[0]}. {capitalised(check.message)}", outcome[1]
        )
    failed = [phrases.spaced(name) for name in gates.filter(status=FAIL)["gate"]]
    if failed and results.settings.quality_gates == "required":
        yield Callout(
            f"{count(len(failed), 'quality gate')} failed: {listing(failed, 11)}. "
            "The table of gates says what each needs."
        )
    if compared := [suite for suite in suites if suite.compared]:
        yield benchmark_forest(compared[:_MOST_SUITE_PANELS])
    drawn = {suite.planned.contrast for suite in compared}
    measured = {each.row["contrast"] for each in readings if each.row["estimate"] is not None}
    if measured - drawn:
        yield plots.opening_forest(readings)
    elif results.facts["has_data"] and not compared:
        yield from summary_plot(results)


def _suites(results: Study, readings: Sequence[ContrastReading]) -> list[Suite]:
    """Runs that contradict the design show nothing of a single benchmark either."""
    suites = read_suites(results.read(tables.BENCHMARKS), results.facts, results.settings)
    numbers = (reading.row["contrast"] for reading in readings if not reading.is_contradicted)
    return [suites[number] for number in numbers if number in suites]


def _shortened(sections: Sequence[Section], settings: ExperimentSettings) -> list[Section]:
    """For a routine check: the results first, and folded away what the author wrote nothing in."""
    has_words = {
        "Research question": settings.question,
        "Discussion": True,
        "Threats to validity": any(settings.threats.model_dump().values()),
        "Instrument and protocol amendments": settings.amendments,
    }
    shown = [s for s in sections if s.title == "Results" or has_words.get(s.title)]
    return [*shown, *(replace(s, folded=True) for s in sections if s not in shown)]


def build_report(results: Study) -> Report:
    settings = results.settings
    if settings.trend:
        return build_trend_report(results)
    facts = results.facts
    gates = results.read(tables.GATES)
    planned = read_contrasts(
        results.read(tables.CONTRASTS), results.read(tables.SENSITIVITY), settings
    )
    answers = answers_in(results.read(ANSWERS))
    if facts["has_data"]:
        planned = as_answered(planned, answers)
    planned.sort(key=lambda reading: reading.row["role"] != "confirmatory")
    readings = planned if facts["has_data"] else []
    levels = levels_by_contrast(results.scan(tables.CONTRASTS), results.scan(tables.UNITS))
    suites = _suites(results, readings)
    sections = [
        Section("Research question", [Paragraph(settings.question or method.NOT_STATED)]),
        Section("Method", method.method(results), folded=facts["has_data"]),
        Section("Results", list(_result_blocks(results, planned, suites))),
        Section("Discussion", list(discussion(readings, levels, settings))),
        Section("Threats to validity", method.threats(results)),
        Section("Reproduction", method.reproduction(results), folded=True),
        Section("Instrument and protocol amendments", method.amendments(results)),
        Section("Quality gates", [html_tables.gates_grid(gates)]),
    ]
    if settings.quality_gates == "advisory":
        sections = _shortened(sections, settings)
    attachments = {"plan.json": exports.plan_file(settings, results.origin)}
    if planned:
        attachments["contrasts.md"] = exports.markdown_table(planned, settings, results.origin)
        attachments["contrasts.tex"] = exports.latex_table(planned, settings, results.origin)
    lead = list(_lead(results, readings, suites, gates))
    limits = list(_limits(results, readings))
    limits += [BENCHMARK_LIMIT] if suites else []
    table = benchmark_rows(suites[0], _MOST_TERMINAL_BENCHMARKS) if len(suites) == 1 else []
    text = headline(results, readings, levels, suites)
    return Report(
        text,
        sections,
        limits,
        lead,
        attachments,
        table=table,
        next_step=advice.next_step(results, advice.on_results(results, readings, suites)),
        methods=paper.methods(results, readings, suites),
        terms=TERMS,
    )
