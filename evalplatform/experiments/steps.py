"""The steps of an experiment, and the settings that each is given."""

from collections.abc import Sequence
from dataclasses import asdict

import polars as pl

from evalplatform.claims.answers import ANSWERS, Answer, answers_frame
from evalplatform.claims.trend_tables import TREND_CHANGES, TREND_POINTS, TREND_TABLES
from evalplatform.experiments import tables
from evalplatform.experiments.analysis import checklist, claims, design_checks
from evalplatform.experiments.analysis.benchmarks import (
    benchmark_table,
    has_benchmarks,
    read_suites,
)
from evalplatform.experiments.analysis.caveats import CAVEATS, caveat_checks
from evalplatform.experiments.analysis.contrasts import analyse
from evalplatform.experiments.analysis.families import PlannedContrast, planned_contrasts
from evalplatform.experiments.analysis.gaps import missing_runs
from evalplatform.experiments.analysis.gates import USER_GATES, Judged, gate_checks
from evalplatform.experiments.analysis.observations import SOURCES, observe
from evalplatform.experiments.analysis.planning import (
    piloted_assumptions,
    planning_table,
    stated_assumptions,
)
from evalplatform.experiments.analysis.readings import ContrastReading, as_answered, read_contrasts
from evalplatform.experiments.analysis.registration import (
    PLAN_PARTS,
    PLAN_UNCHANGED,
    amendment_checks,
    review_plan,
)
from evalplatform.experiments.analysis.reliability import rater_agreement
from evalplatform.experiments.analysis.summaries import rating_counts, summarise
from evalplatform.experiments.analysis.trend_series import benchmark_series, gates_on_newest
from evalplatform.experiments.reading.loading import LOADED, load_frame, load_study
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.pipeline.schema import Table
from evalplatform.pipeline.steps import (
    INPUT_UNAMBIGUOUS,
    READING_SETTINGS,
    SUMMARY_ROWS_CORRECTION,
    Check,
    Step,
    StepContext,
    StepOutput,
    no_rows,
)
from evalplatform.trends.findings import TREND, change_answers, find_trends
from evalplatform.trends.newest import newest_of_each
from evalplatform.trends.order import in_order

Context = StepContext[ExperimentSettings]


def _load(context: Context) -> StepOutput:
    """`context.given` is a Python function's frame, or the frames of `compare` by their files."""
    settings = context.settings
    if context.given is None:
        loaded = load_study(context.folder, settings)
    else:
        loaded = load_frame(context.given, settings)
    ledger = loaded.tables[tables.LEDGER]
    controls = loaded.tables[tables.CONTROLS]
    checks = []
    # These speak against the design. A pair that lacks a partner is only missing data.
    on_design = []
    if ledger.height and settings.design.condition and not settings.trend:
        pairing = design_checks.pairing_fits(ledger, settings.design, context.spelling)
        checks += [design_checks.runs_complete(ledger), pairing]
        if not settings.design.paired:
            on_design.append(pairing)
    if controls.height:
        balance = design_checks.controls_balanced(controls)
        checks.append(balance)
        on_design.append(balance)
    facts = {
        "has_data": ledger.height > 0,
        "contrasts": [asdict(contrast) for contrast in loaded.contrasts],
        "design_faults": {check.name: check.message for check in on_design if not check.passed},
        "how_to_repeat": loaded.how_to_repeat,
    }
    declared = loaded.exclusions[: len(context.settings.exclude)]
    facts["excluded_for"] = list(dict.fromkeys(each.reason for each in declared if each.rows))
    return StepOutput(
        loaded.tables, checks, loaded.exclusions, loaded.rows_read, loaded.notes, facts
    )


def _planned(context: Context) -> list[PlannedContrast]:
    return planned_contrasts(context.facts)


def _sources(context: Context) -> dict[Table, pl.DataFrame]:
    return {table: context.read(table) for table in SOURCES}


def _compare(context: Context) -> StepOutput:
    settings = context.settings
    frames = _sources(context)
    observed = {outcome.name: observe(outcome, frames) for outcome in settings.outcomes}
    written = {
        tables.SUMMARIES: summarise(observed.values(), settings.level),
        tables.RATING_COUNTS: rating_counts(settings.outcomes, frames),
        **analyse(observed, _planned(context), settings, context.map_blocks),
    }
    readings = read_contrasts(written[tables.CONTRASTS], written[tables.SENSITIVITY], settings)
    return StepOutput(written, caveat_checks(readings))


def _compare_benchmarks(context: Context) -> StepOutput:
    settings = context.settings
    outcomes = [each for each in settings.outcomes if has_benchmarks(settings.design, each)]
    frames = _sources(context) if outcomes and context.facts["has_data"] else None
    observed = {each.name: observe(each, frames) for each in outcomes} if frames else {}
    table = benchmark_table(observed, context.scan(tables.RUNS), _planned(context), settings.level)
    return StepOutput({tables.BENCHMARKS: table})


def _agree(context: Context) -> StepOutput:
    settings = context.settings
    ratings = context.read(tables.RATINGS)
    return StepOutput(rater_agreement(ratings, settings.outcomes, settings.level))


def _plan(context: Context) -> StepOutput:
    settings = context.settings
    planning = settings.planning
    if planning is None:
        return StepOutput(no_rows(tables.PLANNING))
    assumed = stated_assumptions(settings)
    if planning.pilot:
        contrast = next(each for each in _planned(context) if each.outcome == planning.outcome)
        observed = observe(settings.outcome(contrast.outcome), _sources(context))
        assumed = piloted_assumptions(assumed, observed, contrast)
    table = planning_table(assumed, planning, settings)
    return StepOutput({tables.PLANNING: table}, facts={"assumptions": asdict(assumed)})


def _for_gates(context: Context, answered: Sequence[ContrastReading]) -> dict[int, Judged]:
    settings = context.settings
    if not settings.gates:
        return {}
    ledger = context.read(tables.LEDGER)
    suites = read_suites(context.read(tables.BENCHMARKS), context.facts, settings)
    return {
        planned.contrast: Judged(
            reading, missing_runs(ledger, planned, settings.design), suites.get(planned.contrast)
        )
        for planned, reading in zip(_planned(context), answered, strict=False)
    }


def _trend(context: Context) -> StepOutput:
    settings = context.settings
    if not settings.trend:
        return StepOutput(no_rows(*TREND_TABLES))
    runs = context.read(tables.RUNS)
    every_run = in_order(runs["condition"].unique(), settings.trend.by)
    series = list(benchmark_series(runs, every_run, settings))
    found = find_trends(series, every_run, settings.level)
    return StepOutput(found.tables, facts=found.facts)


def _of_trend(context: Context) -> tuple[list[Answer], list[Check]]:
    """Its claims, and its gates."""
    settings = context.settings
    runs = context.read(tables.RUNS)
    every_run = context.facts[TREND]["runs"]
    series = list(benchmark_series(runs, every_run, settings))
    newest = newest_of_each(series, every_run, settings.level)
    answers = change_answers(context.read(TREND_CHANGES), settings.level)
    answers += [each.answer(every_run[-1], settings.level) for each in newest]
    return answers, list(gates_on_newest(newest, runs, every_run[-1], settings, context.spelling))


def _review(context: Context) -> StepOutput:
    settings = context.settings
    has_data = context.facts["has_data"]
    design_faults = context.facts["design_faults"]
    record = review_plan(settings, context.earlier_facts.get("plan"), has_data=has_data)
    agreement = context.read(tables.AGREEMENT)
    readings = []
    if has_data:
        contrasts = context.read(tables.CONTRASTS)
        readings = read_contrasts(contrasts, context.read(tables.SENSITIVITY), settings)

    pairing_fault = design_faults.get(design_checks.PAIRING_FITS.name)
    controls = context.read(tables.CONTROLS)
    answers = claims.contrast_answers(readings, controls, pairing_fault, settings.level)
    reviewed = checklist.ReviewedStudy(
        settings=settings,
        contrasts=readings,
        answers=answers,
        summaries=context.read(tables.SUMMARIES),
        agreement=agreement,
        facts={**context.facts, "plan": record},
    )
    entries = checklist.fill_in(reviewed)
    if TREND in context.facts:
        answers, gates = _of_trend(context)
    else:
        judged = _for_gates(context, as_answered(readings, answers))
        gates = gate_checks(settings.gates, _planned(context), judged, context.spelling)
    checks = [
        *checklist.as_checks(entries, is_required=settings.quality_gates == "required"),
        *gates,
        *amendment_checks(record),
    ]
    written = {
        tables.GATES: checklist.as_table(entries),
        ANSWERS: answers_frame([*answers, *claims.agreement_answers(agreement, settings.level)]),
    }
    return StepOutput(written, checks, facts={"plan": record})


_LOAD = Step(
    "load",
    _load,
    LOADED,
    checks=(
        design_checks.RUNS_COMPLETE,
        design_checks.PAIRING_FITS,
        design_checks.CONTROLS_BALANCED,
        INPUT_UNAMBIGUOUS,
    ),
    settings=(
        *READING_SETTINGS,
        *("design", "outcomes", "contrasts", "baselines", "planning", "analysis.least_overlap"),
        "trend",
    ),
    corrections=(
        SUMMARY_ROWS_CORRECTION,
        "Timed commands of one name with other parameter values are separate benchmarks, files "
        "with the same labels number their runs on, and hyperfine 1's memory is unknown, since it "
        "is a running maximum over commands. Logs keep differing systems, datasets and splits "
        "apart, and their tokens are those of the model under test, with its cached input.",
    ),
)
_COMPARE = Step(
    "compare",
    _compare,
    (tables.CONTRASTS, tables.SENSITIVITY, tables.UNITS, tables.SUMMARIES, tables.RATING_COUNTS),
    reads=SOURCES,
    checks=tuple(caveat.family for caveat in CAVEATS),
    settings=("design.unit", "design.paired", "outcomes", "families", "analysis", "level", "seed"),
    lineage={tables.RATING_COUNTS: (tables.RUNS, tables.RATINGS)},
    corrections=(
        "A difference on a binary or ranged outcome is equivalent only if it stays within the "
        "margin when rare extreme units are allowed for, and it has an interval even where "
        "every unit shows the same difference.",
        "A difference in an ordinal outcome or a time is equivalent only if it stays within the "
        "margin when rare extreme units are allowed for.",
    ),
)
_BENCHMARKS = Step(
    "benchmarks",
    _compare_benchmarks,
    (tables.BENCHMARKS,),
    reads=SOURCES,
    settings=("design.unit", "design.paired", "outcomes", "level"),
    corrections=("Where a benchmark's files differ more than their runs, its interval is wider.",),
)
_AGREE = Step(
    "agree",
    _agree,
    (tables.AGREEMENT, tables.DISAGREEMENT),
    reads=(tables.RATINGS,),
    settings=("outcomes", "level"),
)
_PLAN = Step(
    "plan",
    _plan,
    (tables.PLANNING,),
    reads=SOURCES,
    settings=("planning", "design", "outcomes", "level"),
)
_TREND = Step(
    "trend",
    _trend,
    TREND_TABLES,
    reads=(tables.RUNS,),
    settings=("trend", "outcomes", "level"),
    lineage={TREND_CHANGES: (TREND_POINTS,)},
)
_REVIEW = Step(
    "review",
    _review,
    (tables.GATES, ANSWERS),
    reads=(
        *(tables.CONTRASTS, tables.SENSITIVITY, tables.SUMMARIES, tables.AGREEMENT),
        *(tables.PLANNING, tables.CONTROLS, tables.BENCHMARKS, tables.LEDGER),
        *(tables.RUNS, TREND_CHANGES),
    ),
    lineage={
        ANSWERS: (
            tables.CONTRASTS,
            tables.SENSITIVITY,
            tables.CONTROLS,
            tables.AGREEMENT,
            TREND_CHANGES,
        ),
        # The user's gates hang on it too, and they read the benchmarks and the missing runs.
        tables.GATES: (
            ANSWERS,
            tables.SUMMARIES,
            tables.PLANNING,
            tables.BENCHMARKS,
            tables.LEDGER,
        ),
    },
    checks=(*checklist.CHECK_FAMILIES.values(), PLAN_UNCHANGED, USER_GATES),
    settings=(
        *PLAN_PARTS,
        *("gates", "quality_gates", "protocol", "baselines", "raters", "threats", "amendments"),
    ),
    corrections=(
        "A contrast whose pairing or controls contradict the design has no usable interval, "
        "so it fails the quality gate that asks for one.",
        "A limit on a difference in a binary or ranged outcome passes only if it holds when rare "
        "extreme units are allowed for, as in a rates study.",
        "Where the paired units are benchmarks, a gate judges each one and not their average; and "
        "a gate fails as incomplete if the runs that the plan leaves out could break it.",
        "A limit on a difference in an ordinal outcome or a time passes only if it holds when "
        "rare extreme units are allowed for.",
    ),
)
STEPS: tuple[Step[ExperimentSettings], ...] = (
    _LOAD,
    _COMPARE,
    _BENCHMARKS,
    _AGREE,
    _PLAN,
    _TREND,
    _REVIEW,
)
