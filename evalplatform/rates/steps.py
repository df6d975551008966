"""The steps of a rates study."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from fractions import Fraction
from functools import partial

import polars as pl

from evalplatform.claims.answers import ANSWERS, Answer
from evalplatform.claims.gates import RELEASE_GATES
from evalplatform.claims.scopes import NEW_TASKS
from evalplatform.claims.trend_tables import TREND_CHANGES, TREND_POINTS, TREND_TABLES
from evalplatform.errors import InputError
from evalplatform.pipeline.steps import (
    INPUT_UNAMBIGUOUS,
    READING_SETTINGS,
    SUMMARY_ROWS_CORRECTION,
    Step,
    StepContext,
    StepOutput,
    no_rows,
)
from evalplatform.pipeline.storage import StoredFile
from evalplatform.rates import answer_tables, tables, trend_steps
from evalplatform.rates.analysis import checks, conclusions, sequences, task_counts
from evalplatform.rates.analysis.claims import Answered, Question, comparisons_of
from evalplatform.rates.analysis.gates import (
    ReleaseGates,
    resolve_gates,
)
from evalplatform.rates.analysis.intervals import Plan, analyse, analyse_in_parts
from evalplatform.rates.analysis.methods import COMPUTED
from evalplatform.rates.analysis.newest_run import (
    beside_their_levels,
    of_the_newest,
    on_the_newest,
)
from evalplatform.rates.analysis.random_samples import NotRandom
from evalplatform.rates.analysis.simulation import simulate_coverage
from evalplatform.rates.reading import loading
from evalplatform.rates.reading.directions import direction_question
from evalplatform.rates.settings import EPISODE_WEIGHTED, TASK_WEIGHTED, Gate, RatesSettings
from evalplatform.trends.findings import LEVEL_RUNS
from evalplatform.trends.settings import LEVEL_BEFORE

Context = StepContext[RatesSettings]
_UNRANDOM_ORDERS = "unrandom_orders"


def _gates(context: Context) -> list[Gate]:
    declared = context.settings.gates
    if not declared or trend_steps.is_of_totals(context):
        return []
    arms = pl.concat(
        context.scan(table).select("group_name", "measure", "arm")
        for table in (tables.RATE_ARMS, tables.RATE_TASK_SCORES)
    )
    if runs := context.facts.get(loading.RUNS):
        declared = [on_the_newest(gate, runs) for gate in declared]
        added = (arms.with_columns(arm=pl.lit(name)) for name in (runs[-1], LEVEL_BEFORE))
        arms = pl.concat([arms, *added])
    gates = resolve_gates(declared, arms.unique().collect(), task_counts.scales_of(context.facts))
    for gate in gates:
        if gate.measure in context.facts[loading.UNDIRECTED]:
            raise direction_question(str(gate.measure))
    return gates


def _plan(context: Context, gates: Sequence[Gate]) -> Plan:
    settings = context.settings
    plan = Plan(
        level=settings.exact_level,
        seed=settings.seed,
        baseline=settings.arms.baseline,
        mode=settings.resampling.mode,
        replicates=settings.resampling.replicates,
        further_contrasts={(g.arm, g.baseline) for g in gates if g.arm and g.baseline},
    )
    if "contract" not in context.facts:
        return plan
    resampling = context.facts["contract"]["resampling"]
    level = Fraction(resampling["confidenceLevel"])
    written = settings.model_fields_set
    if "resampling" in written or ("level" in written and plan.level != level):
        raise InputError(
            "study.toml",
            "the input is a contract file, which sets its own level and resampling",
            "Remove level and [resampling] here, or change them in that file.",
        )
    return replace(
        plan,
        level=level,
        seed=resampling.get("seed", plan.seed),
        baseline=plan.baseline or "benign",
        mode=resampling["mode"],
        replicates=resampling.get("replicates", 0),
        contract_generator=True,
    )


def _load(context: Context) -> StepOutput:
    opened = context.given or loading.open_study(context.folder, context.settings)
    if opened.totals:
        return trend_steps.load_totals(opened.totals, context.settings)
    loaded = loading.load_episodes(opened, context.settings, context.spelling)
    found = checks.reconciliation_checks(loaded.tables[tables.RATE_RECONCILIATION].collect())
    if context.settings.audit_columns:
        doubts = NotRandom.all_in(loaded.facts[loading.UNRANDOM_LABELS])
        found.append(checks.randomness_check(checks.LABELS_RANDOM, doubts))
    return StepOutput(
        loaded.tables,
        found,
        loaded.exclusions,
        loaded.rows_read,
        loaded.notes,
        loaded.facts,
    )


def _count(context: Context) -> StepOutput:
    counted = task_counts.tally(context.scan, context.facts, context.settings)
    arms = counted[tables.RATE_ARMS]
    return StepOutput(counted, checks.count_checks(arms, counted[tables.RATE_TASK_SCORES]))


def _bootstrap(context: Context) -> StepOutput:
    if loading.RUNS in context.facts:
        return StepOutput(no_rows(tables.RATE_INTERVALS, tables.RATE_DISTRIBUTIONS))
    writer = context.writer(tables.RATE_DISTRIBUTIONS)
    stored: list[StoredFile] = []
    intervals = analyse_in_parts(
        context.read(tables.RATE_TASKS),
        _plan(context, _gates(context)),
        lambda rows: stored.append(writer.write(rows)),
        context.map_blocks,
    )
    return StepOutput(
        {tables.RATE_INTERVALS: intervals, tables.RATE_DISTRIBUTIONS: stored},
        checks.interval_checks(intervals),
    )


def _coverage(context: Context) -> StepOutput:
    if loading.RUNS in context.facts:
        return StepOutput(no_rows(tables.RATE_COVERAGE))
    plan = _plan(context, _gates(context))
    replicates = context.settings.coverage.replicates
    tasks = context.read(tables.RATE_TASKS)
    coverage = simulate_coverage(tasks, plan, replicates, context.map_blocks)
    return StepOutput(
        {tables.RATE_COVERAGE: coverage}, checks.coverage_checks(coverage, float(plan.level))
    )


def _by_own_method(context: Context, plan: Plan, gate: Gate, answered: Answered) -> Answer:
    """As in `rate_intervals`, but on the shared tasks: pooling others would mislead."""
    comparison = answered.comparison
    answer = answered.answers[NEW_TASKS]
    if not answer.is_usable:
        return answer
    estimand = EPISODE_WEIGHTED if gate.estimand == EPISODE_WEIGHTED else TASK_WEIGHTED
    is_own_pooled_rate = estimand == EPISODE_WEIGHTED and gate.baseline is None
    tasks = context.scan(tables.RATE_TASKS).filter(**comparison.matrix.key)
    if len(comparison.shared_rows) < len(comparison.planned_rows) and not is_own_pooled_rate:
        shared = comparison.matrix.tasks.gather(comparison.shared_rows).implode()
        tasks = tasks.filter(
            pl.col("task").is_in(shared), pl.col("arm").is_in(comparison.basis.names)
        )
    intervals, _ = analyse(tasks.collect(), plan, context.map_blocks)
    same = comparison.basis.same
    row = intervals.filter(*same, estimand=estimand, method=gate.deciding_method).row(0, named=True)
    if row["status"] != COMPUTED:
        return replace(answer, standing="undefined", reason=f"It is {row['status']}.")
    return replace(answer, low=row["low"], high=row["high"], safe_low=None, safe_high=None)


def _question(context: Context, plan: Plan, gates: Sequence[Gate]) -> Question:
    """As much of it as says which comparisons there are."""
    return Question(
        level=float(plan.level),
        baseline=plan.baseline,
        further_contrasts=plan.further_contrasts,
        spelling=context.spelling,
        sequential={(str(g.measure), g.baseline is not None) for g in gates if g.sequential},
    )


def _sequence(context: Context) -> StepOutput:
    gates = _gates(context)
    question = _question(context, _plan(context, gates), gates)
    table = answer_tables.RATE_SEQUENCE
    if not question.sequential:
        return StepOutput(no_rows(table))
    rows = [table.frame([])]
    doubts: list[NotRandom] = []
    notes = []
    for matrix in task_counts.matrices_of(context.scan, context.facts):
        source = tables.RATE_EPISODE_SCORES if matrix.scale.is_score else tables.EPISODES
        for comparison in comparisons_of(matrix, question):
            if comparison.is_sequential and not comparison.slice and len(comparison.shared_rows):
                order = sequences.in_order(comparison, context.scan(source))
                rows.append(sequences.sequence_rows(comparison, order, question.level))
                notes += sequences.note_on_id_order(comparison, order)
                doubts += filter(None, [sequences.unrandom_order(comparison, order)])
    return StepOutput(
        {table: pl.concat(rows)},
        [checks.randomness_check(checks.ORDER_RANDOM, doubts)],
        notes=list(dict.fromkeys(notes)),
        facts={_UNRANDOM_ORDERS: list(map(asdict, doubts))},
    )


def _answer(context: Context) -> StepOutput:
    if trend_steps.is_of_totals(context):
        return trend_steps.answer_totals(context)
    settings = context.settings
    gates = _gates(context)
    plan = _plan(context, gates)
    question = replace(
        _question(context, plan, gates),
        scope=settings.scope,
        leaderboard=settings.leaderboard,
        population=settings.population_in(context.facts),
        simulated=checks.simulated_assumptions(
            context.read(tables.RATE_COVERAGE), float(plan.level)
        ),
        unrandom_labels=NotRandom.all_in(context.facts.get(loading.UNRANDOM_LABELS, ())),
        unrandom_orders=NotRandom.all_in(context.facts.get(_UNRANDOM_ORDERS, ())),
    )
    matrices = task_counts.matrices_of(context.scan, context.facts)
    if runs := context.facts.get(loading.RUNS):
        question = of_the_newest(question, runs[-1])
        matrices = beside_their_levels(matrices, question, gates, context.facts[LEVEL_RUNS])
    concluded = conclusions.conclude(matrices, question)
    every_answer = trend_steps.with_changes(context, concluded.tables[ANSWERS])
    release_gates = ReleaseGates(
        concluded.answered, question, partial(_by_own_method, context, plan)
    )
    return StepOutput(
        concluded.tables | {ANSWERS: every_answer},
        [
            *release_gates.checks(settings.gates, gates, context.facts.get(loading.UNREAD, [])),
            *checks.answer_checks(concluded),
            *checks.cluster_checks(context.facts.get(loading.LIKELY_CLUSTERS), question),
        ],
        facts={conclusions.LEFT_OUT: [asdict(each) for each in concluded.left_out]},
    )


_TASKS = (tables.RATE_TASKS, tables.RATE_TASK_SCORES)
_LABELLED_TASKS = (*_TASKS, tables.RATE_TASK_LABELS)
_EPISODES = (tables.EPISODES, tables.RATE_EPISODE_SCORES)
_PLAN_SETTINGS = ("level", "seed", "arms", "resampling", "gates")
_READER_CORRECTION = (
    "Logs are read as their harnesses mean them: Inspect's invalidated samples are unresolved, its "
    "unrun ones absent, and those scored on error or by a scorer named error count; lm-eval's "
    "higher_is_better is followed; SWE-bench's error_ids are failures, and its infra_failure_ids "
    "unresolved; and an empty outcome counts as what the settings list it under."
)
_REGRESSION_CORRECTION = (
    "A table's row that says it failed is a failure, also beside an error. Runs that differ in "
    "version or arguments are separate arms, a task's id includes its dataset where there are "
    "several, the same samples under two names count once, and splits are not pooled. lm-eval's "
    "perplexities and lists of verdicts are read, a second result in OpenAI's evals no longer "
    "replaces the first, and each task's suite is recorded."
)
_SUITE_CORRECTION = (
    "A gate also fails if one suite of tasks is shown to be worse and is beyond its limit, or if "
    "something that looks like an outcome went unread in a study that names no measure."
)
_GATE_CORRECTION = (
    "Gates are judged on the tasks that both arms resolved, and max_unresolved also counts planned "
    "tasks and episodes that never ran."
)
_COVERAGE_CORRECTION = "A study simulates its own coverage only if coverage.replicates is set."
_ANSWER_CORRECTION = (
    "Answers lead with these tasks, and are narrower on scores and clusters; the earlier interval "
    "is the safe bound, which alone passes a gate. Without max_unresolved, a gate must also hold "
    "whatever the missing episodes were."
)
STEPS: tuple[Step[RatesSettings], ...] = (
    Step(
        "load",
        _load,
        loading.TABLES,
        checks=(INPUT_UNAMBIGUOUS, checks.LOG_SCORES_AGREE, checks.LABELS_RANDOM),
        settings=(*READING_SETTINGS, "measures", "missing", "tasks", "trend"),
        corrections=(SUMMARY_ROWS_CORRECTION, _READER_CORRECTION, _REGRESSION_CORRECTION),
    ),
    Step(
        "count",
        _count,
        task_counts.TABLES,
        reads=(tables.EPISODES, tables.RATE_EPISODE_SCORES, tables.RATE_MISSING_EPISODES),
        checks=(checks.EPISODES_RESOLVED, checks.TASKS_MATCHED),
        settings=("arms", "missing"),
        lineage={
            tables.RATE_TASKS: (tables.EPISODES, tables.RATE_MISSING_EPISODES),
            tables.RATE_ARMS: (tables.RATE_TASKS,),
            tables.RATE_TASK_SCORES: (tables.RATE_EPISODE_SCORES, tables.RATE_MISSING_EPISODES),
        },
    ),
    Step(
        "bootstrap",
        _bootstrap,
        (tables.RATE_INTERVALS, tables.RATE_DISTRIBUTIONS),
        reads=task_counts.TABLES,
        checks=(checks.INTERVALS_COMPUTED,),
        settings=_PLAN_SETTINGS,
        corrections=(_GATE_CORRECTION,),
        lineage=dict.fromkeys(
            (tables.RATE_INTERVALS, tables.RATE_DISTRIBUTIONS), (tables.RATE_TASKS,)
        ),
    ),
    Step(
        "coverage",
        _coverage,
        (tables.RATE_COVERAGE,),
        reads=task_counts.TABLES,
        checks=(checks.PERCENTILE_COVERS,),
        settings=(*_PLAN_SETTINGS, "coverage"),
        corrections=(_COVERAGE_CORRECTION,),
        lineage={tables.RATE_COVERAGE: (tables.RATE_TASKS,)},
    ),
    Step(
        "sequence",
        _sequence,
        (answer_tables.RATE_SEQUENCE,),
        reads=(*task_counts.MATRIX_TABLES, tables.RATE_ARMS, *_EPISODES),
        checks=(checks.ORDER_RANDOM,),
        settings=_PLAN_SETTINGS,
        lineage={answer_tables.RATE_SEQUENCE: _TASKS},
    ),
    Step(
        "trend",
        trend_steps.follow_runs,
        TREND_TABLES,
        reads=(*task_counts.MATRIX_TABLES, tables.RATE_TOTALS),
        settings=("level",),
        lineage={TREND_POINTS: (*_TASKS, tables.RATE_TOTALS), TREND_CHANGES: (TREND_POINTS,)},
    ),
    Step(
        "answer",
        _answer,
        conclusions.TABLES,
        reads=(
            *task_counts.MATRIX_TABLES,
            tables.RATE_ARMS,
            tables.RATE_TOTALS,
            TREND_CHANGES,
            tables.RATE_COVERAGE,
            answer_tables.RATE_SEQUENCE,
        ),
        checks=(
            RELEASE_GATES,
            checks.ANSWER_COVERS,
            checks.RUNS_COMPLETE,
            checks.TASKS_INDEPENDENT,
        ),
        settings=(*_PLAN_SETTINGS, "scope", "leaderboard", "population"),
        corrections=(_ANSWER_CORRECTION, _SUITE_CORRECTION),
        lineage={
            ANSWERS: (
                *task_counts.MATRIX_TABLES,
                tables.RATE_COVERAGE,
                answer_tables.RATE_SEQUENCE,
                TREND_CHANGES,
            ),
            answer_tables.RATE_COMPARISONS: task_counts.MATRIX_TABLES,
            answer_tables.RATE_TASK_CHANGES: _TASKS,
            answer_tables.RATE_PAIRS: task_counts.MATRIX_TABLES,
            answer_tables.RATE_RANKS: (answer_tables.RATE_PAIRS,),
            answer_tables.RATE_PLANNING: _LABELLED_TASKS,
        },
    ),
)
