"""The steps of a rates study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import polars as pl

from evalplatform.errors import InputError
from evalplatform.pipeline.steps import (
    INPUT_UNAMBIGUOUS,
    SUMMARY_ROWS_CORRECTION,
    Results,
    Step,
    StepContext,
    StepOutput,
)
from evalplatform.pipeline.storage import StoredFile
from evalplatform.rates import tables
from evalplatform.rates.analysis import checks, conclusions, tallies
from evalplatform.rates.analysis.claims import Question
from evalplatform.rates.analysis.gates import RELEASE_GATES, Gatekeeper, resolve_gates
from evalplatform.rates.analysis.intervals import Plan, analyse, analyse_in_parts
from evalplatform.rates.analysis.samples import Sample
from evalplatform.rates.analysis.simulation import simulate_coverage
from evalplatform.rates.reading import loading
from evalplatform.rates.report.method import declarations
from evalplatform.rates.settings import (
    EPISODE_WEIGHTED,
    TASK_WEIGHTED,
    Gate,
    RatesSettings,
)

Context = StepContext[RatesSettings]


def _gates(results: Results[RatesSettings]) -> list[Gate]:
    if not results.settings.gates:
        return []
    named = ("group_name", "measure", "arm")
    arms = [
        results.scan(table).select(named) for table in (tables.RATE_ARMS, tables.RATE_TASK_SCORES)
    ]
    scales = tallies.scales_of(results.facts)
    return resolve_gates(results.settings.gates, pl.concat(arms).unique().collect(), scales)


def _plan(results: Results[RatesSettings], gates: Sequence[Gate]) -> Plan:
    settings, contract = results.settings, results.facts.get("contract")
    baseline = settings.arms.baseline
    contrasts = {(gate.arm, gate.baseline) for gate in gates if gate.arm and gate.baseline}
    if contract is None:
        mode, replicates = settings.resampling.mode, settings.resampling.replicates
        return Plan(
            settings.exact_level, settings.seed, baseline, mode, replicates, False, contrasts
        )
    own = contract["resampling"]
    level = Fraction(own["confidenceLevel"])
    given = settings.model_fields_set
    if "resampling" in given or ("level" in given and settings.exact_level != level):
        raise InputError(
            "study.toml",
            "the input is a contract file, which sets its own level and resampling",
            "Remove level and [resampling] here, or change them in that file.",
        )
    seed, replicates = own.get("seed", settings.seed), own.get("replicates", 0)
    return Plan(level, seed, baseline or "benign", own["mode"], replicates, True, contrasts)


def _load(context: Context) -> StepOutput:
    loaded = loading.load_episodes(context.folder, context.settings)
    return StepOutput(
        loaded.tables,
        checks.reconciliation_checks(loaded.tables[tables.RATE_RECONCILIATION].collect()),
        loaded.exclusions,
        loaded.rows_read,
        loaded.notes,
        loaded.facts,
    )


def _count(context: Context) -> StepOutput:
    found = tallies.tally(context.scan, context.facts, context.settings)
    return StepOutput(
        found, checks.count_checks(found[tables.RATE_ARMS], found[tables.RATE_TASK_SCORES])
    )


def _bootstrap(context: Context) -> StepOutput:
    tasks, plan = context.read(tables.RATE_TASKS), _plan(context, _gates(context))
    writer = context.writer(tables.RATE_DISTRIBUTIONS)
    stored: list[StoredFile] = []
    intervals = analyse_in_parts(
        tasks, plan, lambda rows: stored.append(writer.write(rows)), context.map_blocks
    )
    return StepOutput(
        {tables.RATE_INTERVALS: intervals, tables.RATE_DISTRIBUTIONS: stored},
        checks.interval_checks(intervals),
    )


def _coverage(context: Context) -> StepOutput:
    plan, replicates = _plan(context, _gates(context)), context.settings.coverage.replicates
    tasks, intervals = context.read(tables.RATE_TASKS), context.read(tables.RATE_INTERVALS)
    coverage = simulate_coverage(tasks, plan, replicates, context.map_blocks)
    found = checks.coverage_checks(intervals, coverage, float(plan.level))
    return StepOutput({tables.RATE_COVERAGE: coverage}, found)


def _gates_interval(context: Context, plan: Plan, gate: Gate, sample: Sample) -> Mapping[str, Any]:
    """A gate's own method, on the sample's shared tasks: pooling others would mislead."""
    estimand = EPISODE_WEIGHTED if gate.estimand == EPISODE_WEIGHTED else TASK_WEIGHTED
    intervals = context.read(tables.RATE_INTERVALS)
    is_own_pooled_rate = estimand == EPISODE_WEIGHTED and gate.baseline is None
    if len(sample.shared) < len(sample.rows) and not is_own_pooled_rate:
        shared = pl.col("task").is_in(sample.sheet.tasks.gather(sample.shared).implode())
        own = context.scan(tables.RATE_TASKS).filter(shared, pl.col("arm").is_in(sample.names))
        tasks = own.filter(**sample.sheet.key).collect()
        intervals, _ = analyse(tasks, replace(plan, baseline=gate.baseline), context.map_blocks)
    same = (pl.col(name).eq_missing(pl.lit(value)) for name, value in sample.key.items())
    return intervals.filter(*same, estimand=estimand, method=gate.deciding_method).row(
        0, named=True
    )


def _answer(context: Context) -> StepOutput:
    settings, gates = context.settings, _gates(context)
    plan = _plan(context, gates)
    level = float(plan.level)
    population, _ = declarations(context)
    question = Question(
        level,
        settings.scope,
        plan.baseline,
        plan.further_contrasts,
        settings.leaderboard,
        population.task_independence,
        checks.simulated_assumptions(context.read(tables.RATE_COVERAGE), level),
    )
    found = conclusions.conclude(tallies.sheets_of(context.scan, context.facts), question)
    keeper = Gatekeeper(found.stated, settings.scope, partial(_gates_interval, context, plan))
    return StepOutput(
        found.tables, [*map(keeper.check, gates), *checks.answer_checks(found.stated)]
    )


_OF_ANSWERS = ("population", "matching", "scope", "leaderboard")
_INFERENCE = ("level", "resampling", "coverage", "gates", *_OF_ANSWERS)
_READER_CORRECTION = (
    "Logs are read as their harnesses mean them: Inspect's invalidated samples are unresolved, its "
    "unrun ones absent, and those scored on error or by a scorer named error count; lm-eval's "
    "higher_is_better is followed; SWE-bench's error_ids are failures, and its infra_failure_ids "
    "unresolved; and an empty outcome counts as what the settings list it under."
)
_GATE_CORRECTION = (
    "Gates are judged on the tasks that both arms resolved, and max_unresolved also counts planned "
    "tasks and episodes that never ran."
)
STEPS: tuple[Step[RatesSettings], ...] = (
    Step(
        "load",
        _load,
        loading.TABLES,
        checks=(INPUT_UNAMBIGUOUS, checks.LOG_SCORES_AGREE),
        ignores=("arms", *_INFERENCE),
        corrections=(SUMMARY_ROWS_CORRECTION, _READER_CORRECTION),
    ),
    Step(
        "count",
        _count,
        tallies.TABLES,
        reads=(tables.EPISODES, tables.RATE_EPISODE_SCORES, tables.RATE_MISSING_EPISODES),
        checks=(checks.EPISODES_RESOLVED, checks.TASKS_MATCHED),
        ignores=_INFERENCE,
    ),
    Step(
        "bootstrap",
        _bootstrap,
        (tables.RATE_INTERVALS, tables.RATE_DISTRIBUTIONS),
        reads=tallies.TABLES,
        checks=(checks.INTERVALS_COMPUTED,),
        ignores=("coverage", *_OF_ANSWERS),
        corrections=(_GATE_CORRECTION,),
    ),
    Step(
        "coverage",
        _coverage,
        (tables.RATE_COVERAGE,),
        reads=(*tallies.TABLES, tables.RATE_INTERVALS),
        checks=(checks.PERCENTILE_COVERS,),
        ignores=_OF_ANSWERS,
    ),
    Step(
        "answer",
        _answer,
        conclusions.TABLES,
        reads=(
            *tallies.TABLES,
            tables.RATE_TASK_LABELS,
            tables.RATE_INTERVALS,
            tables.RATE_COVERAGE,
        ),
        checks=(RELEASE_GATES, checks.ANSWER_COVERS),
        ignores=("matching",),
    ),
)
