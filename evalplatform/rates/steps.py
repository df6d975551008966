"""The steps of a rates study, and their checks."""

from collections.abc import Sequence
from fractions import Fraction

import polars as pl

from evalplatform.errors import InputError, quote, suggest
from evalplatform.pipeline.steps import (
    INPUT_UNAMBIGUOUS,
    SUMMARY_ROWS_CORRECTION,
    AssetCheck,
    Check,
    Results,
    Step,
    StepContext,
    StepOutput,
)
from evalplatform.rates import tables
from evalplatform.rates.analysis.counts import count_by_arm, count_by_task
from evalplatform.rates.analysis.findings import gather_findings
from evalplatform.rates.analysis.gates import RELEASE_GATES, check_gate, resolve_gates
from evalplatform.rates.analysis.intervals import Plan, analyse
from evalplatform.rates.analysis.methods import COMPUTED
from evalplatform.rates.analysis.simulation import simulate_coverage
from evalplatform.rates.reading.loading import load_episodes
from evalplatform.rates.settings import Gate, RatesSettings
from evalplatform.reports.wording import count, percent
from evalplatform.stats.proportions import least_coverage

Context = StepContext[RatesSettings]
EPISODES_RESOLVED = AssetCheck("episodes_resolved", "Every episode has an outcome.")
TASKS_MATCHED = AssetCheck("tasks_matched", "Every task has a resolved episode in every arm.")
INTERVALS_COMPUTED = AssetCheck(
    "intervals_computed", "No percentile interval is null or degenerate."
)
PERCENTILE_COVERS = AssetCheck(
    "percentile_covers", "The percentile interval held the truth often enough in simulation."
)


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
    loaded = load_episodes(context.folder, context.settings)
    return StepOutput(
        {tables.EPISODES: loaded.episodes},
        exclusions=loaded.exclusions,
        rows_read=loaded.rows_read,
        notes=loaded.notes,
        facts=loaded.facts,
    )


def _count_checks(arms: pl.DataFrame) -> list[Check]:
    unresolved, total, empty = (int(arms[n].sum()) for n in ("unresolved", "total", "empty_tasks"))
    return [
        EPISODES_RESOLVED.result(
            not unresolved, f"{unresolved:,} of {total:,} outcomes are unresolved."
        ),
        TASKS_MATCHED.result(
            not empty,
            f"In {count(empty, 'case')}, a task has no resolved episode in an arm."
            if empty
            else "Every task has a resolved episode in every arm.",
        ),
    ]


def _count(context: Context) -> StepOutput:
    episodes, baseline = context.scan(tables.EPISODES), context.settings.arms.baseline
    tasks = count_by_task(episodes, context.facts.get("declared", ()))
    if baseline is not None:
        known = tasks["arm"].unique().sort()
        if baseline not in known:
            cause = f"no episode is in the arm {quote(baseline)}"
            raise InputError("study.toml, key arms.baseline", cause, suggest(baseline, known))
        # A group that never ran the baseline gets an empty arm, and so a null contrast.
        measured = tasks.filter(pl.col("arm").eq(baseline).any().over("measure"))
        wanted = measured.unique(["group_name", "measure"]).select("group_name", "measure", "task")
        if wanted.height > tasks.filter(arm=baseline).n_unique(["group_name", "measure"]):
            tasks = count_by_task(episodes, wanted.with_columns(arm=pl.lit(baseline)).to_dicts())
    arms = count_by_arm(tasks)
    return StepOutput({tables.RATE_TASKS: tasks, tables.RATE_ARMS: arms}, _count_checks(arms))


def _bootstrap(context: Context) -> StepOutput:
    arms = context.read(tables.RATE_ARMS)
    gates = resolve_gates(context.settings.gates, arms)
    intervals, distributions = analyse(
        context.read(tables.RATE_TASKS), _plan(context, gates), context.map_blocks
    )
    statuses = intervals.filter(method="percentile")["status"]
    others = statuses.filter(statuses != COMPUTED).value_counts().sort("status").rows()
    found = "; ".join(f"{amount:,} {status}" for status, amount in others) or "all were computed"
    checks = [check_gate(gate, arms, intervals) for gate in gates]
    message = f"Of {count(len(statuses), 'percentile interval')}: {found}."
    checks.append(INTERVALS_COMPUTED.result(not others, message))
    return StepOutput(
        {tables.RATE_INTERVALS: intervals, tables.RATE_DISTRIBUTIONS: distributions}, checks
    )


def _coverage(context: Context) -> StepOutput:
    plan = _plan(context, resolve_gates(context.settings.gates, context.read(tables.RATE_ARMS)))
    replicates = context.settings.coverage.replicates
    coverage = simulate_coverage(
        context.read(tables.RATE_TASKS), plan, replicates, context.map_blocks
    )
    findings = gather_findings(context.read(tables.RATE_INTERVALS), coverage).values()
    shares = [f.lead["worst_coverage"] for f in findings if f.lead["worst_coverage"] is not None]
    least = least_coverage(float(plan.level))
    message = "No interval's coverage was simulated."
    if shares:
        message = (
            f"{sum(share >= least for share in shares)} of {len(shares)} percentile intervals "
            f"covered at least {percent(least, 0)} in both scenarios; the least was "
            f"{percent(min(shares))}."
        )
    check = PERCENTILE_COVERS.result(bool(shares) and min(shares) >= least, message)
    return StepOutput({tables.RATE_COVERAGE: coverage}, [check])


_DECLARATIONS = ("population", "matching")
_INFERENCE = ("level", "resampling", "coverage", "gates", *_DECLARATIONS)
_COUNTS = (tables.RATE_TASKS, tables.RATE_ARMS)
STEPS: tuple[Step[RatesSettings], ...] = (
    Step(
        "load",
        _load,
        (tables.EPISODES,),
        checks=(INPUT_UNAMBIGUOUS,),
        ignores=("arms", *_INFERENCE),
        corrections=(SUMMARY_ROWS_CORRECTION,),
    ),
    Step(
        "count",
        _count,
        _COUNTS,
        reads=(tables.EPISODES,),
        checks=(EPISODES_RESOLVED, TASKS_MATCHED),
        ignores=_INFERENCE,
    ),
    Step(
        "bootstrap",
        _bootstrap,
        (tables.RATE_INTERVALS, tables.RATE_DISTRIBUTIONS),
        reads=_COUNTS,
        checks=(RELEASE_GATES, INTERVALS_COMPUTED),
        ignores=("coverage", *_DECLARATIONS),
    ),
    Step(
        "coverage",
        _coverage,
        (tables.RATE_COVERAGE,),
        reads=(*_COUNTS, tables.RATE_INTERVALS),
        checks=(PERCENTILE_COVERS,),
        ignores=_DECLARATIONS,
    ),
)
